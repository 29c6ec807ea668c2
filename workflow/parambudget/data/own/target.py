"""The target, which is classes or a number, and dividing the examples by it into two parts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account, quoted
from parambudget.data.overlap import Marks, marks_of_labels, marks_of_numbers
from parambudget.data.own.spellings import spelled_alike
from parambudget.data.source import MAX_CLASSES
from parambudget.data.splitting import Mask, Numbers, SplitRule, held_out
from parambudget.records.datasets import Dataset, Description, Scaling, Split
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError
from parambudget.tasks import CLASSIFICATION, REGRESSION, Task

_MOST_NUMBERED_CLASSES = 20
_FEWEST_FOR_A_PLACEHOLDER = 10
_EITHER = "Set `task: classification` or `task: regression` under `dataset`."


@dataclass(frozen=True)
class Target:
    values: NDArray[Any]  # int64 positions in `classes`, or float64 in the target's own units
    classes: tuple[int | float | str, ...] = ()

    @property
    def task(self) -> Task:
        return CLASSIFICATION if self.classes else REGRESSION

    def marks(self) -> Marks:
        """The start of each row's hash."""
        start = np.zeros(len(self.values), np.int64)
        if self.classes:
            return marks_of_labels(start, self.values, self.classes)
        return marks_of_numbers(start, self.values)


def without_labels(test: object) -> InputError:
    return InputError(
        f"dataset.test: {test} has no labels, as a competition's test file has none, so nothing "
        "can be scored on it. Leave `test` out, and the training data is split instead."
    )


def make_target(values: NDArray[Any], task: str | None, name: str, account: Account) -> Target:
    """Make the target from floats or texts, none of them missing. `name` begins a message."""
    distinct, positions = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        raise InputError(f"{name} has one value only. Give at least two.")
    task, account.task = (
        (task, "as the study says") if task else _infer(distinct, len(values), name)
    )
    if task == "regression":
        return Target(values)
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            f"{name} has {len(distinct):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Merge rare ones, or check `target` and `task` under `dataset`."
        )
    classes = tuple(int(c) if isinstance(c, float) and c % 1 == 0 else c for c in distinct.tolist())
    if alike := spelled_alike(map(str, classes)):
        account.actions.append(f"The classes {alike}.")
    return Target(positions.astype(np.int64), classes)


def _infer(distinct: NDArray[Any], examples: int, name: str) -> tuple[str, str]:
    count = len(distinct)
    if distinct.dtype.kind != "f":
        if count > max(_MOST_NUMBERED_CLASSES, examples / 2):
            raise InputError(
                f"{name} has {count:,} different texts in {examples:,} rows, like an id. Check "
                "`target` under `dataset`, or set `task: classification` if they are classes."
            )
        return "classification", "since the target is text"
    if (distinct % 1).any():
        return "regression", "since the target has fractions"
    if count > max(2, examples / 2):
        return "regression", f"since the target takes {count:,} values"
    if count <= _MOST_NUMBERED_CLASSES:
        return "classification", f"since the target takes only {count} whole values"
    if distinct[0] in (0, 1) and distinct[-1] - distinct[0] == count - 1:
        raise InputError(
            f"{name} takes every whole number from {distinct[0]:.0f} to {distinct[-1]:.0f}, so it "
            f"may number classes or count something. {_EITHER}"
        )
    return "regression", f"since the target takes {count:,} values"


def rows_to_test(
    target: Target,
    given: Mask | None,
    rule: SplitRule,
    by: str,
    settings: OwnData,
    account: Account,
    folds: Numbers | None = None,
) -> Mask:
    """Check the `given` test part, or draw one. `by` names the rule's groups or times in words."""
    if folds is not None:
        tests = (own == fold for own in folds for fold in range(own.max() + 1))
        for test in tests:
            if _caution_on_overlaps(rule, test, by, account, "`folds`"):
                break  # One caution stands for all folds.
        account.split = f"The test parts are the folds in {quoted(settings.folds)}."
        return np.asarray(folds[0] == 0)
    if given is not None:
        _caution_on_overlaps(rule, given, by, account, "`test`")
        if "test_share" in settings.changed():
            raise InputError(f"dataset.test_share: {settings.path} has a test part. Remove this.")
        account.split = "The test part is the one that came with the data."
        if given.sum() >= _FEWEST_FOR_A_PLACEHOLDER and np.ptp(target.values[given]) == 0:
            raise InputError(
                f"All {given.sum():,} test examples of {settings.test or settings.path} have the "
                "same target, as if that were a placeholder. Leave that part out, from the file or "
                "by removing `test` under `dataset`, and the training data is split instead."
            )
        return given
    test = held_out(target.task.strata(target.values), settings.test_share, rule)
    if not test.any():
        raise InputError(
            f"{settings.path} has too few examples, groups or times to hold any out. Give more, "
            "raise `test_share` under `dataset`, or name a `test` file."
        )
    strata = "class" if target.classes else "ranges of the target"
    how = f"drawn at random (seed {settings.split_seed}) and stratified by {strata}"
    if rule.groups is not None:
        how += f", with {by} kept together"
    if rule.times is not None:
        how = f"the latest by {by}"
    account.held_out = how
    account.split = f"The test part is {test.mean():.1%} of the examples, {how}."
    return test


def caution_on_a_series_in_folds(account: Account) -> None:
    account.caution(
        "overlapping_parts",
        "time",
        "The rows are a series in time, and the given folds train on later rows than they test on. "
        "So the scores look better than they would on new data. For splits that avoid this, leave "
        "`folds` out.",
    )


def _caution_on_overlaps(rule: SplitRule, test: Mask, by: str, account: Account, key: str) -> bool:
    """A given test part may be a benchmark's own, so its flaws are the user's to weigh."""
    groups, times, found = rule.groups, rule.times, ""
    if groups is not None and (both := np.isin(groups[test], groups[~test]).sum()):
        found = f"The given parts separate {by}, which affects {both:,} test rows."
    if times is not None and (early := (times[test] < times[~test].max()).sum()):
        found = f"By {by}, {early:,} test rows are earlier than the last training row."
    if found:
        account.caution(
            "overlapping_parts",
            by,
            f"{found} So the scores look better than they would on new data. For a split that "
            f"avoids this, put all rows into one table and leave {key} out.",
        )
    return bool(found)


def assemble(
    inputs: tuple[NDArray[np.float32], NDArray[np.float32]],
    target: Target,
    test: Mask,
    name: str,
) -> Dataset:
    """Join the inputs of the training and the test part with their targets, scaled if numeric."""
    values, scaling = target.values, None
    if np.ptp(values[~test]) == 0:
        raise InputError(f"{name} has one value only in the training part. Give at least two.")
    if target.classes and not np.isin(values[test], values[~test]).any():
        tested, trained = (target.classes[values[rows][0]] for rows in (test, ~test))
        raise InputError(
            f"{name} has classes such as “{tested}” in the test part and “{trained}” in the "
            "training part, and none in both. Spell them alike, or split the data in another way."
        )
    if not target.classes:
        scaling = Scaling(float(values[~test].mean()), float(values[~test].std()))
        values = ((values - scaling.mean) / scaling.sd).astype(np.float32)
    train, held = Split(inputs[0], values[~test]), Split(inputs[1], values[test])
    sizes = len(train.labels), len(held.labels), train.inputs.shape[1]
    return Dataset(Description(*sizes, target.classes, None, scaling), train, held)
