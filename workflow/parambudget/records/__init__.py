"""The frozen values that pass between the layers, and the random streams."""
