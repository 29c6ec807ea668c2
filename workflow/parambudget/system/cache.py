"""Values that are kept from one command to the next, so that they need not be computed again.

A cache is one text file. Each line after the first holds the hash of a key and a value as JSON.
The first line is a checksum of the others and of what they all depend on. A file that is missing,
damaged or outdated counts as empty, and one that cannot be written is passed over. Of two commands
that save at once, the later one wins. Each of these costs only time.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Generic, Self, TypeVar

from parambudget.system.files import atomic_file, is_hidden, value_checksum, write_atomically

if TYPE_CHECKING:
    from pydantic import TypeAdapter

# A file this young could change again within one tick of a coarse file system clock.
_YOUNG_SECONDS = 2.0
# The room for values that the present command has not used. Another study may still need them.
_SPARE_BYTES = 2_000_000

Value = TypeVar("Value")


class Cache(Generic[Value]):
    """Values of one type, each under a key. A `with` block saves the new ones when it ends.

    A key is any JSON value, and must hold all that decides its value. What decides every value,
    such as the fingerprint of the code that computes them, goes into `depends_on` instead.
    """

    def __init__(self, path: Path, kind: type[Value], depends_on: object = None) -> None:
        self._path = path.with_name(f"{path.name}.cache")
        self.attachment = path.with_name(f"{path.name}.npz")  # Arrays too large to be a value.
        self._kind, self._depends_on = kind, depends_on
        self._used: dict[str, str] = {}
        self._has_new_values = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.save()

    def value(self, key: object, compute: Callable[[], Value]) -> Value:
        """Return the value under a key, and compute it first if there is none."""
        if (value := self.get(key)) is None:
            value = compute()
            self.put(key, value)
        return value

    def of_file(self, path: Path, compute: Callable[[Path], Value], key: object = None) -> Value:
        """Return `compute(path)`, which is computed again once the file or folder has changed."""
        marks = change_marks(path)
        last_change = max(ctime for *_, ctime in marks) / 1e9
        if time.time() - last_change <= _YOUNG_SECONDS:
            return compute(path)
        return self.value([str(path), marks, key], lambda: compute(path))

    def get(self, key: object) -> Value | None:
        name = _name_of(key)
        if text := self._used.get(name) or self._saved.get(name):
            self._used[name] = text
            with suppress(ValueError):  # The type may have changed since the value was saved.
                return self._adapter.validate_json(text)
        return None

    def put(self, key: object, value: Value) -> None:
        # Pydantic's own JSON would turn NaN and infinity into null.
        self._used[_name_of(key)] = json.dumps(self._adapter.dump_python(value, mode="json"))
        self._has_new_values = True

    def save(self) -> None:
        """Write the values that were used, and as many of the most recent others as fit."""
        if not self._has_new_values:
            return
        kept, room = dict(self._used), _SPARE_BYTES
        for name, text in self._saved.items():
            if name not in kept:
                room -= len(name) + len(text)
                if room < 0:
                    break
                kept[name] = text
        lines = "".join(f"{name} {text}\n" for name, text in kept.items())
        with suppress(OSError):
            write_atomically(self._path, f"{self._checksum(lines)}\n{lines}")
        self._has_new_values = False

    def attach(self, write: Callable[[BinaryIO], object]) -> None:
        """Write the attachment. Whoever reads it must check that it is whole, and the right one."""
        with suppress(OSError), atomic_file(self.attachment) as file:
            write(file)

    def clear(self) -> None:
        self._used, self._saved = {}, {}
        with suppress(OSError):
            self._path.unlink(missing_ok=True)
            self.attachment.unlink(missing_ok=True)

    @cached_property
    def _saved(self) -> dict[str, str]:
        with suppress(OSError, ValueError):
            checksum, _, lines = self._path.read_text("ascii").partition("\n")
            if checksum == self._checksum(lines):
                return dict(line.split(" ", 1) for line in lines.splitlines())
        return {}

    @cached_property
    def _adapter(self) -> "TypeAdapter[Value]":
        from pydantic import TypeAdapter  # Late, since writing a stamp should not wait for it.

        return TypeAdapter(self._kind)

    def _checksum(self, lines: str) -> str:
        return hashlib.sha256((value_checksum(self._depends_on) + lines).encode()).hexdigest()


def _name_of(key: object) -> str:
    return value_checksum(key)[:32]


def change_marks(path: Path) -> list[tuple[int, int, int, int]]:
    """The inodes, sizes and times of a file or folder, which any write to it changes.

    The ctime moves even if the content and the mtime are put back.
    """
    stats = [path.lstat(), *_stats(path)]  # A link too, which may be pointed elsewhere and back.
    return sorted({(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats})


def _stats(path: "Path | os.DirEntry[str]") -> list[os.stat_result]:
    """Stat a path and everything under it. Folders count too, since a rename changes no file."""
    inside = [e for e in os.scandir(path) if not is_hidden(e.name)] if path.is_dir() else []
    return [path.stat(), *(stat for entry in inside for stat in _stats(entry))]
