"""Answers about files, remembered between invocations so that unchanged ones are not read again."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parambudget.files import is_hidden, value_checksum, write_atomically

# A file this young could change again within one tick of a coarse file system clock.
_SETTLED_SECONDS = 2.0

Examine = Callable[[Path], str]


@contextmanager
def cached(examine: Examine, cache_file: Path) -> Iterator[Examine]:
    """For a file, or a folder of files. Losing the cache costs time and nothing else."""
    known: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError):
        known = dict(json.loads(cache_file.read_bytes()))
    used: dict[str, str] = {}

    def answer(path: Path) -> str:
        stats = _stats(path)
        # The ctime moves even when a tool puts the mtime back.
        marks = sorted((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats)
        key = f"{path} {value_checksum(marks)}"
        settled = time.time() - max(stat.st_ctime for stat in stats) > _SETTLED_SECONDS
        value = known.get(key) or examine(path)
        if settled:
            used[key] = value
        return value

    yield answer
    if used != known:
        with suppress(OSError):
            write_atomically(cache_file, json.dumps(used))


def _stats(path: "Path | os.DirEntry[str]") -> list[os.stat_result]:
    """With those of the folders inside, since renaming one changes no file."""
    inside = [e for e in os.scandir(path) if not is_hidden(e.name)] if path.is_dir() else []
    return [path.stat(), *(stat for entry in inside for stat in _stats(entry))]
