"""The largest stack, whatever the GPU. Planning reads these, so nothing is imported here."""

# Each run holds a lock file open, and a process may often have only 1,024 files.
MOST_RUNS = 500
# A stack's checkpoints pass through the host's memory, at 12 bytes for each parameter.
MOST_PARAMETERS = 100_000_000
