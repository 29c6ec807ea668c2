"""Dividing examples into a training and a test part, whatever their format."""

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account
from parambudget.data.own.target import Target
from parambudget.data.splitting import Mask, SplitRule, held_out
from parambudget.records.datasets import Dataset, Description, Scaling, Split
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError


def rows_to_test(
    target: Target, given: Mask | None, rule: SplitRule, settings: OwnData, account: Account
) -> Mask:
    if given is not None:
        if "test_share" in settings.changed():
            raise InputError(f"dataset.test_share: {settings.path} has a test part. Remove this.")
        account.split = "The test part is the one that came with the data."
        return given
    test = held_out(target.values, settings.test_share, rule)
    if not test.any():
        raise InputError(
            f"{settings.path} has too few examples, groups or times to hold any out. Give more, "
            "raise `test_share` under `dataset`, or name a `test` file."
        )
    strata = "class" if target.classes else "ranges of the target"
    how = f"drawn at random (seed {settings.split_seed}) and stratified by {strata}"
    if settings.group:
        how += f", with the rows of each {settings.group} kept together"
    if settings.time:
        how = f"the latest by {settings.time}"
    account.split = f"The test part is {test.mean():.1%} of the examples, {how}."
    return test


def assemble(
    inputs: tuple[NDArray[np.float32], NDArray[np.float32]],
    target: Target,
    test: Mask,
    name: str,
) -> Dataset:
    """`inputs` are those of the training and of the test part."""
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
