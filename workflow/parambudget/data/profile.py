"""What the report says about a user's data: its classes, repeated rows and baselines."""

import hashlib
import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account, LoadedData
from parambudget.data.altering import altered
from parambudget.data.reading import read_planned
from parambudget.data.source import DataSource
from parambudget.records.datasets import Dataset, Split
from parambudget.records.streams import shuffled
from parambudget.system.files import JsonRecord

# These bound the time and the memory of a fit.
_MOST_VALUES = 100_000_000
_MOST_WEIGHTS = 5_000_000
_MOST_ITERATIONS = 300

_ROWS_FOR_CHANCE = 2000
_FEW_INPUTS = 50
_FEW_VALUES = 10


@dataclass(frozen=True)
class ClassCount:
    label: str
    train: int
    test: int


@dataclass(frozen=True)
class Baseline:
    model: str
    score: float | None  # test accuracy or RMSE
    note: str = ""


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


def as_trained_on(loaded: LoadedData, source: DataSource) -> LoadedData:
    return replace(loaded, data=altered(loaded.data, source.alteration))


def profile_of_all(sources: Mapping[str, DataSource]) -> Profile:
    """Profile each of a study's data sources. If there is only one, its name is empty."""
    profiles = {
        name: profile_of(as_trained_on(read_planned(source), source))
        for name, source in sources.items()
    }
    return profiles.get("") or replace(next(iter(profiles.values())), varied=profiles)


def profile_of(loaded: LoadedData) -> Profile:
    trivial, linear = trivial_baseline(loaded.data), linear_baseline(loaded.data)
    return Profile(**vars(census_of(loaded)), trivial=trivial, linear=linear)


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


def trivial_baseline(data: Dataset) -> Baseline:
    labels = data.train.labels
    if data.description.target:
        return Baseline("the training mean", _score(labels.mean(dtype=np.float64), data))
    return Baseline("the commonest class", _score(np.bincount(labels).argmax(), data))


def linear_baseline(data: Dataset) -> Baseline:
    """Fit a linear model with scikit-learn's default penalty, which nothing tunes."""
    # Imported late: it takes a second, and the report only reads the scores.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, Ridge

    sizes, regression = data.description, bool(data.description.target)
    name = "ridge regression" if regression else "logistic regression"
    if sizes.inputs * sizes.outputs > _MOST_WEIGHTS:
        return Baseline(name, None, f"not fitted, since it has over {_MOST_WEIGHTS:,} weights")
    most, notes = _MOST_VALUES // (sizes.inputs + sizes.outputs), []
    inputs, labels = data.train.inputs, data.train.labels
    if len(labels) > most:
        sample = np.sort(shuffled(np.array(0), np.arange(1, len(labels) + 1))[:most])
        inputs, labels = inputs[sample], labels[sample]
        notes.append(f"fitted on a random {most:,} of the training examples")
    if np.ptp(labels) == 0:
        return Baseline(name, None, "not fitted, since its sample has one value of the target")
    model = Ridge() if regression else LogisticRegression(max_iter=_MOST_ITERATIONS)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(inputs.astype(np.float64), labels)
    if any(warning.category is ConvergenceWarning for warning in caught):
        notes.append(f"stopped after {_MOST_ITERATIONS} iterations, before it converged")
    tested = data.test.inputs
    batches = (tested[start : start + most] for start in range(0, len(tested), most))
    return Baseline(
        name, _score(np.concatenate([*map(model.predict, batches)]), data), "; ".join(notes)
    )


def _score(predicted: "NDArray[Any] | np.number[Any]", data: Dataset) -> float:
    if target := data.description.target:
        return target.sd * float(np.sqrt(np.square(predicted - data.test.labels).mean()))
    return float((predicted == data.test.labels).mean())
