"""A study's further splits, against reading the same rows from a training and a test file."""

import numpy as np
import pytest

from parambudget.data.prepared import data_for
from parambudget.data.reading import source_of
from parambudget.study.own_data import OwnData
from tests.data.own.tables import ROWS, fruit


def splits_of(reading, count, **settings):
    source = source_of(reading, OwnData(path="my data.csv", target="kind", **settings))
    return [data_for(source.of_split(split), reading) for split in range(count)]


def numbered():
    """The target is the row's number."""
    return fruit().assign(kind=np.arange(ROWS) + 0.5, site=np.arange(ROWS) % 15)


def rows_of(data):
    target = data.description.target
    return [(target.mean + target.sd * p.labels).astype(int) for p in (data.train, data.test)]


@pytest.mark.parametrize("scaling", ["robust", "standard", "quantile"])
def test_each_split_is_scaled_and_filled_by_its_own_training_part(read, scaling):
    table = numbered()
    for data in splits_of(read(table, scaling=scaling), 3, scaling=scaling)[1:]:
        train, test = rows_of(data)
        assert sorted([*train, *test]) == list(range(ROWS))
        table.loc[test].to_csv("test.csv", index=False)
        expected = read(table.loc[train], test="test.csv", scaling=scaling).data
        for ours, theirs in ((data.train, expected.train), (data.test, expected.test)):
            assert ours.inputs == pytest.approx(theirs.inputs, abs=1e-4)
            assert ours.labels == pytest.approx(theirs.labels, abs=1e-4)


def test_the_first_split_is_the_plain_one_and_all_keep_the_classes_shares(read):
    reading = read(fruit())
    splits = splits_of(reading, 5)
    assert np.array_equal(splits[0].test.inputs, reading.data.test.inputs)
    assert {tuple(np.bincount(data.test.labels)) for data in splits} == {(6, 4, 2)}
    assert len({data.test.inputs[:, 0].argsort().tobytes() for data in splits}) == 5


def test_groups_stay_whole(read):
    splits = [rows_of(d) for d in splits_of(read(numbered(), group="site"), 5, group="site")]
    assert all({*train % 15}.isdisjoint(test % 15) for train, test in splits)
    assert len({frozenset(test) for _, test in splits}) == 5


def test_splits_in_time_never_train_on_the_future_or_test_a_row_twice(read):
    table = numbered().assign(day=np.arange(ROWS)).sample(frac=1, random_state=0)
    splits = [rows_of(d) for d in splits_of(read(table, time="day"), 3, time="day")]
    spans = [(train.max(), test.min(), test.max()) for train, test in splits]
    assert spans == [(47, 48, 59), (37, 38, 47), (29, 30, 37)]


@pytest.mark.parametrize(
    "settings", [{}, {"group": "site"}, {"test_share": 0.25}, {"test_share": 0.33}]
)
def test_each_round_tests_every_row_once_and_in_another_order(read, settings):
    folds = round(1 / settings.get("test_share", 0.2))
    tests = [rows_of(d)[1] for d in splits_of(read(numbered(), **settings), 3 * folds, **settings)]
    for start in range(0, 3 * folds, folds):
        assert sorted(np.concatenate(tests[start : start + folds])) == list(range(ROWS))
    assert np.ptp(list(map(len, tests))) <= 1
    assert len(set(map(frozenset, tests))) == 3 * folds


@pytest.mark.parametrize(
    ("sites", "settings"),
    [
        (np.arange(ROWS) % 15, {"test_share": 0.3}),
        (np.arange(ROWS) % 15, {"time": "site"}),
        (np.arange(ROWS) % 10, {"group": "site"}),
        (np.maximum(np.arange(ROWS), ROWS - 12), {"group": "site"}),  # One group is most of it.
    ],
)
def test_there_are_no_rounds_where_they_cannot_be_made(read, sites, settings):
    reading = read(numbered().assign(site=sites), **settings)
    assert source_of(reading, OwnData(path="my data.csv", target="kind", **settings)).folds == 0
