"""What each cell of a column is: a number as people write them, missing, or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from parambudget.data.own.sheet import INVISIBLE_MARKS, Sheet, tidy
from parambudget.data.splitting import Mask
from parambudget.study.own_data import OwnData

Numbers = NDArray[np.float64]
Texts = NDArray[np.object_]

CODED_TEXT = pa.dictionary(pa.int32(), pa.string())  # which stores each different text once

# Under each decimal mark: the marks that group thousands.
_GROUPING = {".": "[,'’ \u00a0\u202f]", ",": "[.'’ \u00a0\u202f]"}
_IN_LAKHS = r"[1-9]\d?(,\d\d)+,\d{3}"  # India groups in twos above the thousands.
_WITH_A_UNIT = (
    r"^(?P<sign>[-+]?)(?P<currency>\p{Sc}?)[ \x{a0}]?(?P<number>[-+]?[.,]?\d(?:.*\d)?)"
    r"[ \x{a0}\x{202f}]?(?P<unit>(?:[\pL\p{Sc}%°][\pL/²³]{0,7})?)$"
)
# With fewer, the letters may be part of a name, as in 1st, 2nd and 3rd.
_VALUES_WITH_ONE_UNIT = 5
_DIGITS = re.compile(r"[-+]?\d[\d.,]*")
# The forms of a quantity, with 0 in place of its number: <0, 0k, 0 sq ft, USD 0, R$ 0.
_QUANTITY = re.compile(r"([<>≤≥~]=? ?|[A-Z]{3} |[A-Z]{0,2}[$€£¥] ?)?0([kKM%]| \D\S*( \D\S*)?)?")
_MOST_FORMS = 3

# These mean “missing” even in a column of labels. The rest of MISSING might name a class there.
SURELY_MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "?", "\\N")
MISSING = (
    *(spelling.lower() for spelling in SURELY_MISSING),
    *("none", "nil", "missing", "n.a.", "nat", "-nan", "-", "--", "–", "—", ".", "..", "#na"),
    *("#nv", "#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"),
)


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
    """Whether most texts are a number with a unit or a bound, such as 5k or <3, in a few forms."""
    counts = Counter(texts)
    forms = {text: _form_of(text) for text in counts}
    found = [text for text, form in forms.items() if _QUANTITY.fullmatch(form)]
    few_forms = len({forms[text] for text in found}) <= _MOST_FORMS
    return len(found) > 2 and few_forms and sum(counts[text] for text in found) > len(texts) / 2


def is_code(text: str) -> bool:
    """Whether a text mixes letters and digits, as C5363 does, and is no quantity such as 5k."""
    has_both = any(map(str.isalpha, text)) and any(map(str.isdigit, text))
    return has_both and not _QUANTITY.fullmatch(_form_of(text))


def _form_of(text: str) -> str:
    return _DIGITS.sub("0", text, count=1)


def has_fractions(numbers: Numbers) -> bool:
    return bool((numbers[np.isfinite(numbers)] % 1).any())


def read_numbers(texts: pa.Array, decimal: str) -> Numbers:
    """Read numbers that are written with this decimal mark. Any other text gives NaN."""
    group = _GROUPING[decimal]
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+"
    if decimal == ".":
        whole += f"|{_IN_LAKHS}"
    pattern = rf"(?i)^[-+]?((({whole})([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf|infinity)$"
    numbers = pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)
    plain = pc.replace_substring_regex(numbers, rf"{group}|^\+", "")
    floats = pc.replace_substring(plain, ",", ".").cast(pa.float64())
    return np.array(floats.to_numpy(zero_copy_only=False), np.float64)


def readings(texts: pa.Array) -> dict[str, Numbers]:
    """Read the texts with each decimal mark, and keep the reading that finds more numbers.

    Both are kept in a tie, under their marks. If they agree, there is one, under an empty mark.
    """
    point = read_numbers(texts, ".")
    if not pc.any(pc.match_substring_regex(texts, "[.,]")).as_py():
        return {"": point}
    both = {".": point, ",": read_numbers(texts, ",")}
    if np.array_equal(point, both[","], equal_nan=True):
        return {"": point}
    fewest = min(np.isnan(numbers).sum() for numbers in both.values())
    return {mark: numbers for mark, numbers in both.items() if np.isnan(numbers).sum() == fewest}


def listed_numbers(spellings: Sequence[str], settings: OwnData) -> Numbers:
    """Read one of a study's lists, such as `missing`, as numbers."""
    return read_numbers(pa.array(spellings, pa.string()), settings.decimal or ".")


