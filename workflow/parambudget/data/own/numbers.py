"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

_GROUPING = {".": "[,'’ \u00a0\u202f]", ",": "[.'’ \u00a0\u202f]"}
_WITH_A_UNIT = (
    r"^(?P<sign>[-+]?)(?P<currency>\p{Sc}?)[ \x{a0}]?(?P<number>[-+]?[.,]?\d(?:.*\d)?)"
    r"[ \x{a0}\x{202f}]?(?P<unit>(?:[\pL\p{Sc}%°][\pL/²³]{0,7})?)$"
)
# Fewer may be names, such as 1st, 2nd and 3rd.
_VALUES_WITH_ONE_UNIT = 5
_DIGITS = re.compile(r"[-+]?\d[\d.,]*")
# With 0 for the number: <0, 0k, 0 sq ft, USD 0, R$ 0.
_QUANTITY = re.compile(r"([<>≤≥~]=? ?|[A-Z]{3} |[A-Z]{0,2}[$€£¥] ?)?0([kKM%]| \D\S*( \D\S*)?)?")
_MOST_FORMS = 3


def without_units(texts: pa.Array) -> tuple[pa.Array, str]:
    """Take off the unit that the texts share, as in 5%, $5 or 5 kg, and return it with them."""
    texts = pc.replace_substring(texts, "−", "-")
    if not pc.any(pc.match_substring_regex(texts, r"[^-+\d.,eE]")).as_py():
        return texts, ""
    texts = pc.replace_substring_regex(texts, r"^\((.*\d.*)\)$", r"-\1")  # a loss, in accounts
    parts = pc.extract_regex(texts, _WITH_A_UNIT)
    sign, currency, number, unit = (pc.struct_field(parts, n) for n in range(4))
    units = pc.binary_join_element_wise(currency, unit, "")
    counts = Counter(filter(None, units.to_pylist()))
    usual, count = counts.most_common(1)[0] if counts else ("", 0)
    if not usual or (count < _VALUES_WITH_ONE_UNIT and usual.isalpha()):
        return texts, ""
    if not is_currency(usual) and _has_bare_numbers(pc.filter(number, pc.equal(units, ""))):
        return texts, ""
    bare = pc.binary_join_element_wise(sign, number, "")
    return pc.if_else(pc.equal(units, usual).fill_null(False), bare, texts), usual


def is_currency(unit: str) -> bool:
    """Whether a unit is a currency, whose sign, unlike % or kg, some cells may leave out."""
    return all(unicodedata.category(mark) == "Sc" for mark in unit)


def _has_bare_numbers(numbers: pa.Array) -> bool:
    """Whether any number without a unit is not zero, which is the same in every unit."""
    return bool(pc.any(pc.match_substring_regex(numbers, "[1-9]")).as_py())


def are_quantities(texts: Sequence[str]) -> bool:
    """Whether most are a number with a unit or a limit, in a few forms, and so no categories."""
    counts = Counter(texts)
    forms = {text: _DIGITS.sub("0", text, count=1) for text in counts}
    found = [text for text, form in forms.items() if _QUANTITY.fullmatch(form)]
    few_forms = len({forms[text] for text in found}) <= _MOST_FORMS
    return len(found) > 2 and few_forms and sum(map(counts.__getitem__, found)) > len(texts) / 2


def read_numbers(texts: pa.Array, decimal: str) -> Numbers:
    """NaN for what is no number with this decimal mark."""
    group = _GROUPING[decimal]
    # India groups in twos above the thousands.
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})"
    if decimal == ",":
        whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    pattern = rf"(?i)^[-+]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf|infinity)$"
    numbers = pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)
    plain = pc.replace_substring_regex(numbers, rf"{group}|^\+", "")
    floats = pc.replace_substring(plain, ",", ".").cast(pa.float64())
    return np.array(floats.to_numpy(zero_copy_only=False), np.float64)


def readings(texts: pa.Array) -> dict[str, Numbers]:
    """The numbers under each decimal mark that reads the most, or under "" if both agree."""
    point = read_numbers(texts, ".")
    if not pc.any(pc.match_substring_regex(texts, "[.,]")).as_py():
        return {"": point}
    both = {".": point, ",": read_numbers(texts, ",")}
    if np.array_equal(point, both[","], equal_nan=True):
        return {"": point}
    fewest = min(np.isnan(numbers).sum() for numbers in both.values())
    return {mark: numbers for mark, numbers in both.items() if np.isnan(numbers).sum() == fewest}
