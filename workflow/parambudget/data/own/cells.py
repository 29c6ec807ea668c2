"""What each cell of a column is: a number, missing, or text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from parambudget.data.own.numbers import Numbers, read_numbers, readings, without_units
from parambudget.data.own.sheet import Sheet, tidy
from parambudget.data.splitting import Mask
from parambudget.study.own_data import OwnData

# These are missing even as a label. The others, and other capitals, might be a class.
SURELY_MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "?", "\\N")
_MISSING = (
    *(spelling.lower() for spelling in SURELY_MISSING),
    *("none", "nil", "missing", "n.a.", "nat", "-nan", "-", "--", "–", "—", ".", "..", "#na"),
    *("#nv", "#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"),
)

Texts = NDArray[np.object_]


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
    """The columns of some rows of a sheet."""

    def __init__(self, sheet: Sheet, settings: OwnData) -> None:
        self.sheet, self._settings = sheet, settings
        self._positions = {name: position for position, name in enumerate(sheet.names)}
        self.rows = np.arange(len(sheet.places))
        self._also_missing = pa.array(settings.missing, pa.string())
        self._missing_numbers = read_numbers(self._also_missing, settings.decimal or ".")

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
        missing = _among(pc.utf8_lower(texts), _MISSING) | _among(texts, self._settings.missing)
        missing &= ~_among(texts, self._settings.not_missing)
        bare, unit = without_units(pc.if_else(pa.array(missing), "", texts))
        decimal = self._settings.decimal
        found = {str(decimal): read_numbers(bare, decimal)} if decimal else readings(bare)
        if len(found) > 1 and (mark := self._decimal(bare)):
            found = {mark: found[mark]}
        numbers, *other = found.values()
        differs = np.flatnonzero(np.abs(numbers - other[0])[codes] > 0).tolist() if other else []
        missing |= np.isin(numbers, self._missing_numbers)
        numbers[missing] = np.nan
        ambiguous = differs[0] if differs else None
        return Column(
            name, numbers[codes], missing[codes], lambda: _tidied(texts)[codes], unit, ambiguous
        )

    def _decimal(self, texts: pa.Array) -> str | None:
        """Choose the decimal mark for a column that both can read. None if 1,234 stays unclear."""
        if len(self._marks_shown) == 1:
            return next(iter(self._marks_shown))
        has_comma = pc.any(pc.match_substring(texts, ",")).as_py()
        return None if has_comma else self.sheet.usual_decimal

    @cached_property
    def _marks_shown(self) -> set[str]:
        marks = set()
        for cells in map(self.sheet.cells, self._positions.values()):
            if pa.types.is_dictionary(cells.type):
                found = readings(without_units(_distinct(cells)[0])[0])
                (mark, numbers), *other = found.items()
                if mark and not other and np.isnan(numbers).mean() < 0.5:
                    marks.add(mark)
        return marks


def _distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.intp]]:
    """The texts, and each row's position among them."""
    if cells.type != pa.dictionary(pa.int32(), pa.string()) or cells.null_count:
        cells = cells.cast(pa.string()).fill_null("").dictionary_encode()
    whole = cells.unify_dictionaries().combine_chunks()
    return pc.utf8_trim_whitespace(whole.dictionary), whole.indices.to_numpy()


def _among(texts: pa.Array, spellings: Sequence[str]) -> Mask:
    return np.array(pc.is_in(texts, pa.array(spellings, pa.string())), bool)


def _tidied(texts: pa.Array) -> Texts:
    """Tidy the texts, and lower the case of true and false, which programs spell differently."""
    words = map(tidy, texts.to_pylist())
    return np.array([w.lower() if w.lower() in ("true", "false") else w for w in words], object)
