"""Arrays that are decoded once and mapped by every training job, which makes its parts of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from parambudget.data.account import LoadedData, from_arrays
from parambudget.data.altering import altered, subset_rows
from parambudget.data.reading import read_planned
from parambudget.data.resplitting import resplit
from parambudget.data.source import DataSource
from parambudget.data.splitting import Mask, SplitRule, held_out, with_validation
from parambudget.records.datasets import Dataset, Description
from parambudget.records.specs import RunSpec
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError
from parambudget.system.files import JsonRecord, atomic_file, file_checksum, locked
from parambudget.tasks import task_of

_MANIFEST = "manifest.json"
_KEPT_BYTES = 16_000_000  # A job keeps this much data beside the latest.


@dataclass(frozen=True)
class _Manifest(JsonRecord):
    description: Description
    checksums: dict[str, str]
    identity: str  # the `origin` of the source


def data_for(source: DataSource, loaded: LoadedData) -> Dataset:
    """A source's data: its split of what was read, with its alteration and validation part."""
    data, held = _before_validation(source, loaded)
    if source.validation:
        data = with_validation(data, held, source.is_for_trials)
    return data if source.alters_first else altered(data, source.alteration)


def validation_rows(source: DataSource, loaded: LoadedData) -> Mask:
    return _before_validation(source, loaded)[1]


def _before_validation(source: DataSource, loaded: LoadedData) -> tuple[Dataset, Mask]:
    """The data that a validation part is taken from, and that part's rows."""
    data, rule = _numbered(loaded.data), loaded.rule
    data = replace(data, description=task_of(data.description).described(data))
    if source.split or (loaded.pool and loaded.pool.barred is not None):
        assert loaded.pool
        assert isinstance(source.settings, OwnData)
        data, rule = resplit(
            data, loaded.pool, source.settings, source.split, bool(source.turns), source.folds
        )
    if source.alters_first and source.alteration:
        rule = rule.among(subset_rows(len(data.train.labels), source.alteration))
        data = altered(data, source.alteration)
    return data, _held_for_validation(source, data, rule)


def _numbered(data: Dataset) -> Dataset:
    """Number the examples: the first training part, and then its test part.

    The numbers hold on every split. Unlike positions in a file, they follow from a run's id.
    """
    rows, trained = (
        np.arange(len(data.train.labels) + len(data.test.labels)),
        len(data.train.labels),
    )
    train, test = replace(data.train, rows=rows[:trained]), replace(data.test, rows=rows[trained:])
    return replace(data, train=train, test=test)


def _held_for_validation(source: DataSource, data: Dataset, rule: SplitRule) -> Mask:
    if not (validation := source.validation):
        return np.zeros(len(data.train.labels), bool)
    strata = task_of(data.description).strata(data.train.labels)
    held = held_out(strata, validation.share, replace(rule, seed=validation.seed))
    if rule.groups is not None and not np.ptp(rule.groups):
        raise InputError(
            f"a training part of {source.folder} is a single group, which leaves none to validate "
            "on. Set `epochs` and `learning_rate` under `training`, without `tuning` or `patience`."
        )
    if not held.any():
        raise InputError(
            f"validation_share leaves no example of {source.folder} to validate on. "
            "Raise it under `training`, or set `tuning: null` and `training: {patience: null}`."
        )
    return held


def prepare(source: DataSource, target: Path) -> None:
    """Write the arrays that a source is made from, unless another study has."""
    with locked(target):
        try:
            map_prepared(target, source)
            print(f"The data is prepared already, in {target}")
        except InputError:
            _write(source, target)


def _write(source: DataSource, target: Path) -> None:
    loaded = read_planned(source)
    arrays = {f"{name}.npy": np.ascontiguousarray(array) for name, array in loaded.arrays.items()}
    for name, array in arrays.items():
        with atomic_file(target / name) as file:
            # np.save would hide the cause of a failed write.
            np.lib.format.write_array_header_1_0(
                file, np.lib.format.header_data_from_array_1_0(array)
            )
            file.write(array.data)
    checksums, sizes = (
        {name: file_checksum(target / name) for name in arrays},
        loaded.data.description,
    )
    _Manifest(sizes, checksums, source.origin).write(target / _MANIFEST)
    print(f"Prepared {sizes.train_examples:,} training and {sizes.test_examples:,} test examples")


def map_source(folder: Path, source: DataSource) -> Dataset:
    return data_for(source, map_prepared(folder, source))


def data_of_runs(
    sources: Mapping[str, DataSource], folder_of: Callable[[DataSource], Path]
) -> Callable[[RunSpec], Dataset]:
    """Make a function that gives a run's data. `sources` are under their identities.

    It checks each folder just once. It keeps the latest data, which the next run often has too, and
    small earlier splits, to which the next architecture comes back.
    """
    mapped: dict[str, LoadedData | InputError] = {}
    kept: dict[str, Dataset] = {}

    def made(source: DataSource) -> Dataset:
        if source.origin not in mapped:
            mapped.clear()
            try:
                mapped[source.origin] = map_prepared(folder_of(source), source)
            except InputError as error:
                mapped[source.origin] = error
        if isinstance(loaded := mapped[source.origin], InputError):
            raise loaded
        return data_for(source, loaded)

    def data_of(spec: RunSpec) -> Dataset:
        if spec.data not in kept:
            if sum(a.nbytes for data in kept.values() for a in data.arrays.values()) > _KEPT_BYTES:
                kept.clear()
            kept[spec.data] = made(sources[spec.data])
        return kept[spec.data]

    return data_of


def map_prepared(folder: Path, source: DataSource | None = None) -> LoadedData:
    """Map the arrays, once they are known to be whole, and those of the source if one is given."""

    def damaged(name: str) -> InputError:
        return InputError(f"{folder / name} is damaged. Delete {folder} and repeat the command.")

    def mapped(name: str) -> Any:
        path = folder / name
        if not path.exists() or file_checksum(path) != manifest.checksums[name]:
            raise damaged(name)
        # Copy-on-write: jobs share the pages, and torch gets the writable array that it wants.
        return np.load(path, mmap_mode="c")

    try:
        manifest = _Manifest.read(folder / _MANIFEST)
    except (FileNotFoundError, ValueError) as error:
        raise damaged(_MANIFEST) from error
    if source and manifest.identity != source.origin:
        raise damaged(_MANIFEST)
    arrays = {name.removesuffix(".npy"): mapped(name) for name in manifest.checksums}
    return from_arrays(arrays, manifest.description)
