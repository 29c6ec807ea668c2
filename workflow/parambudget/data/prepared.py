"""Arrays that are decoded once and then mapped by every training job."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from parambudget.data.account import LoadedData
from parambudget.data.altering import altered
from parambudget.data.reading import read_planned
from parambudget.data.source import DataSource
from parambudget.data.splitting import Mask, held_out, with_validation
from parambudget.records.datasets import Dataset, Description, Split
from parambudget.system.errors import InputError
from parambudget.system.files import JsonRecord, atomic_file, file_checksum, locked

_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class _Manifest(JsonRecord):
    description: Description
    checksums: dict[str, str]
    identity: str = ""  # of the source; earlier releases wrote none


def data_for(source: DataSource, loaded: LoadedData) -> Dataset:
    """A source's data: all that was read, with the training part split once more if it says so."""
    if not source.validation:
        return loaded.data
    return with_validation(loaded.data, validation_rows(source, loaded), source.is_for_trials)


def validation_rows(source: DataSource, loaded: LoadedData) -> Mask:
    assert source.validation
    rule = replace(loaded.rule, seed=source.validation.seed)
    held = held_out(loaded.data.train.labels, source.validation.share, rule)
    if not held.any():
        raise InputError(
            f"validation_share leaves no example of {source.folder} to validate on. "
            "Raise it under `training`, or remove `tuning` and `patience`."
        )
    return held


def prepare(source: DataSource, target: Path) -> None:
    """Write a source's arrays, unless another study has."""
    with locked(target):
        try:
            map_prepared(target, source)
            print(f"The data is prepared already, in {target}")
        except InputError:
            _write(source, target)


def _write(source: DataSource, target: Path) -> None:
    data = data_for(source, read_planned(source))
    stored = replace(data, validation=None) if source.is_for_trials else data
    arrays = {f"{name}.npy": array for name, array in stored.arrays.items()}
    for name, array in arrays.items():
        with atomic_file(target / name) as file:
            # np.save would hide the cause of a failed write.
            np.lib.format.write_array_header_1_0(
                file, np.lib.format.header_data_from_array_1_0(array)
            )
            file.write(array.data)
    checksums = {name: file_checksum(target / name) for name in arrays}
    _Manifest(data.description, checksums, source.identity).write(target / _MANIFEST)
    held = [f"{len(data.validation.labels):,} validation"] if data.validation else []
    held += [] if source.is_for_trials else [f"{len(data.test.labels):,} test"]
    print(f"Prepared {len(data.train.labels):,} training and {' and '.join(held)} examples")


def map_altered(folder: Path, source: DataSource) -> Dataset:
    """Map the prepared arrays, with the subset or random labels that the source asks for."""
    return altered(map_prepared(folder, source.unaltered), source.alteration)


def map_prepared(folder: Path, source: DataSource | None = None) -> Dataset:
    """Map the arrays, once they are known to be whole, and those of the source if one is given."""

    def damaged(name: str) -> InputError:
        return InputError(f"{folder / name} is damaged. Delete {folder} and repeat the command.")

    def mapped(name: str) -> Any:
        path = folder / name
        if not path.exists() or file_checksum(path) != manifest.checksums.get(name):
            raise damaged(name)
        # Copy-on-write: jobs share the pages, and torch gets the writable array that it wants.
        return np.load(path, mmap_mode="c")

    try:
        manifest = _Manifest.read(folder / _MANIFEST)
    except (FileNotFoundError, ValueError) as error:
        raise damaged(_MANIFEST) from error
    if source and manifest.identity not in ("", source.identity):
        raise damaged(_MANIFEST)
    train, test, *validation = (
        Split(mapped(f"{part}_inputs.npy"), mapped(f"{part}_labels.npy"))
        for part in ("train", "test", "validation")
        if f"{part}_inputs.npy" in manifest.checksums
    )
    is_for_trials = bool(source and source.is_for_trials)
    return Dataset(manifest.description, train, test, *([test] if is_for_trials else validation))
