"""From a column to a network's inputs, or to the reason why it gives none.

Whatever is fitted here sees the training rows alone.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account, ColumnAccount, quoted, some
from parambudget.data.own.cells import (
    Column,
    Numbers,
    Texts,
    are_quantities,
    has_fractions,
    is_code,
    listed_numbers,
)
from parambudget.data.own.outliers import missing_codes
from parambudget.data.own.sheet import Kind
from parambudget.data.own.spellings import respelled, spelled_alike
from parambudget.data.own.table import SourceTable
from parambudget.data.resplitting import Pool
from parambudget.data.scaling import is_reversible, scaled_column
from parambudget.data.source import MAX_CATEGORIES, require_within_limits
from parambudget.data.splitting import Mask, SplitRule
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

_INDEX_NAME = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0|\.\.\.\d+")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*)|.*[a-z]I[Dd]")
# These also name quantities, so they count only where no value repeats.
_KEY_NAME = re.compile(r"(?i:(.*[\W_])?(index|idx|key|no\.?|nr\.?|number|#))")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)(\d{{1,4}}[-/.]\d\d?[-/.]|\d\d?\.?[- ]{_MONTH}[- ]|{_MONTH} \d\d?,? )\d{{1,4}}([ T,].*)?"
)
# Months, quarters and Stata's days. They are categories, unless there are many.
_PERIOD = re.compile(
    rf"(?i)\d\d{_MONTH}\d{{4}}([ :].*)?|({_MONTH}[- ]|\d\d?[-/]|q[1-4]\W?)(19|20)\d\d"
    r"|(19|20)\d\d([-/m](0?[1-9]|1[0-2])|\W?q[1-4])"
)
_PIXEL_NAME = re.compile(r"(?i)(pixel|px)[\W_]?\d+(_\d+)?|\d+x\d+")
_FEW = 20
_MANY_UNKNOWN = 0.2  # of the test rows

_SCALINGS = {
    "robust": "scaled by their median and quartiles and smoothly clipped to ±3",
    "standard": "standardised",
    "quantile": "mapped by their ranks to a standard normal",
}


@dataclass(frozen=True)
class Feature:
    """A column as the networks get it. One that is left out has no `values`."""

    account: ColumnAccount
    # For each row: the scaled number, or its category's position, with -1 for an unknown one.
    values: NDArray[np.float32] | NDArray[np.int16] | None = None
    as_read: Numbers | None = None  # the unscaled numbers, if `values` cannot give them back
    codes: tuple[float, ...] = ()  # the numbers that were found to mean “missing”
    has_dates: bool = False

    @property
    def width(self) -> int:
        if self.values is None:
            return 0
        if self.account.categories:
            return len(self.account.categories)
        return 2 if self.account.marks_gaps else 1

    def write(self, rows: Mask, out: NDArray[np.float32]) -> None:
        """Write the inputs into `width` rows, with a column for each example."""
        if self.values is not None:
            own, count = self.values[rows], len(self.account.categories)
            out[:] = own == np.arange(count)[:, None] if count else own
        if self.account.marks_gaps:
            assert self.as_read is not None
            out[1] = np.isnan(self.as_read[rows])


def left_out(name: str, why: str) -> Feature:
    return Feature(ColumnAccount(name, "left out", why))


def is_saved_index(table: SourceTable, name: str) -> bool:
    return name in table.indexes or bool(_INDEX_NAME.fullmatch(name))


def is_named_as_an_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def feature_of(
    table: SourceTable, column: Column, train: Mask, kind: Kind | None, settings: OwnData
) -> Feature:
    name = column.name
    if column.unreadable:
        return left_out(name, f"neither numbers nor text, but {column.unreadable}")
    if column.missing[train].all():
        return left_out(name, "empty in the training part")
    if not kind and (why := _why_an_id(column, train)):
        return left_out(name, f"{why}; `numeric` or `categorical` keeps it")
    if not kind and _all_are(_DATE, column):
        return replace(left_out(name, "dates; `time` would split by them"), has_dates=True)
    if not kind and _all_are(_PERIOD, column):
        return replace(_category_feature(table, column, train, asked=False), has_dates=True)
    stated = kind or table.declared.get(name)
    if stated == "numeric" or (not stated and _holds_numbers(column)):
        if not kind and _repeats_codes(column):
            return left_out(name, "an id, in codes of digits and letters; `categorical` keeps it")
        numbers = table.numbers(column, "list the column under `categorical` or `ignore`")
        note = f"in {column.unit}" if column.unit else ""
        return number_feature(name, numbers, train, settings, note)
    return _category_feature(table, column, train, asked=bool(kind))


def number_feature(
    name: str, numbers: Numbers, train: Mask, settings: OwnData, note: str = ""
) -> Feature:
    found = () if _PIXEL_NAME.fullmatch(name) else missing_codes(numbers)
    codes = tuple(c for c in found if c not in listed_numbers(settings.not_missing, settings))
    numbers, scaling = without_codes(codes, numbers), settings.scaling
    missing = np.isnan(numbers)
    if not (scaled := scaled_column(numbers, train, scaling)):
        return left_out(
            name, f"{'empty' if missing[train].all() else 'constant'} in the training part"
        )
    values, how = scaled
    count, is_marked = int(missing.sum()), bool(missing[train].any())
    account = ColumnAccount(name, "number", note, count, **vars(how), marks_gaps=is_marked)
    as_read = None if is_reversible(values, scaling) and not count else numbers
    return Feature(account, values, as_read, codes)


def without_codes(codes: tuple[float, ...], numbers: Numbers) -> Numbers:
    return np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers


def describe_inputs(features: list[Feature], scaling: str, account: Account) -> None:
    account.columns += (feature.account for feature in features)
    account.inputs = (
        f"Numbers are {_SCALINGS[scaling]}, and categories are one-hot encoded, all as fitted on "
        "the training part. A missing number becomes the median, and a further input marks it."
    )
    for code in dict.fromkeys(code for feature in features for code in feature.codes):
        names = quoted(feature.account.name for feature in features if code in feature.codes)
        account.actions.append(
            f"In {names}, {code:.15g} stands apart from all other values, so it is read as missing "
            f"(`not_missing: [{code:.15g}]` keeps it)."
        )


def pool_of(
    features: list[Feature] | None,
    test: Mask,
    rule: SplitRule,
    folds: NDArray[np.intp] | None = None,
) -> Pool:
    """Keep what is needed to split and scale the data again. Images have no `features`."""
    order = np.argsort(test, kind="stable")
    groups, times = (None if ids is None else ids[order] for ids in (rule.groups, rule.times))
    folds = None if folds is None else folds[:, order]
    if features is None:
        return Pool(groups, times, folds=folds)
    starts = np.cumsum([0, *(feature.width for feature in features)])[:-1]
    kept = [(n, f.as_read) for n, f in zip(starts, features, strict=True) if f.as_read is not None]
    return Pool(
        groups,
        times,
        numeric=starts[[feature.account.kind == "number" for feature in features]],
        irreversible=np.array([start for start, _ in kept], np.intp),
        as_read=np.array([numbers[order] for _, numbers in kept], np.float64),
        folds=folds,
    )


def labels_of(column: Column) -> Texts:
    """The cells as labels of categories. 1 and 1.0 get the same label, but 3.1 and 3.10 do not."""
    texts = column.texts()
    if column.ambiguous is not None:
        return texts
    labels = texts.copy()
    spellings: dict[tuple[float, int], str] = {}
    # Beyond 15 digits, different codes are the same float.
    rows = np.flatnonzero(np.abs(column.numbers) < 1e15)
    for row, number, text in zip(rows, column.numbers[rows].tolist(), texts[rows], strict=True):
        zeros = len(text) - len(text.rstrip("0")) if number % 1 else 0
        labels[row] = spellings.setdefault((number, zeros), text)
    return labels


def has_dates(column: Column) -> bool:
    return _all_are(_DATE, column) or _all_are(_PERIOD, column)


def _all_are(pattern: re.Pattern[str], column: Column) -> bool:
    if not column.is_text.any():
        return False
    return all(map(pattern.fullmatch, set(column.texts()[~column.missing])))


def _holds_numbers(column: Column) -> bool:
    """Whether a column is one of numbers, even with stray text, and not one of varied codes."""
    is_text, numbers = column.is_text, column.numbers[~np.isnan(column.numbers)]
    if not is_text.any():
        return bool(len(numbers))
    if _holds_codes(column, numbers):
        return False
    if are_quantities(column.texts()[~column.missing].tolist()):
        return True
    return bool(len(numbers) >= is_text.sum() or len(np.unique(numbers)) > _FEW // 2)


def _holds_codes(column: Column, numbers: Numbers) -> bool:
    """Whether a column holds codes, such as 113803 beside PC 17599, and no measurements."""
    texts = column.texts()
    words = [text for text in set(texts[column.is_text]) if any(map(str.isalpha, text))]
    are_codes = _are_codes(words)
    are_words = len(words) > _FEW and not are_quantities(texts[~column.missing].tolist())
    if has_fractions(numbers):  # a few, as in a model 4.1, are outnumbered by the codes
        return are_codes and len(words) > len(numbers) and _is_free_text(texts[~column.missing])
    return (are_codes or are_words) and _is_free_text(texts[~column.missing])


def _repeats_codes(column: Column) -> bool:
    """Whether a column holds many codes that each stand in several rows, as invoices' do."""
    if not column.is_text.any() or has_fractions(column.numbers):
        return False
    texts = column.texts()
    return len(set(texts)) > 2 * _FEW and _are_codes(list(set(texts[column.is_text])))


