"""From IDX files to the arrays that training maps."""
