"""A study's further splits, which each job makes from the arrays of the first."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.data.scaling import Values, scaled_column, unclipped
from parambudget.data.splitting import Mask, Numbers, SplitRule, dealt, held_out, seed_of_split
from parambudget.records.datasets import Dataset, Split
from parambudget.records.streams import shuffled
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError
from parambudget.tasks import Task, task_of

MOST_GROUPS_IN_TURN = 10
MOST_FOLDS = 20


@dataclass(frozen=True)
class Pool:
    """What else it takes to split the examples anew. The first split's training rows come first.

    The inputs stay those of the first split, so that a network has the same widths in all.
    """

    groups: Numbers | None = None
    times: Numbers | None = None
    numeric: Numbers | None = None  # the inputs that are scaled one by one; None for images
    # Of those, the ones whose scaling cannot be undone, with their values.
    irreversible: Numbers | None = None
    as_read: Values | None = None
    folds: Numbers | None = None  # rounds × examples, if they came with the data
    # For each window of a text, a bit for each split that must not train on it. Until that is
    # applied, the first training part has all windows that the first test part lacks.
    barred: Numbers | None = None

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: array for name, array in vars(self).items() if array is not None}


def groups_in_turn(groups: Numbers, tested: int, seed: int) -> Numbers:
    """The group that each further split tests, if they are so few that random splits would repeat.

    The first split tests the last `tested` rows. If those are one group, it has had its turn.
    """
    if len(distinct := np.unique(groups)) > MOST_GROUPS_IN_TURN:
        return distinct[:0]
    first = np.unique(groups[-tested:])
    waiting = np.setdiff1d(distinct, first) if len(first) == 1 else distinct
    return waiting[shuffled(np.array(seed), waiting + 1)]


def folds_of_share(share: float) -> int:
    """The k of a share that is about 1/k, or 0 for any other."""
    folds = round(1 / share)
    return folds if 2 <= folds <= MOST_FOLDS and math.isclose(folds * share, 1, rel_tol=0.02) else 0


def folds_in_a_round(first: Dataset, pool: Pool, share: float) -> int:
    """So many splits test every example once. 0 if the data or the share allows no such rounds."""
    if pool.folds is not None:
        return int(pool.folds.max()) + 1
    folds, trained = folds_of_share(share), len(first.train.labels)
    if not folds or pool.times is not None:
        return 0
    if pool.groups is not None:
        if len(np.unique(pool.groups)) <= MOST_GROUPS_IN_TURN:
            return 0
        trained = len(np.unique(pool.groups[:trained]))
    return folds if trained >= folds - 1 else 0


def resplit(
    first: Dataset, pool: Pool, settings: OwnData, split: int, in_turns: bool, folds: int
) -> tuple[Dataset, SplitRule]:
    """The data of a further split, scaled by its own training part, and that part's rule."""
    rule = SplitRule(seed_of_split(settings.split_seed, split), pool.groups, pool.times)
    if pool.barred is not None:
        return _of_a_text(first, pool, split, rule)
    task = task_of(first.description)
    labels = np.concatenate([first.train.labels, first.test.labels])
    if in_turns and pool.groups is not None:
        turns = groups_in_turn(pool.groups, len(first.test.labels), settings.split_seed)
        train, test = pool.groups != turns[split - 1], pool.groups == turns[split - 1]
    elif pool.folds is not None:
        test = pool.folds[split // folds] == split % folds
        train = ~test
    elif folds:
        number, fold = divmod(split, folds)
        of_the_round = replace(rule, seed=seed_of_split(settings.split_seed, number * folds))
        tested_first = 0 if number else len(first.test.labels)
        test = _folds_of(task.strata(labels), folds, of_the_round, tested_first) == fold
        train = ~test
    else:
        train, test = _parts(task, labels, rule, settings.test_share, split)
    if not test.any() or np.ptp(labels[train]) == 0:
        raise InputError(
            f"splits: {settings.path} has too few examples, groups or times for split {split}, "
            f"counted from 0. Set `splits: {split}`, or change `test_share`."
        )
    inputs = np.concatenate([first.train.inputs, first.test.inputs])
    _rescale(inputs, train, pool, settings.scaling)
    sizes = replace(
        first.description, train_examples=int(train.sum()), test_examples=int(test.sum())
    )
    labels, sizes = task.rescaled(labels, train, sizes)
    whole = Split(inputs, labels, np.arange(len(labels)))
    return Dataset(sizes, whole.among(train), whole.among(test)), rule.among(train)


def _of_a_text(
    first: Dataset, pool: Pool, split: int, rule: SplitRule
) -> tuple[Dataset, SplitRule]:
    assert pool.folds is not None
    assert pool.barred is not None
    test, train = pool.folds[0] == split, pool.barred >> split & 1 == 0
    inputs = np.concatenate([first.train.inputs, first.test.inputs])
    labels = np.concatenate([first.train.labels, first.test.labels])
    rows = np.arange(len(labels), dtype=np.int32)
    whole = replace(first.train, inputs=inputs, labels=labels, rows=rows)
    sizes = replace(
        first.description, train_examples=int(train.sum()), test_examples=int(test.sum())
    )
    return Dataset(sizes, whole.among(train), whole.among(test)), rule.among(train)


def _folds_of(strata: Numbers, folds: int, rule: SplitRule, tested_first: int) -> Numbers:
    """Each example's fold in one round. The first round has the first split's test part as one."""
    if not tested_first:
        return dealt(strata, folds, rule)
    others = np.arange(len(strata)) < len(strata) - tested_first
    found = np.zeros(len(strata), np.intp)
    found[others] = 1 + dealt(strata[others], folds - 1, rule.among(others))
    return found


def _parts(
    task: Task, labels: NDArray[Any], rule: SplitRule, share: float, split: int
) -> tuple[Mask, Mask]:
    """The training and the test rows. In time, a split divides the last one's training part."""
    train = np.ones(len(labels), bool)
    for _ in range(1 + split * (rule.times is not None)):
        test = np.zeros(len(labels), bool)
        test[train] = held_out(task.strata(labels[train]), share, rule.among(train))
        train &= ~test
    return train, test


def _rescale(inputs: NDArray[np.float32], train: Mask, pool: Pool, scaling: str) -> None:
    if pool.numeric is None or pool.irreversible is None or pool.as_read is None:
        trained = inputs[train]
        inputs -= np.float32(trained.mean(dtype=float))
        inputs /= np.float32(trained.std(dtype=float) or 1)
        return
    # A category that the training part lacks sets no input.
    inputs[:, ~inputs[train].any(axis=0)] = 0
    as_read = dict(zip(pool.irreversible.tolist(), pool.as_read, strict=True))
    for column in pool.numeric.tolist():
        numbers = as_read[column] if column in as_read else unclipped(inputs[:, column], scaling)
        scaled = scaled_column(numbers, train, scaling)
        inputs[:, column] = scaled[0] if scaled else 0
