"""Table 1, for a column of a paper: the primary metric, with a mark for each verdict.

A study and `parambudget compare` share it, so it knows only scores and verdicts.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pandas as pd

from parambudget.analysis.comparisons import OTHER_SIDE
from parambudget.analysis.groups import Group, of_networks
from parambudget.analysis.overall import DatasetResults, goes_by_sign, informative
from parambudget.analysis.statistics import Sample
from parambudget.report.markup import BEST, Score, Table, plain_table, stacked
from parambudget.report.prose import TEMPLATES
from parambudget.report.wording import (
    MISSING,
    as_percent,
    capitalised,
    distinct,
    in_places,
    measure_words,
    number,
    ratio_words,
    scale,
    significant,
    with_diverged,
)
from parambudget.study.model import ALPHA
from parambudget.tasks.metrics import Metric

_INSIDE = "worse, but inside the margin"
_MARKS = {"worse": "†", _INSIDE: "§", "equivalent": "≈", "inconclusive": "?", "better": "‡"}
_DIVERGED = "div."
_MOST_PLACES_OF_A_PERCENTAGE, _MOST_DIGITS = 2, 4


@dataclass(frozen=True)
class BaselineRow:
    scores: "pd.Series[float]"  # on each split
    pairs: pd.DataFrame | None = None  # its tests, in which it is b and has the name ""


Baselines = Mapping[str, BaselineRow]  # by title


@dataclass(frozen=True)
class PaperTable:
    """Table 1, with what its caption has to explain."""

    cells: Table
    has_baselines: bool = False
    has_bounds: bool = False  # means that count runs which never reached the threshold
    has_error_ratios: bool = False
    has_mean_ranks: bool = False
    has_diverged_cells: bool = False
    has_intervals: bool = False  # of the differences from the best network
    has_trivial_datasets: bool = False
    has_several_pairs: bool = False
    has_reference: bool = False  # which then takes the place of the best
    has_estimators: bool = False

    @classmethod
    def stacked(cls, parts: Mapping[str, Self]) -> Self:
        """The tables of several conditions as one, each under its heading."""
        cells = stacked({heading: part.cells for heading, part in parts.items()})
        traits = (field.name for field in fields(cls)[1:])
        found = {trait: any(getattr(part, trait) for part in parts.values()) for trait in traits}
        return cls(cells.without_empty_columns([""]), **found)

    @property
    def marks(self) -> dict[str, str]:
        """The mark of each verdict that the table shows."""
        used = {cell.mark for row in self.cells.rows for cell in row if isinstance(cell, Score)}
        return {verdict: mark for verdict, mark in _MARKS.items() if mark in used}


def of_architectures(
    results: DatasetResults,
    facts: Mapping[str, Sequence[str]],
    baselines: Baselines,
    beside: tuple[DatasetResults, Baselines] | None = None,
) -> PaperTable:
    """A row for each architecture and baseline. `facts` has further columns, by header.

    `beside` has the results in another metric, whose means fill a last column.
    """
    metric, groups, blanks = results.metric, results.comparable, [""] * len(baselines)
    names = (with_diverged(group.name, group.diverged) for group in groups)
    differences = _differences(results, results.pairs)
    of_baselines = [
        _differences(results, own.pairs).values() if own.pairs is not None else ()
        for own in baselines.values()
    ]
    columns: dict[str, Sequence[object]] = {
        "Architecture": [*names, *baselines],
        **{header: [*cells, *blanks] for header, cells in facts.items()},
        score_header(metric): _scores(results, baselines, with_sd=True),
        "Difference": [
            *(" ± ".join(differences.get(group.name, ())) for group in groups),
            *(" ± ".join(next(iter(own), ())) for own in of_baselines),
        ],
    }
    if beside:
        columns[score_header(beside[0].metric)] = [s.text for s in _scores(*beside, with_sd=False)]
    rows: list[Sequence[object]] = list(zip(*columns.values(), strict=True))
    return PaperTable(
        Table(list(columns), rows, ruled=frozenset([len(groups)] if baselines else [])),
        has_baselines=bool(baselines),
        has_bounds=any(group.unreached for group in groups),
        has_intervals=bool(differences),
        has_several_pairs=len(groups) > 2,
        has_reference=bool(results.reference),
        has_estimators=len(of_networks(results.runs)) < len(results.runs),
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
    """A row of means for each dataset, and one over all. Below each stand its intervals.

    `has_metrics` adds a column that names each dataset's metric.
    """
    yardsticks = distinct(name for own in baselines.values() for name in own)
    names = distinct(name for each in datasets.values() for name in each.groups)
    rows: list[Sequence[object]] = []

    def add(title: str, metric: str, margin: str, cells: Sequence[object]) -> None:
        blanks = [""] * (len(names) + len(yardsticks) - len(cells))
        rows.append([title, metric if has_metrics else "", margin, *cells, *blanks])

    for name, each in datasets.items():
        own = {
            n: baselines.get(name, {}).get(n, BaselineRow(pd.Series(dtype=float)))
            for n in yardsticks
        }
        margin, scores = (
            scale(each.metric) * each.pairs["margin"].max(),
            _scores(each, own, with_sd=False),
        )
        title = f"{name}°" if each.is_trivial else name
        add(title, measure_words(each.metric), number(margin) if margin > 0 else "", scores)
        if found := _differences(each, each.pairs):
            add("", "", "", [Score(f"±{found[n][1]}") if n in found else "" for n in names])
    by_sign, of_datasets = goes_by_sign(datasets.values()), len(rows)
    over_all, intervals = _overall(overall, datasets, by_sign)
    if over_all:
        margin = overall["margin"].max()
        title = "Mean rank" if by_sign else "Error ratio"
        add(title, "", as_percent(margin) if margin > 0 else "", over_all)
    if any(intervals):
        add("", "", "", intervals)
    if parameters:
        add("Parameters", "", "", list(map(Score, parameters)))
    headers = ["Dataset", "Metric", "Margin", *names, *yardsticks]
    return PaperTable(
        Table(headers, rows, text_columns=2, ruled=frozenset([of_datasets])),
        has_baselines=any(baselines.values()),
        has_error_ratios=bool(over_all) and not by_sign,
        has_mean_ranks=bool(over_all) and by_sign,
        has_diverged_cells=any(g.diverged for each in datasets.values() for g in each.comparable),
        has_intervals=of_datasets > len(datasets),
        has_several_pairs=len(names) > 2,
        has_reference=any(each.reference for each in datasets.values()),
        has_estimators=any(len(of_networks(e.runs)) < len(e.runs) for e in datasets.values()),
        has_trivial_datasets=any(each.is_trivial for each in datasets.values()),
    )


def _scores(results: DatasetResults, baselines: Baselines, with_sd: bool) -> list[Score]:
    """Those of the architectures, and then those of the baselines."""
    marks = _marks(results)

    def spelled(values: Sample, is_bound: bool = False) -> str:
        if not len(values) or np.isnan(values).any():
            return MISSING
        has_sd = with_sd and len(values) > 1 and not is_bound
        shown = [values.mean(), values.std(ddof=1)] if has_sd else [values.mean()]
        text = " ± ".join(_spelled(shown, results, like=values.mean()))
        return f"≥ {text}" if is_bound else text

    def cell(group: Group) -> Score:
        if group.diverged and not with_sd:  # such a table has no room to say how many
            return Score(_DIVERGED)
        return Score(spelled(group.values, bool(group.unreached)), marks[group.name])

    def yardstick(baseline: BaselineRow) -> Score:
        text, best = spelled(np.asarray(baseline.scores, np.float64)), _best(results)
        if baseline.pairs is None or not best or not baseline.pairs["p_adjusted"].count():
            return Score(text)
        return Score(text, _against(best.name, baseline.pairs)[""])

    return [*map(cell, results.comparable), *map(yardstick, baselines.values())]


def _differences(results: DatasetResults, pairs: pd.DataFrame) -> dict[str, list[str]]:
    """Each tested network's difference from the best, and half the width of its interval."""
    if not (best := _best(results)):
        return {}
    found, unreached = {}, {group.name for group in results.comparable if group.unreached}
    for row in pairs.dropna(subset="low").to_dict("records"):
        if best.name in (row["a"], row["b"]) and unreached.isdisjoint((row["a"], row["b"])):
            name, sign = (row["a"], 1) if row["b"] == best.name else (row["b"], -1)
            values = [sign * row["difference"], (row["high"] - row["low"]) / 2]
            found[name] = _spelled(values, results, like=best.mean)
    return found


