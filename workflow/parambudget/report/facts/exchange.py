"""What the exchange rates of a study that varies its budget show."""

import math
from dataclasses import dataclass
from typing import Self

import pandas as pd

from parambudget.analysis.exchange import FLAT, NO_CLEAR_FALL

_CLEARLY_MORE = 1.1  # real counts miss their budgets by a few percent


@dataclass(frozen=True)
class Rate:
    """How many times a's parameters b needs. What the budgets tried do not reach is NaN."""

    a: str
    b: str
    condition: str
    factor: float
    low: float
    high: float

    @property
    def is_reached(self) -> bool:
        return not math.isnan(self.factor)


def clearest(rates: pd.DataFrame) -> pd.DataFrame:
    """The rows in which b clearly needs more parameters than a, with the highest bound first."""
    return rates[rates["low"] > _CLEARLY_MORE].sort_values("low", ascending=False, kind="stable")


@dataclass(frozen=True)
class Exchange:
    rates: int
    clearest: Rate | None
    is_flat: bool  # size is shown not to matter
    never_falls: bool  # no curve of errors clearly falls
    obstacles: tuple[str, ...]  # the reasons, if no rate could even be looked for

    @classmethod
    def of(cls, rates: pd.DataFrame) -> Self:
        rows = clearest(rates)[["a", "b", "condition", "factor", "low", "high"]].to_numpy()
        notes, of_curves = set(rates["note"]), {FLAT, NO_CLEAR_FALL}
        has_none = rates[["factor", "low", "high"]].isna().all(axis=None)
        return cls(
            rates=len(rates),
            clearest=Rate(*rows[0]) if len(rows) else None,
            is_flat=notes == {FLAT},
            never_falls=notes <= of_curves,
            obstacles=tuple(rates["note"].unique()) if has_none and not notes & of_curves else (),
        )
