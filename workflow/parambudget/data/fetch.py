"""Getting a named dataset from the nearest source that has it."""

import hashlib
import os
import signal
import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path

from parambudget.data import idx
from parambudget.data.catalog import NamedDataset
from parambudget.system.errors import InputError
from parambudget.system.files import file_checksum, write_atomically
from parambudget.system.layout import SHIPPED_DATA

STALL_SECONDS = 20.0
DOWNLOAD_SECONDS = 600.0


class _UnusableSourceError(Exception):
    pass


def fetch(dataset: NamedDataset, user_sources: Sequence[str], target: Path) -> None:
    shipped = SHIPPED_DATA / dataset.name
    wanted = [name for name in dataset.checksums if not _is_sound(dataset, target, name)]
    if not wanted:
        return
    on_this_machine = filter(os.path.isdir, [str(shipped), dataset.debian_folder])
    for source in _sources(dataset, [*user_sources, *on_this_machine]):
        for name in list(wanted):
            try:
                content = _verified_content(dataset, source, name)
            except _UnusableSourceError as problem:
                print(f"Passing over {source} for {name}: {problem}")
                if _is_mirror(source):
                    break  # Each further file could cost another time-out.
            else:
                write_atomically(target / name, content)
                wanted.remove(name)
                print(f"Took {name} from {source}")
        if not wanted:
            return
    package = dataset.debian_package
    raise InputError(
        f"no source has a sound copy of {dataset.name}. Under `data_sources:` in the study, name "
        f"a folder or mirror that has {', '.join(f'{name}.gz' for name in wanted)}"
        + (f", or install Debian's {package}." if package else ".")
    )


def _is_sound(dataset: NamedDataset, folder: Path, name: str) -> bool:
    return (folder / name).is_file() and file_checksum(folder / name) == dataset.checksums[name]


def _sources(dataset: NamedDataset, nearer: Sequence[str]) -> Iterator[str]:
    yield from nearer
    # Imported late: it takes seconds, and a local copy makes it needless.
    from torchvision import datasets

    yield from getattr(datasets, dataset.torchvision_class).mirrors


def _is_mirror(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _verified_content(dataset: NamedDataset, source: str, name: str) -> bytes:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if _is_mirror(source):
                path = _download(f"{source.rstrip('/')}/{name}.gz", Path(scratch))
            else:
                path = _find(dataset, Path(source).expanduser(), name)
            with idx.decompressed(path) as file:
                content = file.read()
    except InputError as error:
        raise _UnusableSourceError("the file is truncated or damaged") from error
    except (OSError, HTTPException, RuntimeError, ValueError) as error:
        raise _UnusableSourceError(error) from error
    if hashlib.sha256(content).hexdigest() != dataset.checksums[name]:
        raise _UnusableSourceError("the content has the wrong SHA-256")
    return content


def _find(dataset: NamedDataset, folder: Path, name: str) -> Path:
    # The last two are where torchvision keeps its downloads.
    for place in (folder, folder / "raw", folder / dataset.torchvision_class / "raw"):
        if path := idx.locate(place, name):
            return path
    raise _UnusableSourceError("no such file" if folder.is_dir() else "no such folder")


def _download(url: str, folder: Path) -> Path:
    from torchvision.datasets.utils import download_url

    with _time_limits():
        download_url(url, folder, "download")
    return folder / "download"


@contextmanager
def _time_limits() -> Iterator[None]:
    """torchvision sets none, so a silent or dripping mirror would hold the job for ever."""

    def give_up(*_: object) -> None:
        raise _UnusableSourceError(f"no complete file after {DOWNLOAD_SECONDS:g} s")

    timeout, handler = socket.getdefaulttimeout(), signal.signal(signal.SIGALRM, give_up)
    socket.setdefaulttimeout(STALL_SECONDS)
    signal.setitimer(signal.ITIMER_REAL, DOWNLOAD_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        socket.setdefaulttimeout(timeout)