def _spelled(values: Sequence[float], results: DatasetResults, like: float) -> list[str]:
    """Each to the places that suit a mean such as `like`."""
    metric, groups = results.metric, results.comparable
    sds = (scale(metric) * g.values.std(ddof=1) for g in groups if len(g.values) > 1)
    halves = scale(metric) * (results.pairs["high"] - results.pairs["low"]) / 2
    places = _places([spread for spread in (*sds, *halves) if spread > 0], metric, like)
    if places is None:
        return list(map(significant, values))
    return [in_places(scale(metric) * value, places) for value in values]


def _places(spreads: Sequence[float], metric: Metric, mean: float) -> int | None:
    """Two digits of the least spread, but three or four of the mean. None if too large or small."""
    size = abs(mean) or 1
    if metric.is_steps:
        return 0
    if not (metric.is_share or 1e-5 <= size < 1e12):
        return None
    most = _MOST_DIGITS - 1 - math.floor(math.log10(size))
    most = _MOST_PLACES_OF_A_PERCENTAGE if metric.is_share else most
    wanted = 1 - math.floor(math.log10(min(spreads))) if spreads else most
    return max(0, most - 1, min(most, wanted))


def _best(results: DatasetResults) -> Group | None:
    """What the others are marked against: the reference, or else the one with the best mean.

    Holm's correction then covers every pair, so the best may be picked after the fact.
    """
    whole = [g for g in results.comparable if not (g.diverged or g.unreached or math.isnan(g.mean))]
    if not (whole and results.pairs["p_adjusted"].count()):
        return None
    if results.reference:
        return results.groups[results.reference]
    return (max if results.metric.higher_is_better else min)(whole, key=lambda g: g.mean)


