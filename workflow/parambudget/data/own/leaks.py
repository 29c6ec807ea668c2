"""How the columns of a table can give its target away."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from parambudget.data.own.cells import Numbers
from parambudget.data.splitting import Mask
from parambudget.data.splitting import Numbers as Codes

_FEWEST_ROWS = 30
_MOST_IN_A_FORMULA = 200
_EXACT_ROWS = 0.9  # the rest may hold mistakes
_EXACT_ERROR = 0.01  # of the target's spread, which leaves room for rounding
_REFITS = 4
_MOST_TRIED = 8
_FEWEST_TO_TELL = 10  # rows outside the commonest class
_UNEXPLAINED = 0.02  # of the errors of always guessing the commonest class
_ROWS_IN_A_CATEGORY = 5  # on average; with fewer, a category has one class by chance
_ALL_BUT_MISTAKES = 0.99  # of the rows


@dataclass(frozen=True)
class Sampled:
    """A column in the rows that are screened."""

    codes: Codes  # equal for equal cells, and in the order of the numbers; -1 if missing
    numbers: Numbers | None  # None for a column of text.
    is_input: bool
    has_words: bool = False  # False for numbers, and for codes such as P-017.
    is_by_stem: bool = False  # True if ids such as 309_1 are coded without their last number.


def formula_for(target: Numbers, inputs: Mapping[str, Sampled]) -> tuple[str, list[str]] | None:
    """The kind of exact formula that gives a numeric target, and the columns that it needs."""
    numeric = {name: c.numbers for name, c in inputs.items() if c.numbers is not None}
    complete = np.asarray(~np.isnan([target, *numeric.values()]).any(axis=0))
    everywhere = np.ones(len(target), bool)
    for rows in [everywhere] if complete.all() else [everywhere, complete]:
        if names := _summands(target, numeric, rows):
            return "a weighted sum" if len(names) > 1 else "a linear function", names
    for name, values in numeric.items():
        if _rises_with(target, values) or _rises_with(-target, values):
            return "a rising or falling function", [name]
    if (rows := target > 0).mean() < 0.5:
        return None
    logs = {name: np.log(v[rows]) for name, v in numeric.items() if not (v[rows] <= 0).any()}
    names = _summands(np.log(target[rows]), logs, rows[rows])
    return ("a product or ratio", names) if names else None


def parts_of(target: Numbers, columns: Mapping[str, Sampled]) -> list[str]:
    """The columns whose plain sum is the target, if there are any."""
    numeric = {name: c.numbers for name, c in columns.items() if c.numbers is not None}
    names = _summands(target, numeric, np.ones(len(target), bool))
    errors = np.abs(sum(numeric[name] for name in names) - target)
    return names if (errors < _EXACT_ERROR * target.std()).mean() >= _EXACT_ROWS else []


def other_indicators(labels: Codes, columns: Mapping[str, Sampled]) -> list[str]:
    """The columns that make up a one-hot code together with a target of two classes.

    In every row of one class none of them is set, and in the other class exactly one is.
    """
    for label in (0, 1):
        rest = labels == label
        if min(rest.sum(), (~rest).sum()) < _FEWEST_TO_TELL:
            return []
        is_set = {
            name: c.codes != c.codes[~rest][0]
            for name, c in columns.items()
            if c.codes.min() == 0 and c.codes.max() == 1 and not np.ptp(c.codes[~rest])
        }
        if len(is_set) < 2:
            continue
        marks = np.column_stack(list(is_set.values()))[rest]
        chosen = np.linalg.lstsq(marks.astype(float), np.ones(len(marks)))[0] > 1 / 3
        if (marks[:, chosen].sum(axis=1) == 1).mean() >= _ALL_BUT_MISTAKES:
            return list(compress(is_set, chosen))
    return []


def _rises_with(target: Numbers, values: Numbers) -> bool:
    known = ~np.isnan(values)
    steps = np.diff(target[known][np.lexsort((target[known], values[known]))])
    levels = min((steps > 0).sum(), len(np.unique(values[known])))
    return bool(known.mean() >= _EXACT_ROWS and levels >= _FEWEST_ROWS and (steps >= 0).all())


def _summands(target: Numbers, numeric: Mapping[str, Numbers], rows: Mask) -> list[str]:
    """The fewest columns whose weighted sum is the target, in nearly all these rows. Often none."""
    target, numeric = target[rows], {name: values[rows] for name, values in numeric.items()}
    if len(target) < _FEWEST_ROWS or not np.ptp(target):
        return []
    if not (names := [n for n, v in numeric.items() if np.fmax.reduce(v) > np.fmin.reduce(v)]):
        return []
    most = min(_MOST_IN_A_FORMULA, len(target) // 3)
    scores = np.column_stack([_standardised(numeric[name]) for name in names])
    kept = np.sort(np.argsort(-np.abs(_standardised(target) @ scores))[:most])
    if (weights := _exact_weights(target, scores[:, kept])) is None:
        return []
    # Try to drop all columns that weigh next to nothing, and then the lightest others one by one.
    is_slight = np.abs(weights) < _EXACT_ERROR * np.abs(weights).max()
    order = np.abs(weights).argsort()
    lightest = kept[order[~is_slight[order]]][:_MOST_TRIED]
    for dropped in (kept[is_slight], *lightest):
        rest = np.setdiff1d(kept, dropped)
        if 0 < len(rest) < len(kept) and _exact_weights(target, scores[:, rest]) is not None:
            kept = rest
    return [names[position] for position in kept]


def _standardised(values: Numbers) -> Numbers:
    return np.asarray(np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values)))


def _exact_weights(target: Numbers, columns: Numbers) -> Numbers | None:
    """Fit least squares again and again without the worst rows. None if the rest are not exact."""
    design, rows = np.column_stack([columns, np.ones(len(target))]), np.ones(len(target), bool)
    for _ in range(_REFITS):
        weights = np.linalg.lstsq(design[rows], target[rows])[0]
        errors = np.abs(design @ weights - target)
        rows = errors <= np.quantile(errors, _EXACT_ROWS)
    spread = np.quantile(np.abs(target - np.median(target)), _EXACT_ROWS)
    is_exact = errors[rows].max() < _EXACT_ERROR * min(spread, target[rows].std())
    return np.asarray(weights[:-1]) if is_exact else None


def tells_the_class(labels: Codes, column: Sampled) -> float | None:
    """The share of rows whose class one column gives, if that is nearly all of them."""
    _, labels = np.unique(labels, return_inverse=True)
    classes, guessed_wrong = labels.max() + 1, len(labels) - np.bincount(labels).max()
    if guessed_wrong < _FEWEST_TO_TELL:
        return None
    cells = column.codes + 1
    if column.numbers is not None and cells.max() > 2 * classes:
        cells = _ranges_of_classes(labels, column.codes)
    if len(np.unique(cells)) * _ROWS_IN_A_CATEGORY > len(labels):
        return None
    pairs, counts = np.unique(cells * classes + labels, return_counts=True)
    right = np.zeros(cells.max() + 1, int)
    np.maximum.at(right, pairs // classes, counts)
    wrong = len(labels) - right.sum()
    return float(1 - wrong / len(labels)) if wrong <= _UNEXPLAINED * guessed_wrong else None


def _ranges_of_classes(labels: Codes, codes: Codes) -> Codes:
    """Cut ordered values into a range for each class, as large as the class. Missing ones are 0."""
    known = codes >= 0
    sizes = np.bincount(labels[known])
    sizes = sizes[np.argsort(np.bincount(labels[known], codes[known]) / np.maximum(sizes, 1))]
    lasts = np.sort(codes[known])[sizes[sizes > 0].cumsum() - 1]
    return np.asarray(np.where(known, lasts.searchsorted(codes) + 1, 0))
