"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Iterable

MISSING = "–"


def percent(fraction: float, sign: str = "") -> str:
    return MISSING if math.isnan(fraction) else f"{100 * fraction:{sign}.2f}".replace("-", "−")


def mean_and_sd(mean: float, sd: float) -> str:
    return percent(mean) if math.isnan(sd) else f"{percent(mean)} ± {percent(sd)}"


def number(value: float) -> str:
    return f"{value:,.15g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], most: int = 6) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
