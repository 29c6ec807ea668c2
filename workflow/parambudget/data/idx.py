"""IDX files of unsigned bytes, the format of MNIST, gzipped or not."""

import gzip
import hashlib
import io
import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from parambudget.system.errors import InputError
from parambudget.system.layout import DATA

TRAIN_IMAGES = "train-images-idx3-ubyte"
TRAIN_LABELS = "train-labels-idx1-ubyte"
TEST_IMAGES = "t10k-images-idx3-ubyte"
TEST_LABELS = "t10k-labels-idx1-ubyte"
FILES = (TRAIN_IMAGES, TRAIN_LABELS, TEST_IMAGES, TEST_LABELS)

_GZIP_MAGIC = b"\x1f\x8b"
_UNSIGNED_BYTES_MAGIC = b"\x00\x00\x08"


def locate(folder: Path, name: str) -> Path | None:
    # Some unpackers leave "train-images.idx3-ubyte".
    for spelling in (name, name.replace("-idx", ".idx")):
        for path in (folder / spelling, folder / f"{spelling}.gz"):
            if path.is_file():
                return path
    return None


@contextmanager
def decompressed(path: Path) -> Iterator[io.BufferedIOBase]:
    """Open a file, gzipped or not. Browsers may unpack a download and keep its ".gz"."""
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP_MAGIC else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is truncated or damaged. Get a fresh copy.") from error


def content_checksum(path: Path) -> str:
    with decompressed(path) as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def read_shape(path: Path) -> tuple[int, ...]:
    with decompressed(path) as content:
        return _read_header(content, path)


def read(path: Path, checksum: str | None = None) -> tuple[tuple[int, ...], bytes]:
    """A file's shape and values. The checksum, if given, must be that of these very bytes."""
    with decompressed(path) as file:
        whole = file.read()
    if checksum and hashlib.sha256(whole).hexdigest() != checksum:
        remedy = f"Delete {DATA} and repeat" if path.is_relative_to(DATA) else "Repeat"
        raise InputError(f"{path} has changed since it was checked. {remedy} the command.")
    content = io.BytesIO(whole)
    shape, values = _read_header(content, path), content.read()
    if len(values) != math.prod(shape):
        raise InputError(
            f"{path} holds {len(values):,} values, but its header promises "
            f"{math.prod(shape):,}. Get a fresh copy."
        )
    return shape, values


def _read_header(content: io.BufferedIOBase, path: Path) -> tuple[int, ...]:
    start = content.read(4)
    if len(start) == 4 and start.startswith(_UNSIGNED_BYTES_MAGIC) and start[3]:
        sizes = content.read(4 * start[3])
        if len(sizes) == 4 * start[3]:
            return struct.unpack(f">{start[3]}I", sizes)
    raise InputError(f"{path} is not an IDX file of unsigned bytes. Save it in MNIST's format.")
