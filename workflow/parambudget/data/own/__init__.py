"""Reading a user's tables, arrays and images. docs/data.md states the rules."""
