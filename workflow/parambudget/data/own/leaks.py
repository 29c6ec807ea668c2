"""How a table can give its target away: by a formula of its columns, or by repeated subjects."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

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

_SUBJECTS = (
    "patient|pat|subject|subj|usubj|participant|person|individual|respondent|user|customer|client"
    "|account|member|employee|student|pupil|child|household|family|speaker|writer|author|player"
    "|driver|animal|mouse|rat|donor|specimen|session|device|machine|engine|unit"
)
_SUBJECT_NAME = re.compile(
    rf"(?i)({_SUBJECTS})[\W_]?(id|identifier|key|no|nr|nbr|num|number|name|code)?\W?"
    "|id|uid|uuid|guid|pid|sid|mrn|name"
)
_ID_NAME = re.compile(r"(?i:.*[\W_]id)|.*[a-z]I[Dd]")  # of a subject, or of a mere category
_CALENDAR = re.compile("(?i)year|month|mnth|week|day|date|hour")
_FEWEST_SUBJECTS, _MANY_SUBJECTS = 8, 25
_MOST_COMPARED = 50  # of the other columns
# Intraclass correlations.
_SOMEWHAT_ALIKE, _ALIKE, _FIXED, _SAME = 0.1, 0.5, 0.9, 0.95
_CHANCE = 1e-4


@dataclass(frozen=True)
class Sampled:
    """A column in the rows that are screened."""

    codes: Codes  # equal for equal cells, and in the order of the numbers; -1 if missing
    numbers: Numbers | None  # unless it holds text
    is_input: bool


def formula_for(target: Numbers, inputs: Mapping[str, Sampled]) -> tuple[str, list[str]] | None:
    """The kind of exact formula that gives a numeric target, and the columns that it needs."""
    numeric = {name: c.numbers for name, c in inputs.items() if c.numbers is not None}
    complete = np.asarray(~np.isnan([target, *numeric.values()]).any(axis=0))
    for rows in (complete | True, *[complete] * (not complete.all())):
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
    # Those that weigh next to nothing go together. Of a few others, each may be one too many.
    is_slight, order = (
        np.abs(weights) < _EXACT_ERROR * np.abs(weights).max(),
        np.abs(weights).argsort(),
    )
    for dropped in (kept[is_slight], *kept[order[~is_slight[order]][:_MOST_TRIED], None]):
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


def subject_column(
    target: NDArray[Any], columns: Mapping[str, Sampled], candidates: Iterable[str]
) -> tuple[str, str, float] | None:
    """The candidate that most likely names subjects, what its rows share, and how much."""
    is_class = target.dtype.kind != "f"
    scores = _as_scores(np.unique(target, return_inverse=True)[1], is_class)
    found = []
    for name in candidates:
        codes, numbers = columns[name].codes, columns[name].numbers
        has_fractions = numbers is not None and np.nan_to_num(np.modf(numbers)[0]).any()
        if has_fractions or (subjects := codes.max() + 1) < _FEWEST_SUBJECTS:
            continue
        alike, likeness = "targets", _likeness(scores, codes)
        if names_subjects(name) or _ID_NAME.fullmatch(name):
            if likeness < (_SOMEWHAT_ALIKE if names_subjects(name) else _ALIKE):
                # As where each speaker says every word.
                alike, likeness = (
                    "inputs",
                    float(np.mean(_likenesses_of_inputs(name, columns) or 0)),
                )
            if likeness >= _SOMEWHAT_ALIKE:  # a patient comes before each of their sessions
                found.append((1 + names_subjects(name), -subjects, name, alike, likeness))
        elif likeness >= _ALIKE and _acts_as_a_name(name, scores, columns, likeness):
            found.append((0, subjects, name, alike, likeness))  # and before their age
    return max(found)[2:] if found else None


def names_subjects(name: str) -> bool:
    return bool(_SUBJECT_NAME.fullmatch(name))


def _acts_as_a_name(
    name: str, scores: Numbers, columns: Mapping[str, Sampled], likeness: float
) -> bool:
    """Whether a column's values mean nothing as amounts, and fix much else about their rows."""
    codes = columns[name].codes
    if columns[name].numbers is not None:
        means = _group_means(scores[codes >= 0], codes[codes >= 0])
        # Von Neumann's ratio is near 2 if neighbouring values are no more alike than any two.
        if np.square(np.diff(means, axis=0)).mean(0).sum() < means.var(0).sum():
            return False
    if _CALENDAR.search(name) or 2 * codes.max() >= len(codes):  # or most rows stand alone
        return False
    if likeness >= _SAME and codes.max() >= _MANY_SUBJECTS:
        return True
    likenesses = _likenesses_of_inputs(name, columns)
    stand_together = (np.diff(codes) != 0).sum() < 1.2 * len(np.unique(codes))
    fixed = sum(each > _FIXED for each in likenesses)
    return bool(fixed >= 2 - stand_together or np.median(likenesses or 0) > _ALIKE)


def _likenesses_of_inputs(name: str, columns: Mapping[str, Sampled]) -> list[float]:
    others = (column for key, column in columns.items() if key != name and column.is_input)
    return [
        _likeness(_as_scores(other.codes + 1, other.numbers is None), columns[name].codes)
        for other in islice(others, _MOST_COMPARED)
    ]


def _as_scores(codes: Codes, are_categories: bool) -> Numbers:
    """Ranks in one column, or a column for each of the commonest categories."""
    if not are_categories:
        return codes[:, None].astype(np.float64)
    return np.asarray(codes[:, None] == np.argsort(-np.bincount(codes))[:_FEWEST_ROWS], np.float64)


def _group_means(scores: Numbers, groups: Codes) -> Numbers:
    sums = np.column_stack([np.bincount(groups, column) for column in scores.T])
    return np.asarray(sums / np.bincount(groups)[:, None])


def _likeness(scores: Numbers, codes: Codes) -> float:
    """The intraclass correlation of one-way analysis of variance, or 0 if chance explains it."""
    scores, groups = scores[codes >= 0], codes[codes >= 0]
    rows, count = len(groups), groups.max() + 1
    if rows - count < _FEWEST_SUBJECTS or not scores.var(0).any():
        return 0.0
    within = np.square(scores - _group_means(scores, groups)[groups]).sum()
    between = (rows * scores.var(0).sum() - within) / (count - 1)
    within /= rows - count
    from scipy.special import fdtrc  # late, since most tables never get here

    if within and fdtrc(count - 1, rows - count, max(0, between) / within) > _CHANCE:
        return 0.0
    size = (rows - np.square(np.bincount(groups)).sum() / rows) / (count - 1)
    return float((between - within) / (between + (size - 1) * within))
