from collections import Counter

import numpy as np
import pytest
from mnist1d.data import get_dataset, get_dataset_args

from parambudget.data.generators import distinct_strings
from parambudget.data.reading import read_or_generate, source_of
from parambudget.study.datasets import Hierarchy, Mnist1d, SparseParity
from parambudget.system.errors import InputError

SMALL = {"train_examples": 700, "test_examples": 300}


def both_parts(task):
    data = read_or_generate(task).data
    return np.vstack([data.train.inputs, data.test.inputs]), np.r_[
        data.train.labels, data.test.labels
    ]


@pytest.mark.parametrize(
    "task",
    [
        SparseParity(bits=10, **SMALL),  # nearly every input there is
        SparseParity(bits=23, train_examples=30_000),  # where independent draws would repeat
        Hierarchy(symbols=6, difficulty=2, **SMALL),
        Hierarchy(symbols=3, difficulty=5, **SMALL),
    ],
)
def test_no_input_occurs_twice_and_the_classes_are_even(task):
    inputs, labels = both_parts(task)
    assert len(np.unique(inputs, axis=0)) == task.train_examples + task.test_examples
    assert np.bincount(labels) / len(labels) == pytest.approx(1 / task.strings[0], abs=0.05)
    assert (inputs.mean(), inputs.std()) == pytest.approx((0, 1), abs=0.02)


def test_the_class_is_the_parity_of_as_many_bits_as_the_difficulty_says():
    task = SparseParity(bits=10, difficulty=4, train_examples=1000, test_examples=24)
    inputs, labels = both_parts(task)
    table = dict(zip(map(tuple, inputs), labels, strict=True))
    flips = 1 - 2 * np.eye(10)
    changed = np.array([[table[tuple(x * flip)] != y for flip in flips] for x, y in table.items()])
    assert sorted(changed.mean(axis=0)) == [0] * 6 + [1] * 4
    positions = ", ".join(map(str, np.flatnonzero(changed[0]) + 1))
    assert f"(positions {positions})" in read_or_generate(task).account.inputs


def test_in_the_hierarchy_pairs_fall_into_equal_groups_that_can_stand_for_each_other():
    inputs, labels = both_parts(
        Hierarchy(symbols=5, difficulty=2, train_examples=600, test_examples=25)
    )
    classes = np.zeros((5,) * 4, int)
    classes[tuple(inputs.reshape(-1, 4, 5).argmax(axis=2).T)] = labels
    for by_pair in (classes.reshape(25, 25), classes.reshape(25, 25).T):
        assert list(Counter(map(tuple, by_pair)).values()) == [5] * 5


def test_the_seed_alone_fixes_the_data_and_more_training_leaves_the_test_part():
    def identity(**changes):
        task = SparseParity(**SMALL | changes)
        return source_of(read_or_generate(task), task).identity

    assert identity() == identity() != identity(seed=1)
    few, many = (read_or_generate(Hierarchy(train_examples=n)).data for n in (100, 9000))
    np.testing.assert_array_equal(few.test.inputs, many.test.inputs)
    np.testing.assert_array_equal(
        distinct_strings(2, 40, 9000, 0)[:5], distinct_strings(2, 40, 5, 0)
    )


def test_a_task_that_is_too_large_is_refused_before_it_is_drawn():
    with pytest.raises(InputError, match="the limit is 1,000,000,000"):
        read_or_generate(Hierarchy(symbols=100, difficulty=8, train_examples=1_000_000))


def test_mnist1d_is_what_its_authors_call_gives(tmp_path):
    theirs = get_dataset(get_dataset_args(), tmp_path / "new", download=False, regenerate=True)
    inputs, labels = both_parts(Mnist1d())
    assert inputs.shape == (5000, 40)
    np.testing.assert_allclose(inputs, np.vstack([theirs["x"], theirs["x_test"]]), rtol=1e-6)
    np.testing.assert_array_equal(labels, np.r_[theirs["y"], theirs["y_test"]])
