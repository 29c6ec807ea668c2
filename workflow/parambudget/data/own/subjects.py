"""Finding the column that names a table's subjects, such as patients with several visits each."""

import re
from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.data.own.cells import Numbers, Texts, has_fractions
from parambudget.data.own.leaks import Sampled
from parambudget.data.splitting import Numbers as Codes

_SUBJECTS = (
    "patient|pat|subject|subj|usubj|participant|person|individual|respondent|user|customer|client"
    "|employee|pupil|speaker|writer|author|player|mouse|rat|donor|specimen"
)
# Alone, these may also name a kind or a count.
_OR_KINDS = (
    "account|member|student|child|household|family|driver|animal|session|device|machine|engine|unit"
)
_ID = r"[\W_]?(id|identifier|key|no|nr|nbr|num|number|name|code|#)"
_SUBJECT_NAME = re.compile(
    rf"(?i)(({_SUBJECTS})({_ID})?|({_OR_KINDS}){_ID})\W?|id|uid|uuid|guid|pid|sid|mrn"
)
_ID_NAME = re.compile(rf"(?i:.*[\W_]id|name|{_OR_KINDS})|.*[a-z]I[Dd]")  # or of a mere category
_CALENDAR = re.compile("(?i)year|month|mnth|week|day|date|hour")
_LAST_NUMBER = re.compile(r"(?<=\w)[-_./ ]\d+$")
_FEWEST_NAMED, _FEWEST_SUBJECTS, _MANY_SUBJECTS = 4, 20, 25
_FEWEST_REPEATS = 8
_MANY_REPEATS = 0.05  # of the rows
_MOST_COMPARED = 50  # of the other columns
_MOST_CATEGORIES = 30
# Intraclass correlations.
_SOMEWHAT_ALIKE, _ALIKE_IN_INPUTS, _ALIKE, _FIXED, _SAME = 0.1, 0.3, 0.5, 0.9, 0.95
_CHANCE = 1e-4


def subject_column(
    target: NDArray[Any], columns: Mapping[str, Sampled], candidates: Collection[str], seen: float
) -> tuple[str, str, float] | None:
    """The candidate that most likely names subjects, what its rows share, and how much.

    `seen` is the sample's share of the table. The smaller it is, the fewer repeats it can show.
    """
    is_class = target.dtype.kind != "f"
    scores = _as_scores(np.unique(target, return_inverse=True)[1], is_class)
    found = []
    for name in candidates:
        codes, numbers = columns[name].codes, columns[name].numbers
        is_named, sizes = names_subjects(name), np.bincount(codes[codes >= 0])
        if (
            (numbers is not None and has_fractions(numbers))
            or len(sizes) < (_FEWEST_NAMED if is_named else _FEWEST_SUBJECTS)
            or sizes[sizes > 1].sum() < _MANY_REPEATS * seen * len(codes)
        ):
            continue
        alike, likeness = "targets", _likeness(scores, codes)
        if is_named or _ID_NAME.fullmatch(name):
            if likeness < (_SOMEWHAT_ALIKE if is_named else _ALIKE):
                # Where each speaker says every word, only the inputs show who spoke.
                alike = "inputs"
                likeness = float(np.mean(_likenesses_of_inputs(name, columns) or 0))
            if likeness >= (_SOMEWHAT_ALIKE if is_named else _ALIKE_IN_INPUTS):
                # Among ids, the one with fewer values wins, as a patient does over a session.
                found.append((2 if is_named else 1, -len(sizes), name, alike, likeness))
        elif likeness >= _ALIKE and _acts_as_a_name(name, scores, columns, likeness):
            # Among other columns, the one with more values wins, as a patient does over an age.
            found.append((0, len(sizes), name, alike, likeness))
    return max(found)[2:] if found else None


def names_subjects(name: str) -> bool:
    return bool(_SUBJECT_NAME.fullmatch(name))


def are_numbered(labels: Texts) -> bool:
    """Whether the labels differ in little but their digits, as P-017 and P-018 do."""
    return len({re.sub(r"\d+", "0", label) for label in set(labels)}) <= 3


def has_stems(labels: Texts) -> bool:
    """Whether each is a subject's id and a number, as 309_1 and 309_2 are."""
    is_unique = len(set(labels)) == len(labels)
    return is_unique and all(map(_LAST_NUMBER.search, labels))


def stems_of(labels: Texts) -> Texts:
    return np.array([_LAST_NUMBER.sub("", label) for label in labels], object)


def _acts_as_a_name(
    name: str, scores: Numbers, columns: Mapping[str, Sampled], likeness: float
) -> bool:
    """Whether a column's values mean nothing as amounts, and fix much else about their rows."""
    codes = columns[name].codes
    if columns[name].has_words and columns[name].is_input:  # such as states, or makes of car
        return False
    if columns[name].numbers is not None:
        means = group_means(scores[codes >= 0], codes[codes >= 0])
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
    fewest_fixed = 1 if stand_together else 2
    return bool(fixed >= fewest_fixed or np.median(likenesses or 0) > _ALIKE)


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
    return commonest_indicators(codes, _MOST_CATEGORIES)


def commonest_indicators(codes: Codes, most: int) -> Numbers:
    commonest = np.argsort(-np.bincount(codes))[:most]
    return np.asarray(codes[:, None] == commonest, np.float64)


def group_means(scores: Numbers, groups: Codes) -> Numbers:
    sums = np.column_stack([np.bincount(groups, column) for column in scores.T])
    return np.asarray(sums / np.bincount(groups)[:, None])


def _likeness(scores: Numbers, codes: Codes) -> float:
    """The intraclass correlation of one-way analysis of variance, or 0 if chance explains it."""
    scores, groups = scores[codes >= 0], codes[codes >= 0]
    rows, count = len(groups), groups.max() + 1
    if rows - count < _FEWEST_REPEATS or not scores.var(0).any():
        return 0.0
    within = np.square(scores - group_means(scores, groups)[groups]).sum()
    between = (rows * scores.var(0).sum() - within) / (count - 1)
    within /= rows - count
    from scipy.special import fdtrc  # late, since most tables never get here

    if within and fdtrc(count - 1, rows - count, max(0, between) / within) > _CHANCE:
        return 0.0
    size = (rows - np.square(np.bincount(groups)).sum() / rows) / (count - 1)
    return float((between - within) / (between + (size - 1) * within))
