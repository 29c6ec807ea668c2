"""Which way each metric goes, and on which scale. What the scores contradict is refused."""

from math import inf, nan

import pandas as pd

from parambudget.cli.scores.file import METRIC, ROW, SCORE, ScoreFile
from parambudget.cli.scores.metric_names import Nature, nature_of, words_of
from parambudget.system.errors import InputError
from parambudget.tasks import METRICS
from parambudget.tasks.metrics import Metric

_FLAGS = "--higher-is-better or --lower-is-better"
_ROUNDING = 1e-6


def metrics_of(file: ScoreFile, runs: pd.DataFrame) -> dict[str, Metric]:
    names = runs[METRIC].unique()
    scored = runs.dropna(subset=SCORE)
    return {
        name: _metric(file, name, scored[scored[METRIC] == name], len(names) == 1) for name in names
    }


def _metric(file: ScoreFile, name: str, runs: pd.DataFrame, is_alone: bool) -> Metric:
    """Work out a metric's direction and scale from its name and scores.

    A flag for the direction beats the name if the metric `is_alone`. Among several metrics, it
    settles only those that are in doubt.
    """
    nature, flag = nature_of(name), file.request.higher_is_better
    if file.is_from_scikit_learn and (not nature or runs[SCORE].max() <= 0):
        nature = Nature(True)  # its scorers negate errors
    is_percent = "%" in name or not {"percent", "pct"}.isdisjoint(words_of(name))
    if not is_percent and (nature is None or nature.may_be_percent):
        _refuse_two_scales(file, name, runs, is_sure=bool(nature and nature.most == 1))
    doubt = _doubt(file, name, nature, runs)
    if doubt and flag is None:
        raise InputError(f"{doubt} Say which way it goes, with {_FLAGS}.")
    higher = nature.higher_is_better if nature and not doubt else bool(flag)
    higher = flag if is_alone and flag is not None else higher

    known, lowest, largest = METRICS.get(name), runs[SCORE].min(), runs[SCORE].max()
    fits = known and name != "test_loss" and not (known.is_share and largest > 1)
    if known and fits and known.higher_is_better == higher:
        return known
    is_bounded = bool(nature and nature.most == 1)
    scales = (
        (is_bounded and largest <= 1 + _ROUNDING and not is_percent, 1),
        (is_bounded and largest <= 100, 100),
        (largest <= 0, 0),
        (lowest >= 0 and largest <= 1, 1),
        (lowest > 0, inf),
    )
    perfect = next((best for holds, best in scales if holds), nan)
    is_share = is_bounded and higher and perfect == 1
    return Metric(name, name, higher, "points" if is_share else "units", perfect)


def _doubt(file: ScoreFile, name: str, nature: Nature | None, runs: pd.DataFrame) -> str:
    """Why the name does not tell the direction. Empty if it does."""
    if not nature:
        return f"{file.path}: `{name}` is no metric that is known here."
    most = nature.most * (100 if nature.may_be_percent else 1)
    outside = runs[(runs[SCORE] < nature.least - _ROUNDING) | (runs[SCORE] > most + _ROUNDING)]
    if outside.empty:
        return ""
    row = outside.iloc[0]
    is_negated = bool(row[SCORE] < 0 and nature.least == 0)
    hint = " scikit-learn negates errors, so that higher is better." if is_negated else ""
    return f"{file.table.place(row[ROW])}: `{name}` cannot be {row[SCORE]:g}.{hint}"


def _refuse_two_scales(file: ScoreFile, name: str, runs: pd.DataFrame, is_sure: bool) -> None:
    """Refuse fractions beside percentages.

    Unless the metric is surely a share, the small scores count as fractions only if they are about
    a hundredth of the others on their dataset.
    """
    small = runs[runs[SCORE].between(0, 1 + _ROUNDING, "right")]
    large = runs[runs[SCORE].between(1 + _ROUNDING, 100, "right")]
    fractions, percentages = (own.groupby("dataset")[SCORE].median() for own in (small, large))
    are_alike = (100 * fractions / percentages).between(1 / 2, 2)
    if small.empty or large.empty or not (is_sure or are_alike.any()):
        return
    where = are_alike.index[are_alike][:1]
    one, other = (own[own["dataset"].isin(where) | where.empty].iloc[0] for own in (small, large))
    raise InputError(
        f"{file.path}: `{name}` is {one[SCORE]:g} on {file.places([one[ROW]], 1)}, and "
        f"{other[SCORE]:g} on {file.places([other[ROW]], 1)}, as if fractions stood beside "
        f"percentages. Write all on one scale or, if all are percentages, call it `{name} (%)`."
    )
