"""How often the exchange rate is right, on simulated curves: `make bench-exchange`.

Each case has 1,000 studies, with four budgets and ten seeds or ten splits. A study is covered if no
end of its interval excludes the true factor. The simulated splits have just the variance that their
correction assumes, so this does not test the correction itself.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from tabulate import tabulate

from parambudget.analysis.exchange import NO_CLEAR_FALL, Curve, Exchange, Point, exchange
from parambudget.analysis.groups import Group, Splits
from parambudget.analysis.statistics import Sample

BUDGETS = 1000 * 4.0 ** np.arange(4)
_OVERLAP = 0.25  # a fifth is tested

# The error of a at a budget. b has the same with so many times the parameters.
SHAPES: dict[str, Callable[[Sample], Sample]] = {
    "straight": lambda n: 0.5 - 0.03 * np.log(n),
    "power law": lambda n: 0.05 + 0.2 * (n / 1000) ** -0.5,
    "sudden drop": lambda n: 0.05 + 0.4 / (1 + (n / 3000) ** 3),
    "early drop": lambda n: 0.05 + 0.4 / (1 + (n / 1000) ** 3) + 0.2 * n**-0.2,
    "flat": lambda n: 0.2 + 0 * n,
}
FACTORS = (1, 1.6, 2.5, 6, 12, 40)  # the last lies beyond the budgets
NOISES = (0.002, 0.02)


@dataclass(frozen=True)
class Rates:
    covered: float  # no end of the interval excludes the truth
    with_factor: float
    called_flat: float


def simulated(
    shape: str, factor: float, noise: float, over: str, random: np.random.Generator
) -> Exchange:
    """One study's rate at a's second budget, from ten seeds or ten splits."""

    def curve(name: str, errors: Sample) -> Curve:
        values = errors[:, None] + random.normal(0, noise, (len(BUDGETS), 10))
        if over == "splits":
            # Besides each split's luck, the luck of the sample, which splits cannot average out.
            values += hardness + random.normal(0, noise * math.sqrt(_OVERLAP), (len(BUDGETS), 1))
        splits = Splits(_OVERLAP) if over == "splits" else None
        groups = (Group(name, f"{name} {n}", own, splits=splits) for n, own in enumerate(values))
        return Curve([Point(n, 2 * n, group) for n, group in zip(BUDGETS, groups, strict=True)])

    hardness, errors = random.normal(0, 0.03, 10), SHAPES[shape]
    return exchange(curve("a", errors(BUDGETS)), 1, curve("b", errors(BUDGETS / factor)))


def rates(shape: str, factor: float, noise: float, over: str, studies: int) -> Rates:
    random = np.random.default_rng(0)
    rows = [simulated(shape, factor, noise, over, random) for _ in range(studies)]
    # Between equal flat curves any size matches, so any bound is wrong.
    lowest, highest = (0, math.inf) if shape == "flat" else (factor, factor)
    shares = np.mean(
        [
            [
                not (r.low > lowest + 1e-3 or r.high < highest - 1e-3),
                r.factor > 0,
                r.note == NO_CLEAR_FALL,
            ]
            for r in rows
        ],
        axis=0,
    )
    return Rates(*shares)


def main() -> None:
    rows = []
    for shape in SHAPES:
        for over in ("seeds", "splits"):
            factors = FACTORS[: 1 if shape == "flat" else None]
            cases = [rates(shape, f, noise, over, 1000) for f in factors for noise in NOISES]
            columns = 100 * np.array([list(vars(case).values()) for case in cases]).T
            rows.append([shape, over, *(f"{c.min():.1f} to {c.max():.1f}" for c in columns)])
    print(tabulate(rows, ["curves", "over", "coverage", "with a factor", "called flat"], "pipe"))


if __name__ == "__main__":
    main()
