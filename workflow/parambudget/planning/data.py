"""Finding out what a study's data is, without reading again what has not changed."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from parambudget.data import examine, idx
from parambudget.data.own.formats import checked_format, paths
from parambudget.data.source import DataSource, folder_source, named_source
from parambudget.errors import InputError
from parambudget.files import content_checksum, value_checksum, write_json
from parambudget.layout import CACHE
from parambudget.planning.file_cache import cached
from parambudget.planning.fingerprint import fingerprint
from parambudget.planning.programs import run_module
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData


def find_source(study: Study) -> DataSource:
    if isinstance(study.dataset, str):
        return named_source(study.dataset)
    if checked_format(study.dataset) == "IDX folder":
        with cached(idx.content_checksum, CACHE / f"{study.name}.data.json") as checksum:
            return folder_source(study.dataset.path, checksum)
    with cached(content_checksum, CACHE / f"{study.name}.files.json") as checksum:
        checksums = {str(path): checksum(path) for path in paths(study.dataset)}
    answer = _remembered(study.dataset, checksums, CACHE / f"{study.name}.source.json")
    return replace(TypeAdapter(DataSource).validate_json(answer), checksums=checksums)


def _remembered(settings: OwnData, checksums: dict[str, str], cache_file: Path) -> str:
    code = fingerprint(Path(examine.__file__))
    key = value_checksum([settings.model_dump(), checksums, code])
    with suppress(OSError, ValueError, TypeError, KeyError):
        return str(json.loads(cache_file.read_bytes())[key])
    done = run_module(examine.__name__, given=settings.model_dump_json())
    if done.returncode == examine.REFUSED:
        raise InputError(done.stdout)
    if done.returncode < 0:
        raise InputError(f"reading {settings.path} was killed, perhaps for memory. Use less data.")
    if done.returncode:
        raise RuntimeError(f"reading {settings.path} failed:\n{done.stderr}")
    with suppress(OSError):
        write_json(cache_file, {key: done.stdout})
    return done.stdout
