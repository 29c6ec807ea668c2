"""Finding out what a study's data is, without reading again what has not changed.

Reading is left to a child process, so that the process of Snakemake stays small and outlives a
reader's crash. Only a small text table is read here, since starting a child would take longer.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from parambudget.data import idx
from parambudget.data.own.formats import checked_format, format_of, paths
from parambudget.data.source import DataSource, decoded, folder_source, named_source
from parambudget.study.datasets import Generated, Mnist1d
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.system.cache import Cache, change_marks
from parambudget.system.errors import InputError
from parambudget.system.files import content_checksum
from parambudget.system.fingerprints import fingerprint
from parambudget.system.layout import CACHE
from parambudget.system.machine import installed_version
from parambudget.system.processes import answer, ask

_MOST_BYTES_TO_READ_HERE = 1_000_000
_SETTINGS: TypeAdapter[OwnData | Generated] = TypeAdapter(OwnData | Generated)


def find_source(study: Study) -> DataSource:
    settings = study.dataset
    if isinstance(settings, str):
        return named_source(settings)
    if not isinstance(settings, OwnData):
        libraries = ("mnist1d", "numpy", "scipy") if isinstance(settings, Mnist1d) else ()
        source = _examined(settings, list(map(installed_version, libraries)))
        return replace(source, checksums={"Generated data": source.content})
    if checked_format(settings) == "IDX folder":
        with Cache(CACHE / "idx_checksums", str) as known:
            return folder_source(
                settings.path, lambda file: known.of_file(file, idx.content_checksum)
            )
    files = paths(settings)
    marks = list(map(change_marks, files))
    with Cache(CACHE / "checksums", str) as known:
        checksums = {str(path): known.of_file(path, content_checksum) for path in files}

    def has_changed() -> bool:
        # The marks show an edit that was undone, and the content one that a coarse clock hides.
        now = {str(path): content_checksum(path) for path in files}
        return now != checksums or list(map(change_marks, files)) != marks

    source = _examined(settings, checksums, has_changed)
    return replace(source, checksums=checksums)


def _examined(
    settings: OwnData | Generated, origin: object, has_changed: Callable[[], bool] = lambda: False
) -> DataSource:
    """Read the data, unless that was done with the same settings, `origin` and code."""
    known = decoded(settings, depends_on=[origin, fingerprint(Path(__file__))])

    def read() -> DataSource:
        known.clear()  # The child replaces the arrays, so the source that went with them must go.
        request, doing = _SETTINGS.dump_json(settings), f"reading {settings.label}"
        reply = (
            _examine_here(request) if _is_small_table(settings) else ask(__name__, request, doing)
        )
        if has_changed():
            raise InputError(f"{settings.label} has changed while it was read. Repeat the command.")
        return TypeAdapter(DataSource).validate_json(reply)

    with known:
        return known.value("source", read)


def _is_small_table(settings: OwnData | Generated) -> bool:
    if not isinstance(settings, OwnData) or settings.is_text:
        return False
    return all(map(_is_small_text_file, paths(settings)))


def _is_small_text_file(path: Path) -> bool:
    if format_of(path) != "text table":
        return False
    with idx.decompressed(path) as file:
        return len(file.read(_MOST_BYTES_TO_READ_HERE + 1)) <= _MOST_BYTES_TO_READ_HERE


def _examine_here(request: bytes) -> str:
    with threadpool_limits(1):  # As in the child, so that sums have the same last bits.
        return _examine(request).decode()


def _examine(request: bytes) -> bytes:
    settings = _SETTINGS.validate_json(request)
    try:
        from parambudget.data.reading import keep_copy, read_or_generate, source_of

        loaded = read_or_generate(settings)
        keep_copy(loaded, settings)
        return TypeAdapter(DataSource).dump_json(source_of(loaded, settings))
    except ModuleNotFoundError as error:
        problem = f"needs {error.name} beside Snakemake. Install it there"
    except MemoryError:
        problem = "does not fit into memory. Use fewer examples or inputs"
    raise InputError(f"{settings.label} {problem}.")


if __name__ == "__main__":
    answer(_examine)
