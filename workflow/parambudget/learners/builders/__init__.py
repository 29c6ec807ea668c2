"""The torch modules of each family."""
