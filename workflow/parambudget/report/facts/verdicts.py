"""The verdicts on the pairs of architectures: on one dataset, and over several."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from parambudget.analysis.overall import WITHOUT_A_RATIO, DatasetResults
from parambudget.study.model import ALPHA, fewest_datasets


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Winner:
    name: str
    losers: tuple[tuple[str, int], ...]  # each with the number of conditions under which it loses

    @property
    def wins(self) -> int:
        return sum(count for _, count in self.losers)


def wins_among(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs[pairs["verdict"].isin(("better", "worse"))]


def winners_of(pairs: pd.DataFrame) -> tuple[Winner, ...]:
    """Who beats whom, with the most frequent winner first."""
    losers: dict[str, Counter[str]] = defaultdict(Counter)
    for a, b, verdict in wins_among(pairs)[["a", "b", "verdict"]].to_numpy():
        winner, loser = (a, b) if verdict == "better" else (b, a)
        losers[winner][loser] += 1
    winners = (Winner(name, tuple(own.most_common())) for name, own in losers.items())
    return tuple(sorted(winners, key=lambda winner: -winner.wins))


def _reference_of(pairs: pd.DataFrame) -> str | None:
    """The architecture that all others were tested against, if they were not against each other."""
    return pairs["b"].iloc[0] if pairs["b"].nunique() == 1 < pairs["a"].nunique() else None


def widest_difference(rows: pd.DataFrame) -> float:
    """The largest difference that any of these intervals allows."""
    return float(max(rows["high"].max(), -rows["low"].min()))


@dataclass(frozen=True)
class Room:
    """The differences that the intervals of some pairs leave possible: a − b, if there is one."""

    pair: tuple[str, str] | None
    reference: str | None
    low: float
    high: float
    relative_low: float  # As shares of an error. NaN if the metric has none.
    relative_high: float

    @classmethod
    def of(cls, pairs: pd.DataFrame) -> Self | None:
        """Runs that were cut off put no limit on a difference."""
        if pairs.empty or pairs["p_equivalence"].isna().any():
            return None
        return cls(
            (pairs["a"].iloc[0], pairs["b"].iloc[0]) if len(pairs) == 1 else None,
            _reference_of(pairs),
            pairs["low"].min(),
            pairs["high"].max(),
            pairs["relative_low"].min(skipna=False),
            pairs["relative_high"].max(skipna=False),
        )


@dataclass(frozen=True)
class Verdicts:
    """What some rows of comparisons.csv show, for one metric on one dataset."""

    tested: int
    untested: int
    reasons: tuple[str, ...]  # why pairs have no test
    winners: tuple[Winner, ...]
    wins: int
    lead: Estimate | None  # of the winner, if there is just one win
    # How many of the wins are shown, or only estimated, to lie inside the margin.
    surely_small: int
    probably_small: int
    # How many of them vanish in the noise of the test set, or have no interval that includes it.
    fragile: int
    without_test_noise: int
    equivalent: tuple[tuple[str, str], ...]
    inconclusive: int
    room: Room | None
    room_of_inconclusive: Room | None
    over: str  # what the verdicts allow for

    @classmethod
    def of(cls, pairs: pd.DataFrame) -> Self:
        tested, untested = pairs[pairs["p_adjusted"].notna()], pairs[pairs["p_adjusted"].isna()]
        wins, unsettled = wins_among(tested), tested[tested["verdict"] == "inconclusive"]
        equivalent = tested[tested["verdict"] == "equivalent"]
        looks_small = wins["difference"].abs() < wins["margin"]
        return cls(
            tested=len(tested),
            untested=len(untested),
            reasons=tuple(untested["note"].unique()),
            winners=winners_of(tested),
            wins=len(wins),
            lead=_lead(wins),
            surely_small=int((wins["p_equivalence"] < ALPHA).sum()),
            probably_small=int(((wins["p_equivalence"] >= ALPHA) & looks_small).sum()),
            fragile=int(((wins["joint_low"] <= 0) & (wins["joint_high"] >= 0)).sum()),
            without_test_noise=int(wins["joint_low"].isna().sum()),
            equivalent=tuple(zip(equivalent["a"], equivalent["b"], strict=True)),
            inconclusive=len(unsettled),
            room=Room.of(tested),
            room_of_inconclusive=Room.of(unsettled),
            over=next(iter(tested["over"]), ""),
        )

    @property
    def are_all_equivalent(self) -> bool:
        return len(self.equivalent) == self.tested + self.untested


def _lead(wins: pd.DataFrame) -> Estimate | None:
    if len(wins) != 1 or wins["p_equivalence"].isna().any():
        return None
    difference, low, high = wins[["difference", "low", "high"]].iloc[0]
    return Estimate(-difference, -high, -low) if difference < 0 else Estimate(difference, low, high)


@dataclass(frozen=True)
class WinOverDatasets:
    winner: str
    loser: str
    datasets: int  # that both have
    error_ratio: Estimate | None  # the sign test gives none

    @classmethod
    def of(cls, row: dict[Any, Any]) -> Self:
        winner, loser, ratio = (
            row["a"],
            row["b"],
            Estimate(row["error_ratio"], row["low"], row["high"]),
        )
        if row["verdict"] == "worse":
            winner, loser = loser, winner
            ratio = Estimate(1 / ratio.value, 1 / ratio.high, 1 / ratio.low)
        return cls(winner, loser, row["datasets"], None if math.isnan(ratio.value) else ratio)


@dataclass(frozen=True)
class OverDatasets:
    """What one condition's rows of overall.csv show."""

    datasets: int  # that count
    trivial: tuple[str, ...]  # those that do not
    pairs: int
    reference: str | None
    most_compared: int  # the datasets on which a pair could be compared
    fewest_compared: int
    needed: int  # the fewest datasets that allow a verdict
    is_tested: bool
    wins: tuple[WinOverDatasets, ...]
    small_wins: int  # shown to lie inside the margin
    equivalent: tuple[tuple[str, str], ...]
    margin: float
    inconclusive: int
    # The largest ratio of errors that those leave possible, and that all pairs do.
    room_of_inconclusive: float
    room: float | None  # None if some pair has too few datasets for that.
    lone_pair: tuple[str, str, Estimate] | None  # a's error ÷ b's
    has_win_across_one: bool  # a verdict whose interval includes a ratio of 1
    wins_on_single_datasets: int
    why_not_compared: str = WITHOUT_A_RATIO

    @classmethod
    def of(cls, overall: pd.DataFrame, datasets: Mapping[str, DatasetResults]) -> Self:
        decided, has_bounds = wins_among(overall), overall["p_equivalence"].notna()
        rest = overall[(overall["verdict"] == "inconclusive") & has_bounds]
        equivalent = overall[overall["verdict"] == "equivalent"]
        trivial = tuple(name for name, each in datasets.items() if each.is_trivial)
        a, b, *ratio = overall[["a", "b", "error_ratio", "low", "high"]].iloc[0]
        return cls(
            datasets=len(datasets) - len(trivial),
            trivial=trivial,
            pairs=len(overall),
            reference=_reference_of(overall),
            most_compared=int(overall["datasets"].max()),
            fewest_compared=int(overall["datasets"].min()),
            needed=fewest_datasets(len(overall)),
            is_tested=bool(overall["p"].count()),
            wins=tuple(map(WinOverDatasets.of, decided.to_dict("records"))),
            inconclusive=len(rest),
            room_of_inconclusive=_largest_ratio(rest),
            room=_largest_ratio(overall) if has_bounds.all() else None,
            lone_pair=(a, b, Estimate(*ratio)) if len(overall) == 1 else None,
            small_wins=int((decided["p_equivalence"] < ALPHA).sum()),
            equivalent=tuple(zip(equivalent["a"], equivalent["b"], strict=True)),
            margin=float(overall["margin"].max()),
            has_win_across_one=bool(((decided["low"] < 1) & (decided["high"] > 1)).any()),
            wins_on_single_datasets=int((overall["wins"] + overall["losses"]).sum()),
        )

    @property
    def has_enough_datasets(self) -> bool:
        return self.most_compared >= self.needed

    @property
    def are_all_equivalent(self) -> bool:
        return len(self.equivalent) == self.pairs

    @property
    def says_something(self) -> bool:
        return self.has_enough_datasets or self.room is not None


def _largest_ratio(overall: pd.DataFrame) -> float:
    return float(np.max([overall["high"], 1 / overall["low"]], initial=1))
