"""Data that is made from a seed."""
