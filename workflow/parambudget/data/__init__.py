"""From a dataset's files to the arrays that training maps."""
