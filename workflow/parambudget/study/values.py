"""The kinds of values that the sections of a study share."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from parambudget.records.specs import types_of

T = TypeVar("T")


def _distinct(values: tuple[T, ...]) -> tuple[T, ...]:
    counts = Counter((value, types_of(value)) for value in values)
    if repeated := [str(value) for (value, _), count in counts.items() if count > 1]:
        raise ValueError(f"repeats {', '.join(repeated)}; list each only once")
    return values


def _some(values: tuple[T, ...]) -> tuple[T, ...]:
    # Not min_length: pydantic also reports that one when an item is merely wrong.
    if not values:
        raise ValueError("is empty; list at least one")
    return values


def count_or_list(first: int, most: int) -> Callable[[object], object]:
    def expand(value: object) -> object:
        if isinstance(value, list | tuple):
            return value
        count = re.fullmatch(r"\+?([0-9]{1,9})(\.0*)?", str(value).strip())
        if not count or not 1 <= int(count[1]) <= most:
            example = f"[{first}, {first + 1}]"
            raise ValueError(f"write a count from 1 to {most:,}, or a list such as {example}")
        return range(first, first + int(count[1]))

    return expand


def _as_fraction(value: object) -> float:
    text = str(value).strip()
    try:
        return float(Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
    except (ArithmeticError, ValueError):
        return math.nan


def _none_to_all(value: object) -> float:
    if not 0 <= (share := _as_fraction(value)) <= 1:
        raise ValueError("write a fraction from 0 to 1, or a percentage with its sign, such as 50%")
    return abs(share)


def share(below: float, example: float) -> BeforeValidator:
    """A fraction or a percentage. The limit catches a percentage without its sign."""

    def read(value: object) -> float:
        if not 1e-6 <= (share := _as_fraction(value)) < below:
            raise ValueError(
                f"write a fraction from 0.000001 to below {below}, such as {example / 100}, "
                f"or a percentage with its sign, such as {example}%"
            )
        return share

    return BeforeValidator(read, Annotated[float, Field(gt=0, lt=below)])


def _whole(value: object) -> object:
    """Read a large number as people write it: 1e5, 100k or 100,000."""
    text = re.sub(r"(?<=\d)[, ](?=\d{3}\b)", "", str(value).strip().lower())
    with suppress(ValueError):
        number = float(text.replace("k", "e3").replace("m", "e6"))
        return int(number) if number.is_integer() else value
    return value


def _count_or_share(value: object) -> int | str:
    """A share stays text, such as "10%", so that it is never taken for a count."""
    count, share = _whole(value), _as_fraction(value)
    if isinstance(count, int) and count >= 2:
        return count
    if 0 < share < 1 or (share == 1 and "%" in str(value)):
        return f"{100 * share:.10g}%"
    raise ValueError("write a number of at least 2 examples, or a share with its sign, such as 10%")


def examples_in(subset: int | str, whole: int) -> int:
    """The size of a subset that is given as a count, or as a share of the whole."""
    return subset if isinstance(subset, int) else max(2, round(_as_fraction(subset) * whole))


def _label(name: str) -> str:
    if not name.strip() or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise ValueError("give it a name of visible characters, on one line")
    return name


def _one_or_list(value: object) -> object:
    return () if value is None else value if isinstance(value, list | tuple) else [value]


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
OneOrList = BeforeValidator(_one_or_list)
MayBeEmpty = BeforeValidator(lambda value: {} if value is None else value)
Distinct = AfterValidator(_distinct)
Some = AfterValidator(_some)
Count = Annotated[int, BeforeValidator(_whole)]
CountOrShare = Annotated[int | str, BeforeValidator(_count_or_share)]
Name = Annotated[str, Field(max_length=80), AfterValidator(_label)]
AnyShare = Annotated[float, BeforeValidator(_none_to_all, Annotated[float, Field(ge=0, le=1)])]
Values = Annotated[tuple[T, ...], OneOrList, Some, Distinct]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
