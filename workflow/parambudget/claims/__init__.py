"""Verdicts on the claims of both texts."""
