"""Table 1, for a column of a paper: the primary metric, with a mark for each verdict.

A study and `parambudget compare` share it, so it knows only scores and verdicts.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from parambudget.analysis.groups import Group
from parambudget.analysis.overall import DatasetResults, goes_by_sign
from parambudget.analysis.statistics import Sample
from parambudget.report.markup import BEST, Score, Table, plain_table, stacked
from parambudget.report.prose import TEMPLATES
from parambudget.report.wording import (
    MISSING,
    capitalised,
    distinct,
    in_places,
    measure_words,
    ratio_words,
    scale,
    significant,
    with_diverged,
)
from parambudget.tasks.metrics import Metric

_MARKS = {"worse": "†", "equivalent": "≈", "inconclusive": "?", "better": "‡"}
_DIVERGED = "div."
_OTHER_SIDE = {"better": "worse", "worse": "better"}
_MOST_PLACES_OF_A_PERCENTAGE, _MOST_DIGITS = 2, 4

# Each baseline's name, and its score on each split.
Baselines = Mapping[str, "pd.Series[float]"]


@dataclass(frozen=True)
class PaperTable:
    """Table 1, with what its caption has to explain."""

    cells: Table
    has_baselines: bool = False
    has_bounds: bool = False  # means that count runs which never reached the threshold
    has_error_ratios: bool = False
    has_mean_ranks: bool = False
    has_diverged_cells: bool = False

    @classmethod
    def stacked(cls, parts: Mapping[str, Self]) -> Self:
        """The tables of several conditions as one, each under its heading."""
        return cls(
            stacked({heading: part.cells for heading, part in parts.items()}),
            has_baselines=any(part.has_baselines for part in parts.values()),
            has_bounds=any(part.has_bounds for part in parts.values()),
            has_error_ratios=any(part.has_error_ratios for part in parts.values()),
            has_mean_ranks=any(part.has_mean_ranks for part in parts.values()),
            has_diverged_cells=any(part.has_diverged_cells for part in parts.values()),
        )

    @property
    def marks(self) -> dict[str, str]:
        """The mark of each verdict that the table shows."""
        used = {cell.mark for row in self.cells.rows for cell in row if isinstance(cell, Score)}
        return {verdict: mark for verdict, mark in _MARKS.items() if mark in used}


def of_architectures(
    results: DatasetResults, facts: Mapping[str, Sequence[str]], baselines: Baselines
) -> PaperTable:
    """A row for each architecture and baseline. `facts` has further columns, by header."""
    metric, groups = results.metric, results.comparable
    scores, of_baselines = _scores(results, baselines, with_sd=True)
    names = (with_diverged(group.name, group.diverged) for group in groups)
    rows: list[Sequence[object]] = [*zip(names, *facts.values(), scores, strict=True)]
    rows += (
        [name, *[""] * len(facts), score]
        for name, score in zip(baselines, of_baselines, strict=True)
    )
    headers = ["Architecture", *facts, score_header(metric)]
    return PaperTable(
        Table(headers, rows, ruled=frozenset([len(groups)] if baselines else [])),
        has_baselines=bool(baselines),
        has_bounds=any(group.unreached for group in groups),
    )


def score_header(metric: Metric) -> str:
    is_users_own = metric.words == metric.name  # as in `parambudget compare`
    words = metric.words if is_users_own else capitalised(metric.words)
    return f"{words} (%)" if metric.is_share else words


def of_datasets(
    datasets: Mapping[str, DatasetResults],
    overall: pd.DataFrame,
    baselines: Mapping[str, Baselines],
    has_metrics: bool,
    parameters: Sequence[str] = (),
) -> PaperTable:
    """A row of means for each dataset, and one over all. With SDs, it would not fit a column.

    `has_metrics` adds a column that names each dataset's metric.
    """

    def labels(first: str, metric: str) -> list[str]:
        return [first, metric] if has_metrics else [first]

    yardsticks = distinct(name for own in baselines.values() for name in own)
    rows: list[Sequence[object]] = []
    for name, each in datasets.items():
        own = {n: baselines.get(name, {}).get(n, pd.Series(dtype=float)) for n in yardsticks}
        scores, of_baselines = _scores(each, own, with_sd=False)
        rows.append([*labels(name, measure_words(each.metric)), *scores, *of_baselines])
    by_sign = goes_by_sign(datasets.values())
    over_all = _overall(overall, datasets, by_sign)
    below = {
        "Mean rank" if by_sign else "Error ratio": over_all,
        "Parameters": list(map(Score, parameters)),
    }
    rows += (
        [*labels(title, ""), *cells, *[""] * len(yardsticks)]
        for title, cells in below.items()
        if cells
    )
    names = distinct(name for each in datasets.values() for name in each.groups)
    titles = labels("Dataset", "Metric")
    return PaperTable(
        Table([*titles, *names, *yardsticks], rows, len(titles), ruled=frozenset([len(datasets)])),
        has_baselines=any(baselines.values()),
        has_error_ratios=bool(over_all) and not by_sign,
        has_mean_ranks=bool(over_all) and by_sign,
        has_diverged_cells=any(g.diverged for each in datasets.values() for g in each.comparable),
    )


def _scores(
    results: DatasetResults, baselines: Baselines, with_sd: bool
) -> tuple[list[Score], list[Score]]:
    metric, groups = results.metric, results.comparable
    marks = _marks(groups, results)
    sds = (scale(metric) * g.values.std(ddof=1) for g in groups if len(g.values) > 1)
    spreads = [sd for sd in sds if sd > 0]

    def spelled(values: Sample, is_bound: bool = False) -> str:
        if not len(values) or np.isnan(values).any():
            return MISSING
        has_sd = with_sd and len(values) > 1 and not is_bound
        shown = [values.mean(), values.std(ddof=1)] if has_sd else [values.mean()]
        places = _places(spreads, metric, values.mean())
        words = (
            significant(v) if places is None else in_places(scale(metric) * v, places)
            for v in shown
        )
        text = " ± ".join(words)
        return f"≥ {text}" if is_bound else text

    def cell(group: Group) -> Score:
        if group.diverged and not with_sd:  # such a table has no room to say how many
            return Score(_DIVERGED)
        return Score(spelled(group.values, bool(group.unreached)), marks[group.name])

    yardsticks = [Score(spelled(np.asarray(own, np.float64))) for own in baselines.values()]
    return list(map(cell, groups)), yardsticks


def _places(spreads: Sequence[float], metric: Metric, mean: float) -> int | None:
    """Two digits of the least SD, but three or four of the mean. None if too large or small."""
    size = abs(mean) or 1
    if metric.is_steps:
        return 0
    if not (metric.is_share or 1e-5 <= size < 1e12):
        return None
    most = _MOST_DIGITS - 1 - math.floor(math.log10(size))
    most = _MOST_PLACES_OF_A_PERCENTAGE if metric.is_share else most
    wanted = 1 - math.floor(math.log10(min(spreads))) if spreads else most
    return max(0, most - 1, min(most, wanted))


def _marks(groups: Sequence[Group], results: DatasetResults) -> dict[str, str]:
    """Holm's correction covers every pair, so the best may be picked after the fact."""
    whole = [g for g in groups if not (g.diverged or g.unreached or math.isnan(g.mean))]
    if not (whole and results.pairs["p_adjusted"].count()):
        return {group.name: "" for group in groups}
    best = (max if results.metric.higher_is_better else min)(whole, key=lambda g: g.mean)
    twins = {group.name: BEST for group in groups if group.identity == best.identity}
    return _against(best.name, results.pairs) | twins


