"""Answers about files, remembered between invocations so that unchanged ones are not read again."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parambudget.system.files import is_hidden, value_checksum, write_atomically

# A file this young could change again within one tick of a coarse file system clock.
_YOUNG_SECONDS = 2.0

Examine = Callable[[Path], str]


@contextmanager
def cached(examine: Examine, cache_file: Path) -> Iterator[Examine]:
    """Wrap a function of a file or folder with a cache. Losing that costs only time."""
    known: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError):
        known = dict(json.loads(cache_file.read_bytes()))
    used: dict[str, str] = {}

    def answer(path: Path) -> str:
        marks = change_marks(path)
        key = f"{path} {value_checksum(marks)}"
        is_old = time.time() - max(ctime for *_, ctime in marks) / 1e9 > _YOUNG_SECONDS
        value = known.get(key) or examine(path)
        if is_old:
            used[key] = value
        return value

    yield answer
    if used != known:
        with suppress(OSError):
            write_atomically(cache_file, json.dumps(used))


def change_marks(path: Path) -> list[tuple[int, int, int, int]]:
    """What any write to a file or folder changes. The ctime moves even if the mtime is put back."""
    stats = [path.lstat(), *_stats(path)]  # a link too, which may be pointed elsewhere and back
    return sorted({(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats})


def _stats(path: "Path | os.DirEntry[str]") -> list[os.stat_result]:
    """Stat a path and everything under it. Folders count too, since a rename changes no file."""
    inside = [e for e in os.scandir(path) if not is_hidden(e.name)] if path.is_dir() else []
    return [path.stat(), *(stat for entry in inside for stat in _stats(entry))]
