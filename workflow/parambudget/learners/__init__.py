"""The families of networks, and the estimators.

Only `builders` imports torch, so planning can use the rest.
"""