def _against(best: str, pairs: pd.DataFrame) -> dict[str, str]:
    marks = {best: BEST}
    for a, b, verdict in pairs[["a", "b", "verdict"]].to_numpy():
        if best == b:
            marks[a] = _MARKS[verdict]
        elif best == a:
            marks[b] = _MARKS[_OTHER_SIDE.get(verdict, verdict)]
    return marks


def _overall(
    overall: pd.DataFrame, datasets: Mapping[str, DatasetResults], by_sign: bool
) -> list[Score]:
    """Each architecture's error over all datasets as a multiple of the least, or its mean rank.

    One that diverged on some dataset gets none, since the rest would flatter it. A dataset that
    some lack counts for none.
    """
    if not (complete := [each for each in datasets.values() if each.is_complete]):
        return []
    if by_sign:
        means = pd.DataFrame([each.ranks() for each in complete]).mean(skipna=False)
        words = means.map("{:.2f}".format).where(means.notna(), MISSING)
    else:
        errors = pd.DataFrame([each.errors() for each in complete])
        means = errors.map(math.log).mean(skipna=False)
        words = (means - means.min()).map(math.exp).map(ratio_words)
    if overall.empty or means.count() < 2:
        return []
    marks = _against(str(means.idxmin()), overall)
    return [
        Score(words[str(name)], "" if math.isnan(mean) else marks[str(name)])
        for name, mean in means.items()
    ]


def plain_with_key(table: PaperTable) -> str:
    """The table for a terminal, with a line below it that explains its marks."""
    key = TEMPLATES.text("marks.txt:in_a_terminal", table=table)
    return f"{plain_table(table.cells)}\n{key}".rstrip()