def _are_codes(words: list[str]) -> bool:
    """Whether most of the words are codes. One or two may be mistyped measurements instead."""
    return sum(map(is_code, words)) > max(2, len(words) / 2)


def _why_an_id(column: Column, train: Mask) -> str:
    known = train & ~column.missing
    numbers = column.numbers[known]
    if has_fractions(numbers) or column.unit:
        return ""
    if is_named_as_an_id(column.name):
        return "named as an id"
    if np.isnan(numbers).any() or len(numbers) < _FEW // 2 or np.ptp(numbers) < len(numbers) - 1:
        return ""
    like_a_key = np.ptp(numbers) < 2 * len(numbers) or _KEY_NAME.fullmatch(column.name)
    return "it numbers the rows" if like_a_key and len(np.unique(numbers)) == len(numbers) else ""


def _is_free_text(texts: Texts) -> bool:
    count = len(set(texts))
    return count > MAX_CATEGORIES or count == len(texts) > 3 or count > max(_FEW, len(texts) / 2)


def _category_feature(table: SourceTable, column: Column, train: Mask, asked: bool) -> Feature:
    name, labels = column.name, np.where(column.missing, "", labels_of(column))
    known = labels[train & ~column.missing]
    if not asked and _is_free_text(known):
        why = f"an id or free text, with {len(set(known)):,} different values"
        return left_out(name, f"{why}; `categorical` keeps it")
    labels = respelled(labels, table.in_test_file, name, table.account)
    levels: list[str | None] = [*sorted(set(labels[train & ~column.missing]))]
    if len(levels) > MAX_CATEGORIES:
        raise InputError(
            f"{table.path}: the column `{name}` has {len(levels):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Merge rare ones, or take it out of `dataset.categorical`."
        )
    if column.missing[train].any():
        levels.append(None)
    if len(levels) == 1:
        return left_out(name, "constant in the training part")
    positions = {level: position for position, level in enumerate(levels)}
    cells = zip(labels, column.missing, strict=True)
    codes = np.array([positions.get(None if gap else text, -1) for text, gap in cells], np.int16)
    account = ColumnAccount(
        name,
        "categories",
        spelled_alike(labels[~column.missing]),
        int(column.missing.sum()),
        categories=(*levels,),
    )
    if unknown := int((codes < 0).sum()):
        account = replace(account, note=f"unknown in training, and so all zeros: {unknown:,} rows")
    if unknown >= max(_FEW // 2, _MANY_UNKNOWN * (~train).sum()):
        table.account.caution(
            "unknown_categories",
            name,
            f"In {unknown / (~train).sum():.0%} of the test rows, “{name}” has a value that no "
            f"training row has, such as “{labels[codes < 0][0]}”, which the networks cannot use. "
            "Spell both parts alike, or list the column under `ignore`.",
        )
    return Feature(account, codes)


def require_inputs(features: list[Feature], path: Path, examples: int) -> None:
    if not (width := sum(feature.width for feature in features)):
        reasons = [f"“{f.account.name}” ({f.account.note})" for f in features]
        raise InputError(
            f"{path} has no column to learn from. Left out: {some(reasons) or 'none'}."
        )
    require_within_limits(
        path, width * examples, "Use fewer rows, or `ignore` columns with many categories"
    )


def as_inputs(features: list[Feature], rows: Mask) -> NDArray[np.float32]:
    """Build the array of inputs. Columns are written in blocks, since one at a time is slow."""
    count = int(rows.sum())
    inputs = np.empty((count, sum(feature.width for feature in features)), np.float32)
    start = 0
    for first in range(0, len(features), 32):
        batch = features[first : first + 32]
        block = np.empty((sum(feature.width for feature in batch), count), np.float32)
        ends = np.cumsum([feature.width for feature in batch])
        for feature, out in zip(batch, np.split(block, ends[:-1]), strict=True):
            feature.write(rows, out)
        inputs[:, start : start + len(block)] = block.T
        start += len(block)
    return inputs
