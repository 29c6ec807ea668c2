"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Iterable

from parambudget.analysis.metrics import Metric

MISSING = "–"


def percent(fraction: float, sign: str = "") -> str:
    return MISSING if math.isnan(fraction) else f"{100 * fraction:{sign}.2f}".replace("-", "−")


def mean_and_sd(mean: float, sd: float) -> str:
    return percent(mean) if math.isnan(sd) else f"{percent(mean)} ± {percent(sd)}"


def number(value: float) -> str:
    return f"{value:,.15g}"


def as_percent(fraction: float) -> str:
    """A setting, with as many digits as it has."""
    return f"{100 * fraction:.10g}%"


def scale(metric: Metric) -> int:
    return 100 if metric.is_share else 1


def unit(metric: Metric) -> str:
    return "points" if metric.is_share else "steps"


def amount(metric: Metric, value: float, sign: str = "") -> str:
    """In the metric's unit."""
    if metric.is_share or math.isnan(value):
        return percent(value, sign)
    return f"{value:{sign},.0f}".replace("-", "−")


def margin_words(metric: Metric, margin: float) -> str:
    size = f"{scale(metric) * margin:,.10g}"
    return f"{size} {unit(metric).removesuffix('s' * (size == '1'))}"


def p_value(p: float) -> str:
    return MISSING if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], most: int = 6, last: str = "and") -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
