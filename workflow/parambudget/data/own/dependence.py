"""Which rows belong together, so that no part of the data tells the answers of another."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.data.own.copies import copies_among
from parambudget.data.own.series import is_plain_series
from parambudget.data.splitting import Mask, Numbers

_UNDO = " (`independent_rows: true` turns this off)."
_LARGEST_GROUP = 0.5  # of the rows


@dataclass(frozen=True)
class Dependence:
    """Either the rows' groups or their times, as the study names them or as they were found."""

    groups: Numbers | None = None
    times: Numbers | None = None
    by: str = ""  # what the groups or times are, in words
    actions: tuple[str, ...] = ()

    def beside_folds(self) -> "Dependence":
        """What still holds if the test parts are a benchmark's own folds."""
        if not self.actions:
            return self
        action = "That holds for the validation parts, since the test parts are the given folds."
        return replace(self, actions=(*self.actions[:-1], f"{self.actions[-1]} {action}"))

    def with_groups(self, groups: Numbers, by: str, why: str) -> "Dependence":
        """Keep these groups together too, unless that adds nothing or leaves little to split."""
        if self.groups is not None:
            groups = _joined(self.groups, groups)
            if groups.max() == self.groups.max():
                return self
        if np.bincount(groups).max() > _LARGEST_GROUP * len(groups):
            return self
        action = f"{why}, so {by} are kept in one part{_UNDO}"
        both = " and ".join(filter(None, [self.by, by]))
        return Dependence(groups, by=both, actions=(*self.actions, action))


def in_time(column: str, likeness: float) -> str:
    return (
        f"The target follows itself along “{column}” (correlation {likeness:.2f}), so the data is "
        f"split in time{_UNDO}"
    )


def in_order(rows: int, why: str, way: int = 1) -> Dependence:
    """Take the rows' order for their times. `way` is -1 if the latest row stands first."""
    action = f"{why}, so the rows are taken as a series and split in their order{_UNDO}"
    return Dependence(times=np.arange(rows)[::way].copy(), by="the rows' order", actions=(action,))


def with_series_or_copies(
    known: Dependence,
    target: NDArray[Any],
    inputs: NDArray[Any],
    measured: Iterable[tuple[str, NDArray[Any]]],
    given_test: Mask | None,
) -> Dependence:
    """Look for a series, and then for copied rows. `measured` has the numeric columns by name."""
    if known.groups is None and is_plain_series(target, measured):
        return in_order(len(target), "The target and most inputs barely change from row to row")
    if (copies := copies_among(inputs, target, given_test)) is None:
        return known
    repeats = len(copies) - copies.max() - 1
    why = f"{repeats:,} of the {len(copies):,} rows repeat an earlier one"
    return known.with_groups(copies, "the copies of each row", why)


def _joined(first: Numbers, second: Numbers) -> Numbers:
    """Number the rows so that two have one number if any chain of groups links them."""
    from scipy.sparse import coo_array  # late, since few tables get here
    from scipy.sparse.csgraph import connected_components

    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1][first], np.intp)
