"""The report's sections on the claims of the paper and the tutorial."""