def _marks(results: DatasetResults) -> dict[str, str]:
    if not (best := _best(results)):
        return dict.fromkeys(results.groups, "")
    twins = {group.name: BEST for group in results.comparable if group.identity == best.identity}
    return _against(best.name, results.pairs) | twins


def _against(best: str, pairs: pd.DataFrame) -> dict[str, str]:
    marks = {best: BEST}
    for a, b, verdict, p in pairs[["a", "b", "verdict", "p_equivalence"]].to_numpy():
        if best in (a, b):
            name, own = (a, verdict) if best == b else (b, OTHER_SIDE.get(verdict, verdict))
            marks[name] = _MARKS[_INSIDE if own == "worse" and p < ALPHA else own]
    return marks


def _overall(
    overall: pd.DataFrame, datasets: Mapping[str, DatasetResults], by_sign: bool
) -> tuple[list[Score], list[Score | str]]:
    """Each architecture's error as a multiple of the least, or its mean rank, and its interval.

    One that diverged on some dataset gets none, since the rest would flatter it. A dataset that
    some lack counts for none.
    """
    if not (complete := [each for each in informative(datasets.values()) if each.is_complete]):
        return [], []
    reference = complete[0].reference
    if by_sign:
        means = pd.DataFrame([each.ranks() for each in complete]).mean(skipna=False)
        words = means.map("{:.2f}".format).where(means.notna(), MISSING)
    else:
        errors = pd.DataFrame([each.errors() for each in complete])
        means = errors.map(math.log).mean(skipna=False)
        words = (
            (means - (means[reference] if reference else means.min()))
            .map(math.exp)
            .map(ratio_words)
        )
    if overall.empty or means.count() < 2:
        return [], []
    best, names = reference or str(means.idxmin()), list(map(str, means.index))
    marks, intervals = _against(best, overall), dict[str, Score]()
    # An interval that rests on other datasets than its ratio does would mislead.
    same = overall[overall["datasets"] == len(complete)].dropna(subset="low")
    for a, b, low, high in same[["a", "b", "low", "high"]].to_numpy():
        if best in (a, b):
            name, ends = (a, (low, high)) if best == b else (b, (1 / high, 1 / low))
            intervals[name] = Score("–".join(map(ratio_words, ends)))
    cells = [Score(words[n], "" if math.isnan(means[n]) else marks[n]) for n in names]
    return cells, [intervals.get(name, "") for name in names]


def plain_with_key(table: PaperTable) -> str:
    """The table for a terminal, with a line below it that explains its marks."""
    key = TEMPLATES.text("marks.txt:in_a_terminal", table=table)
    return f"{plain_table(table.cells)}\n{key}".rstrip()
