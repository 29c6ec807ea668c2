"""Files, processes and the machine. Nothing here knows of networks."""

VERSION = "0.1.0"
