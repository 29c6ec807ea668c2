import numpy as np
import pytest
from scipy import stats

from parambudget.data.altering import altered
from parambudget.records.datasets import Alteration, Dataset, Description, Split

COUNT = 20_000
# An input is its own position, and the file is sorted by class.
TRAIN = Split(np.arange(COUNT, dtype=np.float32)[:, None], np.arange(COUNT) * 5 // COUNT)
DATA = Dataset(Description(COUNT, COUNT, 1, tuple("abcde"), None), TRAIN, TRAIN)


def test_a_subset_is_drawn_evenly_keeps_its_labels_and_holds_the_smaller_ones():
    small, large = (altered(DATA, Alteration(count, 0.0, seed=0)) for count in (100, 2000))
    positions = large.train.inputs[:, 0].astype(int)
    assert len(set(positions)) == large.description.train_examples == 2000
    assert (large.train.labels == TRAIN.labels[positions]).all()
    assert stats.kstest(positions / COUNT, "uniform").pvalue > 0.01
    assert set(small.train.inputs[:, 0]) < set(positions)
    assert large.test is DATA.test


@pytest.mark.parametrize("share", [0.1, 0.5, 1.0])
def test_a_label_becomes_each_class_as_often_as_the_share_says(share):
    labels = altered(DATA, Alteration(None, share, seed=0)).train.labels
    counts = np.bincount(5 * TRAIN.labels + labels)
    expected = COUNT / 5 * ((1 - share) * np.eye(5) + share / 5)
    assert stats.chisquare(counts, expected.ravel(), ddof=4).pvalue > 0.01
    assert labels.dtype == np.int64
    assert (TRAIN.labels == np.arange(COUNT) * 5 // COUNT).all()


def test_a_larger_share_makes_the_same_changes_and_more_on_the_same_examples():
    none, some, every = (altered(DATA, Alteration(500, p, seed=0)).train for p in (0.0, 0.3, 1.0))
    changed = some.labels != none.labels
    assert changed.any()
    assert (every.labels[changed] == some.labels[changed]).all()
    assert (every.inputs == none.inputs).all()
