"""Checksums remembered between invocations, so that an unchanged file is not read again."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parambudget.files import write_atomically

# A file this young could change again within one tick of a coarse file system clock.
_SETTLED_SECONDS = 2.0

Checksum = Callable[[Path], str]


@contextmanager
def cached(compute: Checksum, cache_file: Path) -> Iterator[Checksum]:
    """`compute`, behind a cache. Losing the cache costs time and nothing else."""
    known: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError):
        known = dict(json.loads(cache_file.read_bytes()))
    used: dict[str, str] = {}

    def checksum(path: Path) -> str:
        stat = path.stat()
        # The ctime moves even when a tool puts the mtime back.
        key = f"{path} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        settled = time.time() - stat.st_ctime > _SETTLED_SECONDS
        value = known.get(key) or compute(path)
        if settled:
            used[key] = value
        return value

    yield checksum
    if used != known:
        with suppress(OSError):
            write_atomically(cache_file, json.dumps(used))
