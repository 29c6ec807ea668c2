"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from parambudget.networks.families import family_named
from parambudget.records.specs import MLP, Argument, spell
from parambudget.tasks import CLASSIFICATION
from parambudget.tasks.metrics import Metric

MISSING = "–"

_PROPER_NAMES = {"adam": "Adam", "adamw": "AdamW", "sgd": "SGD", "relu": "ReLU", "gelu": "GELU"}


def percent(fraction: float, sign: str = "") -> str:
    return MISSING if math.isnan(fraction) else _formatted(100 * fraction, sign, ".2f")


def significant(value: float, sign: str = "", like: float | None = None) -> str:
    """Round to four digits, or to as many places as four digits of `like` take."""
    if math.isnan(value):
        return MISSING
    size = abs(value if like is None else like) or abs(value) or 1
    places = max(0, 3 - math.floor(math.log10(size)))
    form = f",.{places}f" if 1e-5 <= size < 1e12 else ".3e"
    return _formatted(value, sign, form)


def in_places(value: float, places: int) -> str:
    return _formatted(value, "", f",.{places}f")


def ratio_words(value: float) -> str:
    return MISSING if math.isnan(value) else f"{value:.3f}" if 0.01 < value < 10 else f"{value:.3g}"


def _formatted(value: float, sign: str, form: str) -> str:
    """What rounds to zero keeps its sign only if signs are asked for, as at an interval's end."""
    return f"{value:{sign or 'z'}{form}}".replace("-", "−")


def mean_and_sd(metric: Metric, mean: float, sd: float, like: float) -> str:
    """Spell mean ± SD. `like` sets the places of an amount in the target's units."""
    words = [percent(v) if metric.is_share else significant(v, like=like) for v in (mean, sd)]
    return words[0] if math.isnan(sd) else " ± ".join(words)


def rough(value: float) -> str:
    """Round to three digits, for amounts that span many orders of magnitude."""
    if math.isnan(value):
        return MISSING
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
    return text.replace("-", "−")


def rough_spread(values: "pd.Series[float]") -> str:
    """Mean ± SD, to the same place."""
    mean, sd = values.astype(float).mean(), values.astype(float).std()
    if math.isnan(sd):
        return rough(mean)
    if not 1e-3 <= (size := max(abs(mean), sd)) < 1e6:
        return f"{rough(mean)} ± {rough(sd)}"
    places = max(0, 2 - math.floor(math.log10(size)))
    return " ± ".join(in_places(value, places) for value in (mean, sd))


def number(value: float) -> str:
    return f"{value:,.15g}"


def as_percent(fraction: float) -> str:
    """A setting, with as many digits as it has."""
    return f"{100 * fraction:.10g}%"


def scale(metric: Metric) -> int:
    return 100 if metric.is_share else 1


def level_unit(metric: Metric) -> str:
    """The unit of a value, as against that of a difference."""
    return "%" if metric.is_share and metric != CLASSIFICATION.gap else metric.unit


def with_unit(metric: Metric, value: float) -> str:
    return f"{amount(metric, value)}{' ' * (level_unit(metric) != '%')}{level_unit(metric)}"


def axis_label(metric: Metric) -> str:
    return f"{capitalised(metric.words)} ({level_unit(metric)})"


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def amount(metric: Metric, value: float, sign: str = "") -> str:
    """Spell a value in the metric's unit."""
    if metric.is_share or math.isnan(value):
        return percent(value, sign)
    if metric.is_steps:
        return _formatted(value, sign, ",.0f")
    return significant(value, sign)


def p_value(p: float) -> str:
    return MISSING if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def count_range(counts: Collection[int]) -> str:
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))


def listed(items: Iterable[object], most: int = 6, last: str = "and") -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def spelled_network(row: Mapping[str, Any]) -> str:
    """Spell a row's `widths`, with its `family` unless that is the MLP."""
    widths = spelled_widths(row["widths"])
    family = row["family"]
    return widths if family == MLP.family else f"{widths} ({family_named(family).title})"


def spelled_widths(widths: str) -> str:
    """Join widths so that a line may break after every sixth only."""
    values = widths.split()
    return ", ".join(
        ",\N{NO-BREAK SPACE}".join(values[i : i + 6]) for i in range(0, len(values), 6)
    )


def setting_words(name: str) -> str:
    if name == "epochs":
        return "number of epochs"
    return f"argument {name.partition('.')[2]}" if "." in name else name.replace("_", " ")


def spelled_values(values: Iterable[Argument], last: str = "or") -> str:
    """List the different values of a setting."""

    def words(value: Argument) -> str:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return number(value)
        return _PROPER_NAMES.get(spell(value), spell(value))

    different = dict.fromkeys(map(words, values))
    return listed(different, most=len(different), last=last)


def interval_words(metric: Metric, low: float, high: float) -> str:
    if math.isnan(low):
        return MISSING
    return f"{amount(metric, low, '+')} to {amount(metric, high, '+')}"
