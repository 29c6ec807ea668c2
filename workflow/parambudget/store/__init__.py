"""The run store, shared by all studies."""
