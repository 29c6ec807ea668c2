"""The paper's stated figures: does each lie where three-seed studies fall?"""

from collections.abc import Sequence

import numpy as np

from parambudget.analysis.statistics import ALPHA, varies
from parambudget.claims.claim import Verdict
from parambudget.claims.paper import stated
from parambudget.claims.paper.prediction import (
    highest,
    lowest,
    prediction_interval,
    spread,
    spread_from_noise,
    value_of,
)
from parambudget.claims.paper.rules import TRAINING_ACCURACY, Accuracies, Finding, Rule, Samples

# With fewer, an interval is wide because we know little, and a figure inside it confirms nothing.
SEEDS_TO_CONFIRM = 10

Interval = tuple[float, float]


def _range(samples: Samples, ends: Interval, unit: str, digits: int) -> Finding:
    runs = np.array(list(samples.values()))
    means = runs.mean(axis=1)
    measured = f"from {means.min():.{digits}f}{unit} to {means.max():.{digits}f}{unit or ' points'}"
    if not all(map(varies, runs)):
        return Finding(measured, "inconclusive")
    # Bonferroni's, so that the two intervals hold together.
    low, high = (prediction_interval(end, runs, 1 - ALPHA / 2) for end in (lowest, highest))
    # Few seeds can give ends that no study could have.
    low, high = (low[0], min(low[1], high[1], 100)), (max(low[0], high[0]), min(high[1], 100))
    predicted = f"lowest mean {_beside(low, ends[0])}; highest {_beside(high, ends[1])}"
    return Finding(measured, _verdict([low, high], ends, runs.shape[1]), predicted)


def _accuracy_spread(ours: Accuracies) -> Finding:
    runs = np.array(list(ours.test.values()))
    measured = f"{value_of(spread, runs.mean(axis=1)):.2f} points"
    if not all(map(varies, runs)):
        return Finding(measured, "inconclusive")
    low, high = prediction_interval(spread, runs, 1 - ALPHA)
    interval = max(0, low), high
    predicted = (
        f"{_beside(interval, stated.ACCURACY_SPREAD)}; "
        f"equally good networks would show about {spread_from_noise(runs):.2f}"
    )
    return Finding(measured, _verdict([interval], [stated.ACCURACY_SPREAD], ours.seeds), predicted)


def _beside(interval: Interval, figure: float) -> str:
    low, high = interval
    return f"{low:.2f} to {high:.2f} ({figure} is {'in' if low <= figure <= high else 'out'}side)"


def _verdict(intervals: Sequence[Interval], figures: Sequence[float], seeds: int) -> Verdict:
    if not all(low <= x <= high for (low, high), x in zip(intervals, figures, strict=True)):
        return "not reproduced"
    return "reproduced" if seeds >= SEEDS_TO_CONFIRM else "inconclusive"


_CONFIRMING = f"Confirming that takes {SEEDS_TO_CONFIRM} seeds."
_ENDS = (
    "Both ends lie in the prediction intervals (95% together) for a three-seed study's lowest and "
    f"highest mean. {_CONFIRMING}"
)

ACCURACY_RANGE = Rule(
    "accuracy_range",
    "Mean test accuracies lie from {}% to {}%.".format(*stated.ACCURACY_RANGE),
    _ENDS,
    lambda ours: _range(ours.test, stated.ACCURACY_RANGE, "%", digits=2),
)
ACCURACY_SPREAD = Rule(
    "accuracy_spread",
    f"Best minus worst is about {stated.ACCURACY_SPREAD} points.",
    f"It lies in the 95% prediction interval for a three-seed study's spread. {_CONFIRMING}",
    _accuracy_spread,
)
GAP_RANGE = Rule(
    "gap_range",
    "Gaps lie from {} to {} points.".format(*stated.GAP_RANGE),
    _ENDS,
    lambda ours: _range(ours.gap, stated.GAP_RANGE, "", digits=3),
    TRAINING_ACCURACY,
)
