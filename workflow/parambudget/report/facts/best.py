"""Which depths of a sweep, and which architectures, may be the best."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import pandas as pd

from parambudget.analysis.best import Sweeps
from parambudget.study.conditions import conditions
from parambudget.study.model import Study


@dataclass(frozen=True)
class Best:
    """What one condition's rows of best.csv or overall_best.csv show."""

    depths: dict[str, tuple[int, ...]]  # for each sweep, those that may be the best
    ruled_out: dict[str, tuple[int, ...]]
    candidates: tuple[str, ...]  # of all architectures
    leader: str | None  # with the best mean
    most_behind: float | None  # that the leader may be
    left_out: tuple[str, ...]
    datasets: int | None  # those that count, and on which all have a score

    @classmethod
    def of(cls, rows: pd.DataFrame, sweeps: Sweeps) -> Self:
        rows = rows.set_index("architecture")
        judged = rows.dropna(subset="may_be_best")

        def depths(may_be_best: bool) -> dict[str, tuple[int, ...]]:
            names = judged.index[judged["may_be_best_depth"].eq(may_be_best).fillna(False)]
            return {
                sweep: tuple(depth for name, depth in own.items() if name in names)
                for sweep, own in sweeps.items()
            }

        leader = str(judged["behind"].idxmin()) if judged["behind"].count() else None
        most = float(judged["high"][leader]) if leader else math.nan
        return cls(
            depths(True),
            depths(False),
            candidates=tuple(judged.index[judged["may_be_best"].astype(bool)]),
            leader=leader,
            most_behind=None if math.isnan(most) else most,
            left_out=tuple(rows.index.difference(judged.index, sort=False)),
            datasets=int(rows["datasets"].iloc[0]) if "datasets" in rows else None,
        )


def moves(sweep: str, found: Mapping[str, Best], study: Study) -> dict[str, bool]:
    """For each varied setting, whether changing it alone somewhere rules out all that remained."""
    moved = {setting: False for setting, values in study.vary.varied().items() if values[1:]}
    judged = [each for each in conditions(study) if each.name in found]
    for a, b in combinations(judged, 2):
        changed = [setting for setting in moved if a.settings[setting] != b.settings[setting]]
        first, second = found[a.name], found[b.name]
        if (
            len(changed) == 1
            and _loses_all(first, second, sweep)
            and _loses_all(second, first, sweep)
        ):
            moved[changed[0]] = True
    return moved


def _loses_all(one: Best, other: Best, sweep: str) -> bool:
    return bool(one.depths[sweep]) and {*one.depths[sweep]} <= {*other.ruled_out[sweep]}
