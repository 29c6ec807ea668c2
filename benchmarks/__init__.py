"""Run as modules from the checkout; the Makefile has the commands."""
