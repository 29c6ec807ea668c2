"""What the report says about a user's data: its classes, repeated rows and baselines."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account, LoadedData
from parambudget.data.altering import altered
from parambudget.data.baselines import Baseline, boosted_trees, linear_baseline, trivial_baseline
from parambudget.data.reading import read_planned
from parambudget.data.source import DataSource
from parambudget.records.datasets import Dataset, Split
from parambudget.system.files import JsonRecord

_ROWS_FOR_CHANCE = 2000
_FEW_INPUTS = 50
_FEW_VALUES = 10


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
    repeats_by_chance: float = field(default=0.0, kw_only=True)  # as a share of the test examples


@dataclass(frozen=True)
class Profile(Census):
    trivial: Baseline
    linear: Baseline
    # If the study varies its data: each kind, under its settings. The rest is then the first's.
    varied: dict[str, "Profile"] = field(default_factory=dict)
    boosted_trees: Baseline | None = None  # for a table

    @property
    def baselines(self) -> dict[str, Baseline]:
        """Each under its name in baselines.csv."""
        named = {
            "trivial": self.trivial,
            "linear": self.linear,
            "boosted_trees": self.boosted_trees,
        }
        return {name: baseline for name, baseline in named.items() if baseline}


def as_trained_on(loaded: LoadedData, source: DataSource) -> LoadedData:
    return replace(loaded, data=altered(loaded.data, source.alteration))


def profile_of_all(sources: Mapping[str, DataSource], is_balanced: bool = False) -> Profile:
    """Profile each of a study's data sources. If there is only one, its name is empty."""
    profiles = {
        name: profile_of(as_trained_on(read_planned(source), source), is_balanced)
        for name, source in sources.items()
    }
    return profiles.get("") or replace(next(iter(profiles.values())), varied=profiles)


def profile_of(loaded: LoadedData, is_balanced: bool = False) -> Profile:
    """`is_balanced` says whether the networks weigh their classes, as the baselines then do."""
    data = loaded.data
    is_table = any(column.kind in ("number", "categories") for column in loaded.account.columns)
    return Profile(
        **vars(census_of(loaded)),
        trivial=trivial_baseline(data),
        linear=linear_baseline(data, is_balanced),
        boosted_trees=boosted_trees(data, is_balanced) if is_table else None,
    )


def census_of(loaded: LoadedData) -> Census:
    data = loaded.data
    rows = set(_rows(data.train))
    inputs, tested = {digest for digest, _ in rows}, list(_rows(data.test))
    repeated = sum(digest in inputs for digest, _ in tested)
    return Census(
        loaded.account,
        _classes(data),
        repeated_inputs=repeated,
        repeated_rows=sum(row in rows for row in tested),
        repeats_by_chance=_chance_of_a_repeat(data.train.inputs) if repeated else 0.0,
    )


def _chance_of_a_repeat(inputs: NDArray[np.float32]) -> float:
    """How likely a new row is to equal some training row, if its columns were independent."""
    columns = inputs[:_ROWS_FOR_CHANCE].T
    counts = [np.unique(column, return_counts=True)[1] for column in columns]
    if len(counts) <= _FEW_INPUTS and max(map(len, counts)) <= _FEW_VALUES:
        return 1.0  # ratings and categories go together so much that real examples coincide
    equal = math.prod(float(np.square(own / own.sum()).sum()) for own in counts)
    return -math.expm1(-len(inputs) * equal)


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
