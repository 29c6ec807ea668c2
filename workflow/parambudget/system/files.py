"""Atomic writes, checksums and file locks."""

import ctypes
import errno
import fcntl
import hashlib
import io
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO, Self
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

UNFINISHED_SUFFIX = ".unfinished"
# What reading an archive can raise, depending on which of its bytes are wrong.
DAMAGED_ZIP = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)
_MOST_SINGLE_SYNCS = 4
_WORTH_COMPRESSING = 32_000  # Fewer bytes come from a run so small that the time would show.
# How a file system says that it has no locks; docs/cluster.md says what to do there. 524 is the
# kernel's own ENOTSUPP, which Cray's DVS lets out.
_WITHOUT_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524)


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all."""
    draft = _draft_path(path)
    try:
        with _open_draft(draft, path) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_together(sets: Iterable[Mapping[Path, bytes]]) -> None:
    """Write sets of files atomically, waiting for the disk just once. They appear in order.

    A set that cannot be written is left out whole, and its error is raised after the others.
    """
    drafts: dict[Path, Path] = {}  # under the paths that they are yet to take
    whole: list[Path] = []
    errors = []
    try:
        for files in sets:
            try:
                for path, content in files.items():
                    drafts[path] = draft = _draft_path(path)
                    with _open_draft(draft, path) as file:
                        file.write(content)
                whole += files
            except OSError as error:
                errors.append(error)
        _flush([drafts[path] for path in whole])
        for path in whole:
            drafts[path].replace(path)
            del drafts[path]
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
    if errors:
        raise errors[0]


def _draft_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}{UNFINISHED_SUFFIX}")


@contextmanager
def _open_draft(draft: Path, path: Path) -> Iterator[BinaryIO]:
    if not (folder := path.parent).is_dir():
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as file:
            yield file
    except OSError as error:
        if error.filename not in (None, str(draft)):
            raise  # It is about another file, which was read or written meanwhile.
        # A failed write() does not say which file it was.
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def _flush(paths: Sequence[Path]) -> None:
    """Wait until files are on the disk. For many files on Linux, one `syncfs` is quicker."""
    at_once = sys.platform == "linux" and len(paths) > _MOST_SINGLE_SYNCS
    for path in paths:
        with path.open("rb") as file:
            if at_once and not ctypes.CDLL(None).syncfs(file.fileno()):
                return
            os.fsync(file.fileno())


def write_atomically(path: Path, content: bytes | str) -> None:
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: object) -> None:
    write_atomically(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


def zipped(files: Mapping[str, bytes]) -> bytes:
    """A ZIP archive. The usual compression would take ten times as long, for little gain."""
    is_small = sum(map(len, files.values())) < _WORTH_COMPRESSING
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for name, own in files.items():
            method = ZIP_STORED if is_small else ZIP_DEFLATED
            archive.writestr(ZipInfo(name), own, method, compresslevel=1)
    return content.getvalue()


def unzipped(content: bytes, names: Iterable[str]) -> list[bytes]:
    """Some files of a ZIP archive. Raises one of `DAMAGED_ZIP` if they are not whole."""
    with ZipFile(io.BytesIO(content)) as archive:
        return list(map(archive.read, names))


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


def names_in(folder: Path | str) -> list[str]:
    """What a folder holds, or nothing if there is no such folder."""
    try:
        return os.listdir(folder)  # noqa: PTH208 (a path for each of 50,000 runs takes seconds)
    except (FileNotFoundError, NotADirectoryError):
        return []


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
        from pydantic import TypeAdapter  # Late, since writing a stamp should not wait for it.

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
def locked(folder: Path, before_waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold a folder for writing, once any other process has let go, and clear up after a kill."""
    with _lock_file(folder) as lock:
        if not take_lock(lock.fileno(), wait=False):
            before_waiting()
            print(f"Waiting for another process that writes {folder}", file=sys.stderr)
            take_lock(lock.fileno(), wait=True)
        for name in names_in(folder):
            if name.endswith(UNFINISHED_SUFFIX):
                (folder / name).unlink(missing_ok=True)
        yield


def _lock_file(folder: Path) -> BinaryIO:
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # The last holder has just removed the folder.
            return (folder / ".lock").open("wb", buffering=0)


def hold_lock(path: Path) -> bool:
    """Lock a file for the rest of this process. False if another process holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return take_lock(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), wait=False)
