"""`parambudget plan`: what a study would cost, before it is run."""
