"""Finding out what a study's data is, without reading again what has not changed.

Reading is left to a child process, so that the process of Snakemake stays small and quick to start.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from parambudget.data import idx
from parambudget.data.own.formats import checked_format, paths
from parambudget.data.source import DataSource, cache_path, folder_source, named_source
from parambudget.study.datasets import Generated, Mnist1d
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError
from parambudget.system.file_cache import cached, change_marks
from parambudget.system.files import content_checksum, value_checksum, write_json
from parambudget.system.fingerprints import fingerprint
from parambudget.system.machine import installed_version
from parambudget.system.processes import answer, ask

_SETTINGS: TypeAdapter[OwnData | Generated] = TypeAdapter(OwnData | Generated)


def find_source(study: Study) -> DataSource:
    settings = study.dataset
    if isinstance(settings, str):
        return named_source(settings)
    known_files = cache_path(settings, f".{study.name}.json")
    if not isinstance(settings, OwnData):
        libraries = ("mnist1d", "numpy", "scipy") if isinstance(settings, Mnist1d) else ()
        source = _examined(settings, list(map(installed_version, libraries)))
        return replace(source, checksums={"Generated data": source.content})
    if checked_format(settings) == "IDX folder":
        with cached(idx.content_checksum, known_files) as checksum:
            return folder_source(settings.path, checksum)
    files = paths(settings)
    marks = list(map(change_marks, files))
    with cached(content_checksum, known_files) as checksum:
        checksums = {str(path): checksum(path) for path in files}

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
    key = value_checksum([origin, fingerprint(Path(__file__))])
    cache_file, reader = cache_path(settings, ".json"), TypeAdapter(DataSource)
    with suppress(OSError, ValueError, TypeError, KeyError):
        return reader.validate_json(json.loads(cache_file.read_bytes())[key])
    with suppress(OSError):  # now, since the child replaces the copy that goes with it
        cache_file.unlink(missing_ok=True)
    source = ask(__name__, _SETTINGS.dump_json(settings), f"reading {settings.label}")
    if has_changed():
        raise InputError(f"{settings.label} has changed while it was read. Repeat the command.")
    with suppress(OSError):
        write_json(cache_file, {key: source})
    return reader.validate_json(source)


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
