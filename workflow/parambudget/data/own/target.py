"""What is to be predicted: classes or a number."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account, spelled_alike
from parambudget.data.source import MAX_CLASSES
from parambudget.system.errors import InputError

_MOST_NUMBERED_CLASSES = 20
_EITHER = "Set `task: classification` or `task: regression` under `dataset`."


@dataclass(frozen=True)
class Target:
    values: NDArray[Any]  # int64 positions in `classes`, or float64 in the target's own units
    classes: tuple[int | float | str, ...] = ()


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
        account.cautions.append(f"The classes {alike}.")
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
