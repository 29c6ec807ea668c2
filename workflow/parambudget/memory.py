"""How much memory this machine offers."""

from contextlib import suppress
from pathlib import Path

import psutil

_CONTAINER_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")


def machine_bytes() -> int:
    """All of it, not what is free just now, so that a refusal does not come and go."""
    limits = [psutil.virtual_memory().total]
    for name in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def gigabytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB"
