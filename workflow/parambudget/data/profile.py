"""What the report says about a user's data: its classes, repeated rows and baselines."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from parambudget.data.account import Account, LoadedData
from parambudget.data.altering import altered
from parambudget.data.baselines import Baseline, linear_baseline, trivial_baseline
from parambudget.data.reading import read_planned
from parambudget.data.source import DataSource
from parambudget.records.datasets import Dataset, Split
from parambudget.system.files import JsonRecord


@dataclass(frozen=True)
class ClassCount:
    label: str
    train: int
    test: int


@dataclass(frozen=True)
class Profile(JsonRecord):
    account: Account
    classes: list[ClassCount]
    # Test examples with the inputs of a training example, and those with its target too.
    repeated_inputs: int
    repeated_rows: int
    trivial: Baseline
    linear: Baseline
    # If the study varies its data: each kind, under its settings. The rest is then the first's.
    varied: dict[str, "Profile"] = field(default_factory=dict)


def profile_of_all(sources: Mapping[str, DataSource]) -> Profile:
    """Profile each of a study's data sources. If there is only one, its name is empty."""
    profiles = {}
    for name, source in sources.items():
        loaded = read_planned(source)
        profiles[name] = profile_of(replace(loaded, data=altered(loaded.data, source.alteration)))
    return profiles.get("") or replace(next(iter(profiles.values())), varied=profiles)


def profile_of(loaded: LoadedData) -> Profile:
    data = loaded.data
    rows = set(_rows(data.train))
    inputs, tested = {digest for digest, _ in rows}, list(_rows(data.test))
    return Profile(
        loaded.account,
        _classes(data),
        repeated_inputs=sum(digest in inputs for digest, _ in tested),
        repeated_rows=sum(row in rows for row in tested),
        trivial=trivial_baseline(data),
        linear=linear_baseline(data),
    )


def _rows(part: Split) -> Iterator[tuple[bytes, float]]:
    # Adding zero turns -0.0 into 0.0.
    digests = (hashlib.sha256((row + 0).data).digest() for row in part.inputs)
    return zip(digests, part.labels.tolist(), strict=True)


def _classes(data: Dataset) -> list[ClassCount]:
    if not (labels := data.description.classes):
        return []
    counts = (
        np.bincount(p.labels, minlength=len(labels)).tolist() for p in (data.train, data.test)
    )
    return list(map(ClassCount, map(str, labels), *counts))
