"""Atomic writes, checksums and file locks."""

import errno
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO, Self

UNFINISHED_SUFFIX = ".unfinished"
# How a file system says that it has no locks; docs/cluster.md says what to do there. 524 is the
# kernel's own ENOTSUPP, which Cray's DVS lets out.
_WITHOUT_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524)


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}{UNFINISHED_SUFFIX}")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        # A failed write() does not say which file it was.
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: object) -> None:
    write_atomically(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_checksum(path: Path) -> str:
    """The checksum of a file, or of the names and contents of a folder's files."""
    if not path.is_dir():
        return file_checksum(path)
    files = (Path(entry.path) for entry in visible_files(path))
    return value_checksum({str(file.relative_to(path)): file_checksum(file) for file in files})


def visible_files(folder: Path | str) -> Iterator["os.DirEntry[str]"]:
    """The files in a folder, at any depth, except hidden ones."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if not is_hidden(entry.name):
                yield from visible_files(entry.path) if entry.is_dir() else [entry]


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def value_checksum(value: object) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class JsonRecord:
    """A dataclass that passes between jobs as a JSON file."""

    @classmethod
    def read(cls, path: Path) -> Self:
        from pydantic import TypeAdapter  # late, since writing a stamp should not wait for it

        return TypeAdapter(cls).validate_json(path.read_bytes())

    def write(self, path: Path) -> None:
        write_json(path, asdict(self))


def take_lock(descriptor: int, wait: bool) -> bool:
    """Take a POSIX lock on an open file, and say whether that worked.

    Unlike `flock`, such a lock reaches across the nodes of GPFS. It keeps out other processes only,
    and ends as soon as this one closes the file, under any descriptor.
    """
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        if error.errno not in _WITHOUT_LOCKS:
            raise
    return True


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder for writing, once any other process has let go, and clear up after a kill."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        if not take_lock(lock.fileno(), wait=False):
            print(f"Waiting for another process that writes {folder}")
            take_lock(lock.fileno(), wait=True)
        for leftover in folder.glob(f".*{UNFINISHED_SUFFIX}"):
            leftover.unlink()
        yield


def hold_lock(path: Path) -> bool:
    """Lock a file for the rest of this process. False if another process holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return take_lock(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), wait=False)
