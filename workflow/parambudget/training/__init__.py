"""Training runs: the engines, the devices, and the way from a checkpoint into the store."""
