"""The families of networks, and the estimators. Only `builders` imports torch."""
