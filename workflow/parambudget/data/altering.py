"""A training part with fewer examples, or with random labels. The other parts stay as they are."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Alteration, Dataset, Split
from parambudget.records.streams import shuffled, splitmix64

_BITS = 53


def altered(data: Dataset, how: Alteration | None) -> Dataset:
    """Alter the data. A larger subset holds a smaller one, and likewise for random labels."""
    if not how:
        return data
    inputs, labels = data.train.inputs, data.train.labels
    positions = np.arange(1, len(labels) + 1)
    _, for_choice, for_class = _keys(how)
    if how.random_labels:
        chosen = splitmix64(for_choice, positions) % 2**_BITS < how.random_labels * 2**_BITS
        drawn = splitmix64(for_class, positions) % len(data.description.classes)
        labels = np.where(chosen, drawn, labels)
    if how.subset:
        kept = subset_rows(len(labels), how)
        inputs, labels = inputs[kept], labels[kept]
    sizes = replace(data.description, train_examples=len(labels))
    return replace(data, description=sizes, train=Split(inputs, labels))


def subset_rows(count: int, how: Alteration) -> NDArray[np.bool_]:
    kept = np.zeros(count, bool)
    kept[shuffled(_keys(how)[0], np.arange(1, count + 1))[: how.subset]] = True
    return kept


def _keys(how: Alteration) -> NDArray[np.int64]:
    """For the subset, for the choice of labels to replace, and for their new classes."""
    return splitmix64(np.array(how.seed), np.arange(-3, 0))[:, None]
