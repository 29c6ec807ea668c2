"""From an array of examples to a dataset: a matrix is a table, and more axes are an image."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account, LoadedData
from parambudget.data.overlap import marks_of_arrays, sketch_of
from parambudget.data.own.cells import Column
from parambudget.data.own.dependence import Dependence, with_series_or_copies
from parambudget.data.own.features import (
    Feature,
    as_inputs,
    describe_inputs,
    number_feature,
    pool_of,
    require_inputs,
)
from parambudget.data.own.screening import Screening
from parambudget.data.own.target import Target, assemble, caution_on_a_series_in_folds, rows_to_test
from parambudget.data.splitting import Mask, Numbers, SplitRule
from parambudget.records.datasets import Grid, image_grid, named_grid
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

_VALUES_AT_ONCE = 4_000_000
_COLUMNS_AT_ONCE = 32
_MOST_SEARCHED = 200  # columns, for a series

Inputs = tuple[NDArray[np.float32], NDArray[np.float32]]


def read_arrays(
    values: NDArray[Any],
    grid: Grid | None,
    target: Target,
    given: Mask | None,
    settings: OwnData,
    account: Account,
    named: Dependence | None = None,
    folds: Numbers | None = None,
    file_rows: Numbers | None = None,
) -> LoadedData:
    """Split and scale the examples. `given` marks a test part that came with the data.

    `named` has the groups or times of a table of pixels, if the study names such a column.
    `file_rows` has each example's position in its file, if any were left out.
    """
    path, dependence = Path(settings.path), named or Dependence()
    if not (settings.independent_rows or settings.time):
        flat = values.reshape(len(values), -1)
        spread = flat.T[:: math.ceil(flat.shape[1] / _MOST_SEARCHED)]
        measured = (("", column.astype(np.float64)) for column in spread)
        dependence = with_series_or_copies(dependence, target.values, flat, measured, given)
    if folds is not None:
        if dependence.times is not None:
            caution_on_a_series_in_folds(account)
            dependence = Dependence()
        dependence = dependence.beside_folds()
    account.actions += dependence.actions
    rule = SplitRule(settings.split_seed, dependence.groups, dependence.times)
    test = rows_to_test(target, given, rule, dependence.by, settings, account, folds)
    if grid or values.ndim > 2:
        if settings.scaling == "quantile":
            raise InputError(
                f"dataset.scaling applies to columns, and {path} holds images or sequences. "
                "Remove it."
            )
        inputs, features = _as_images(values, test, path, account), None
    else:
        screening = Screening(target, test, settings, account, _place, is_table=False)
        features = _as_columns(values, test, settings, screening)
        describe_inputs(features, settings.scaling, account)
        require_inputs(features, path, len(test))
        screening.finish(settings.numeric, given is not None)
        inputs = as_inputs(features, ~test), as_inputs(features, test)
    data = assemble(inputs, target, test, f"{path}: the target")
    pool = pool_of(features, test, rule, folds) if given is None else None
    if file_rows is None:
        sizes = [len(test)] if given is None else np.bincount(given).tolist()
        file_rows = np.concatenate(list(map(np.arange, sizes)))
    return LoadedData(
        data,
        rule.among(~test),
        account,
        grid,
        pool,
        rule.among(test),
        file_rows[np.argsort(test, kind="stable")],
        sketch_of(marks_of_arrays(target.marks(), values)),
    )


def grid_of(shape: Sequence[int], settings: OwnData) -> Grid | None:
    """How an example is arranged. A single axis is a sequence only if the study says so."""
    if settings.axes and len(settings.axes) != len(shape):
        raise InputError(
            f"dataset.axes: an example of {settings.path} has shape {tuple(shape)}. "
            "Name each of its axes, and no other."
        )
    if settings.axes:
        return named_grid(shape, settings.axes)
    return named_grid(shape, ("length",)) if len(settings.shape) == 1 else image_grid(shape)


def _place(row: int) -> str:
    return f"example {row + 1:,} of those that have a target, with any test examples last"


def _as_columns(
    values: NDArray[Any], test: Mask, settings: OwnData, screening: Screening
) -> list[Feature]:
    columns = (
        column
        for start in range(0, values.shape[1], _COLUMNS_AT_ONCE)
        for column in np.ascontiguousarray(
            values[:, start : start + _COLUMNS_AT_ONCE].T, np.float64
        )
    )
    features = []
    for number, own in enumerate(columns, start=1):
        column = Column(f"column_{number}", own, np.isnan(own), partial(own.astype, object))
        features.append(number_feature(column.name, own, ~test, settings))
        screening.add(column, features[-1])
    return features


def _as_images(values: NDArray[Any], test: Mask, path: Path, account: Account) -> Inputs:
    flat = values.reshape(len(values), -1)

    def batches(rows: Mask) -> list[NDArray[np.intp]]:
        count = math.ceil(rows.sum() * flat.shape[1] / _VALUES_AT_ONCE)
        return np.array_split(np.flatnonzero(rows), count)

    def mean_of(power: int, centre: float) -> float:
        sums = (((flat[batch] - np.float64(centre)) ** power).sum() for batch in batches(~test))
        return math.fsum(sums) / (int((~test).sum()) * int(flat.shape[1]))

    def scaled(rows: Mask) -> NDArray[np.float32]:
        inputs, start = np.empty((rows.sum(), flat.shape[1]), np.float32), 0
        for batch in batches(rows):
            inputs[start : start + len(batch)] = (flat[batch] - np.float64(mean)) / sd
            start += len(batch)
        return inputs

    mean = mean_of(1, 0)
    if not (sd := math.sqrt(mean_of(2, mean))):
        raise InputError(f"every training value in {path} is the same. Check the data.")
    account.inputs = (
        f"An example of shape {' × '.join(map(str, values.shape[1:]))} is flattened, and "
        f"standardised with the training part's mean {mean:.6g} and standard deviation {sd:.6g}."
    )
    return scaled(~test), scaled(test)