@dataclass(frozen=True)
class Column:
    name: str
    numbers: Numbers  # NaN where a cell is missing or text
    missing: Mask
    texts: Callable[[], Texts]
    unit: str = ""
    ambiguous: int | None = None  # a row whose number depends on an unknown decimal mark
    unreadable: str = ""  # the type of its cells, if they are neither numbers nor text

    @property
    def is_text(self) -> Mask:
        return np.isnan(self.numbers) & ~self.missing


class Cells:
    """Interprets a sheet's cells column by column, in the `rows` that are still in use."""

    def __init__(self, sheet: Sheet, settings: OwnData) -> None:
        self.sheet, self._settings = sheet, settings
        self._positions = {name: position for position, name in enumerate(sheet.names)}
        self.rows = np.arange(len(sheet.places))
        self._missing_numbers = listed_numbers(settings.missing, settings)

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def column(self, name: str) -> Column:
        cells = self.sheet.cells(self._positions[name])
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return self._of_numbers(name, cells.cast(kind).take(self.rows))
        if pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
            nothing, none = np.full(len(self.rows), np.nan), np.zeros(len(self.rows), bool)
            return Column(name, nothing, none, lambda: nothing.astype(object), unreadable=str(kind))
        return self._of_texts(name, cells)

    def _of_numbers(self, name: str, cells: pa.ChunkedArray) -> Column:
        numbers = np.array(cells.to_numpy(), np.float64)
        missing = np.isnan(numbers) | np.isin(numbers, self._missing_numbers)
        numbers[missing] = np.nan
        return Column(
            name, numbers, missing, lambda: _tidied(cells.cast(pa.string()).fill_null(""))
        )

    def _of_texts(self, name: str, cells: pa.ChunkedArray) -> Column:
        texts, codes = _distinct(cells)
        codes = codes[self.rows]
        missing = _among(pc.utf8_lower(texts), MISSING) | _among(texts, self._settings.missing)
        missing &= ~_among(texts, self._settings.not_missing)
        bare, unit = without_units(pc.if_else(pa.array(missing), "", texts))
        numbers, is_ambiguous = self._numbers(bare)
        missing |= np.isin(numbers, self._missing_numbers)
        numbers[missing] = np.nan
        ambiguous = int(is_ambiguous[codes].argmax()) if is_ambiguous[codes].any() else None
        return Column(
            name, numbers[codes], missing[codes], lambda: _tidied(texts)[codes], unit, ambiguous
        )

    def _numbers(self, texts: pa.Array) -> tuple[Numbers, Mask]:
        """The texts as numbers, and which of them depend on a decimal mark that is not known."""
        decimal = self._settings.decimal
        found = {str(decimal): read_numbers(texts, decimal)} if decimal else readings(texts)
        if len(found) == 1:
            (numbers,) = found.values()
        elif mark := self._decimal(texts):
            numbers = found[mark]
        else:
            return found["."], np.abs(found["."] - found[","]) > 0
        return numbers, np.zeros(len(numbers), bool)

    def _decimal(self, texts: pa.Array) -> str | None:
        """Choose the decimal mark for a column that both can read. None if 1,234 stays unclear."""
        if len(self._marks_shown) == 1:
            return next(iter(self._marks_shown))
        has_comma = pc.any(pc.match_substring(texts, ",")).as_py()
        return None if has_comma else self.sheet.usual_decimal

    @cached_property
    def _marks_shown(self) -> set[str]:
        """The decimal marks of the sheet's columns that can be read with only one of the two."""
        marks = set()
        for cells in map(self.sheet.cells, self._positions.values()):
            if pa.types.is_dictionary(cells.type):
                found = readings(without_units(_distinct(cells)[0])[0])
                (mark, numbers), *other = found.items()
                if mark and not other and np.isnan(numbers).mean() < 0.5:
                    marks.add(mark)
        return marks


def _distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.intp]]:
    """A column's different texts, and each row's position among them."""
    if cells.type != CODED_TEXT or cells.null_count:
        cells = cells.cast(pa.string()).fill_null("").dictionary_encode()
    whole = cells.unify_dictionaries().combine_chunks()
    visible = pc.replace_substring_regex(whole.dictionary, INVISIBLE_MARKS, "")
    return pc.utf8_trim_whitespace(visible), whole.indices.to_numpy()


def _among(texts: pa.Array, spellings: Sequence[str]) -> Mask:
    return np.array(pc.is_in(texts, pa.array(spellings, pa.string())), bool)


def _tidied(texts: pa.Array) -> Texts:
    """Tidy the texts, and lower the case of true and false, which programs spell differently."""
    words = map(tidy, texts.to_pylist())
    return np.array([w.lower() if w.lower() in ("true", "false") else w for w in words], object)
