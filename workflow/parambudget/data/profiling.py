"""Counting a dataset's classes and its repeated rows."""

import hashlib
from collections.abc import Iterator

import numpy as np

from parambudget.data.baselines import linear_baseline, trivial_baseline
from parambudget.data.dataset import Dataset, Split
from parambudget.data.own.parts import Reading
from parambudget.data.profile import ClassCount, Profile


def profile_of(reading: Reading) -> Profile:
    data = reading.data
    rows = set(_rows(data.train))
    inputs, tested = {digest for digest, _ in rows}, list(_rows(data.test))
    return Profile(
        reading.account,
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
