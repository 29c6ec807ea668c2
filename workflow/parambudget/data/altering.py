"""A training part with fewer examples, or with random labels. The other parts stay as they are."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Alteration, Dataset
from parambudget.records.streams import shuffled, splitmix64

_BITS = 53


def altered(data: Dataset, how: Alteration | None) -> Dataset:
    """Alter the data. A larger subset holds a smaller one, and likewise for random labels."""
    if not how:
        return data
    labels = data.train.labels
    positions = np.arange(1, len(labels) + 1)
    _, for_choice, for_class = _keys(how)
    if how.random_labels:
        chosen = splitmix64(for_choice, positions) % 2**_BITS < how.random_labels * 2**_BITS
        drawn = splitmix64(for_class, positions) % data.description.outputs
        labels = np.where(chosen, drawn, labels)
    train = replace(data.train, labels=labels)
    if how.subset:
        train = train.among(subset_rows(len(labels), how))
    sizes = replace(data.description, train_examples=len(train.labels))
    return replace(data, description=sizes, train=train)


def subset_rows(count: int, how: Alteration) -> NDArray[np.bool_]:
    kept = np.zeros(count, bool)
    kept[shuffled(_keys(how)[0], np.arange(1, count + 1))[: how.subset]] = True
    return kept


def _keys(how: Alteration) -> NDArray[np.int64]:
    """For the subset, for the choice of labels to replace, and for their new classes."""
    return splitmix64(np.array(how.seed), np.arange(-3, 0))[:, None]
