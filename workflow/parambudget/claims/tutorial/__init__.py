"""The tutorial's exact claims."""
