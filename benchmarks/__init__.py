"""Run as modules from the checkout; the Makefile has the commands.

`normal` is the paper's MLP with three hidden layers. The manual gives the figures.
"""
