"""What the report says about a user's data: its classes, repeated rows and baselines."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from parambudget.data.account import Account, LoadedData
from parambudget.data.baselines import Baseline, fit_baselines
from parambudget.data.own.copies import row_keys
from parambudget.data.prepared import data_for
from parambudget.data.reading import read_planned
from parambudget.data.source import DataSource
from parambudget.records.datasets import Dataset
from parambudget.system.files import JsonRecord, value_checksum, write_atomically
from parambudget.system.fingerprints import fingerprint
from parambudget.system.layout import CACHE
from parambudget.system.machine import installed_version


@dataclass(frozen=True)
class ClassCount:
    label: str
    train: int
    test: int


@dataclass(frozen=True)
class Census(JsonRecord):
    """What is quickly counted, and so known to `parambudget plan` too."""

    account: Account
    classes: list[ClassCount]
    # Test examples with the inputs of a training example, and those with its target too.
    repeated_inputs: int
    repeated_rows: int
    rarer_class: ClassCount | None = field(default=None, kw_only=True)  # of two


@dataclass(frozen=True)
class Profile(Census):
    trivial: Baseline
    linear: Baseline
    # If the study varies its data: each kind, under its settings. The rest is then the first's.
    varied: dict[str, "Profile"] = field(default_factory=dict)
    boosted_trees: Baseline | None = None  # for a table
    further_splits: list[dict[str, Baseline]] = field(default_factory=list)  # their baselines
    # In a study of several datasets: each that is not fetched. The rest is then the first's.
    datasets: dict[str, "Profile"] = field(default_factory=dict)

    @property
    def baselines(self) -> list[dict[str, Baseline]]:
        """Those of each split, under their names in baselines.csv."""
        first = {
            "trivial": self.trivial,
            "linear": self.linear,
            "boosted_trees": self.boosted_trees,
        }
        return [{name: each for name, each in first.items() if each}, *self.further_splits]


def as_trained_on(loaded: LoadedData, source: DataSource) -> LoadedData:
    return replace(loaded, data=data_for(source, loaded))


def profile_of_all(
    sources: Mapping[str, Sequence[DataSource]], is_balanced: bool = False
) -> Profile:
    """Profile each kind of a study's data, given its splits. If there is one, its name is empty."""
    profiles = {}
    for name, splits in sources.items():
        loaded = read_planned(splits[0])
        first, *others = (_baselines(loaded, source, is_balanced) for source in splits)
        census = census_of(as_trained_on(loaded, splits[0]))
        profiles[name] = Profile(
            **vars(census),
            trivial=first["trivial"],
            linear=first["linear"],
            boosted_trees=first.get("boosted_trees"),
            further_splits=others,
        )
    return profiles.get("") or replace(next(iter(profiles.values())), varied=profiles)


def _baselines(loaded: LoadedData, source: DataSource, is_balanced: bool) -> dict[str, Baseline]:
    """Fit a source's baselines, unless this code has done so before."""
    is_table = any(column.kind in ("number", "categories") for column in loaded.account.columns)
    key = [source.identity, is_table, is_balanced, _code(), installed_version("scikit-learn")]
    kept = CACHE / "baselines" / f"{value_checksum(key)[:16]}.json"
    reader = TypeAdapter(dict[str, Baseline])
    with suppress(OSError, ValueError):
        return reader.validate_json(kept.read_bytes())
    baselines = fit_baselines(data_for(source, loaded), is_table, is_balanced)
    with suppress(OSError):
        write_atomically(kept, reader.dump_json(baselines))
    return baselines


@cache
def _code() -> str:
    return fingerprint(Path(__file__))


def census_of(loaded: LoadedData) -> Census:
    data = loaded.data
    rows = set(row_keys(data.train.inputs, data.train.labels))
    tested = list(row_keys(data.test.inputs, data.test.labels))
    inputs = {digest for digest, _ in rows}
    classes, rarer = _classes(data), data.description.rarer_class
    return Census(
        loaded.account,
        classes,
        rarer_class=None if rarer is None else classes[rarer],
        repeated_inputs=sum(digest in inputs for digest, _ in tested),
        repeated_rows=sum(row in rows for row in tested),
    )


def _classes(data: Dataset) -> list[ClassCount]:
    if not (labels := data.description.classes):
        return []
    counts = (
        np.bincount(p.labels, minlength=len(labels)).tolist() for p in (data.train, data.test)
    )
    return list(map(ClassCount, map(str, labels), *counts))
