"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd

from parambudget.data.account import quoted
from parambudget.learners.families import family_named
from parambudget.planning.arms import Arm
from parambudget.records.specs import MLP, Argument, spell, spelled
from parambudget.tasks.metrics import Metric

MISSING = "–"

Value = TypeVar("Value")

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
    """The unit of a value, as against that of a difference. A gap is a difference itself."""
    return "%" if metric.is_share and metric.measure else metric.unit


def with_unit(metric: Metric, value: float) -> str:
    unit = level_unit(metric)
    return f"{amount(metric, value)}%" if unit == "%" else f"{amount(metric, value)} {unit}"


def margin_words(metric: Metric, margin: float) -> str:
    size = f"{scale(metric) * margin:,.10g}"
    return f"1 {metric.unit.removesuffix('s')}" if size == "1" else f"{size} {metric.unit}"


def measure_words(metric: Metric) -> str:
    """Its name on any part of the data, such as "accuracy"."""
    return metric.words.removeprefix("test ")


def column_header(words: str, metric: Metric) -> str:
    """Of a column of that metric's values. Only a share needs a unit."""
    return f"{words} ({level_unit(metric)})" if metric.is_share else words


def with_its_unit(words: str, metric: Metric) -> str:
    return words if f"{metric.unit} per" in words else f"{words} ({level_unit(metric)})"


def axis_label(metric: Metric) -> str:
    return with_its_unit(capitalised(metric.words), metric)


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def continued(sentence: str) -> str:
    """One of our own sentences as it stands after a comma or a colon."""
    return sentence[:1].lower() + sentence[1:]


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


def with_noun(amounts: str, noun: str) -> str:
    """For amounts that are spelled already, such as "1" or "10 to 20"."""
    return f"1 {noun}" if amounts == "1" else f"{amounts} {noun}s"


def is_or_are(count: int) -> str:
    return "is" if count == 1 else "are"


def spanned(values: Iterable[float]) -> str:
    """Spell the values of a setting or, if they are many, their range."""
    different = sorted(set(values))
    if len(different) > 2:
        return f"{number(different[0])} to {number(different[-1])}"
    return spelled_values(different)


def count_range(counts: Collection[int]) -> str:
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))


def listed(items: Iterable[object], most: int = 6, last: str = "and") -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def all_listed(items: Iterable[object], last: str = "and") -> str:
    items = list(items)
    return listed(items, len(items), last)


def distinct(values: Iterable[Value]) -> tuple[Value, ...]:
    """In their order. Unlike Jinja's `unique`, it tells capitals from small letters."""
    return tuple(dict.fromkeys(values))


def with_remark(text: str, remark: str) -> str:
    return f"{text} ({remark})" if remark else text


def with_diverged(name: str, diverged: int) -> str:
    return f"{name} ({diverged} diverged)" if diverged else name


def named_among(conditions: Sequence[str], among: Iterable[str]) -> str:
    """Name some conditions by the settings that only they share, or else one by one."""
    first, *others = (each.split(", ") for each in conditions)
    shared = [setting for setting in first if all(setting in own for own in others)]
    if sum({*shared} <= {*each.split(", ")} for each in among) == len(conditions):
        return " and ".join(shared)
    return all_listed([f"({each})" if first[1:] else each for each in conditions], "or")


def arm_name(arm: Arm) -> str:
    return with_remark(arm.architecture, arm.condition)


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
    if name in ("epochs", "steps"):
        return f"number of {name}"
    return f"argument {name.partition('.')[2]}" if "." in name else name.replace("_", " ")


def spelled_values(values: Iterable[Argument], last: str = "or") -> str:
    """List the different values of a setting."""

    def words(value: Argument) -> str:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return number(value)
        return _PROPER_NAMES.get(spell(value), spell(value))

    return all_listed(distinct(map(words, values)), last)


def interval_words(metric: Metric, low: float, high: float) -> str:
    if math.isnan(low):
        return MISSING
    return f"{amount(metric, low, '+')} to {amount(metric, high, '+')}"


def times(factor: float) -> str:
    """Spell an exchange rate."""
    return f"{factor:,.0f}" if factor >= 10 else f"{factor:.2g}" if factor < 1 else f"{factor:.1f}"


def at_least_times(factor: float) -> str:
    return _rounded_outwards(factor, math.floor)


def at_most(bound: float) -> str:
    """Round a bound up to two digits, so that it never claims more than the table does."""
    if not bound > 0:
        return "0"
    step = 10.0 ** (math.floor(math.log10(bound)) - 1)
    return rough(math.ceil(round(bound / step, 6)) * step)


def factor_interval(low: float, high: float) -> str:
    """The ends are rounded outwards, so that a bound never claims more than the table does."""
    ends = [_rounded_outwards(low, math.floor), _rounded_outwards(high, math.ceil)]
    if math.isnan(low):
        return MISSING if math.isnan(high) else f"less than {ends[1]}"
    return f"more than {ends[0]}" if math.isnan(high) else " to ".join(ends)


def _rounded_outwards(factor: float, outwards: Callable[[float], int]) -> str:
    if math.isnan(factor):
        return MISSING
    step = min(1, 10.0 ** (math.floor(math.log10(factor)) - 1))
    return times(outwards(round(factor / step, 6)) * step)


# In a template, these are filters: `{{ runs | counted("run") }}`.
FILTERS: dict[str, Callable[..., object]] = {"formatted": format} | {
    function.__name__: function
    for function in (
        *(number, percent, as_percent, significant, rough, ratio_words, p_value),
        *(times, at_least_times, at_most, counted, with_noun, is_or_are, count_range, spanned),
        *(listed, all_listed, distinct, quoted, capitalised, continued, named_among),
        *(measure_words, setting_words, arm_name, spell, spelled, spelled_values),
    )
}
# And these are called: `{{ amount(metric, mean) }}`.
FUNCTIONS: dict[str, Callable[..., object]] = {
    function.__name__: function for function in (amount, with_unit, factor_interval, scale)
}
