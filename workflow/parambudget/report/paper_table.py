"""Table 1, for a column of a paper: the primary metric, with a mark for each verdict.

A study and `parambudget compare` share it, so it knows only scores and verdicts.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from parambudget.analysis.groups import Group
from parambudget.analysis.overall import DatasetResults, goes_by_sign
from parambudget.analysis.statistics import Sample
from parambudget.report.markup import BEST, Score, Table, plain_table
from parambudget.report.wording import (
    MISSING,
    capitalised,
    in_places,
    listed,
    ratio_words,
    scale,
    significant,
)
from parambudget.tasks.metrics import Metric

_MARKS = {"worse": "†", "equivalent": "≈", "inconclusive": "?", "better": "‡"}
_DIVERGED = "div."
_OTHER_SIDE = {"better": "worse", "worse": "better"}
_MOST_PLACES_OF_A_PERCENTAGE, _MOST_DIGITS = 2, 4

# Each baseline's name, and its score on each split.
Baselines = Mapping[str, "pd.Series[float]"]


def of_architectures(
    results: DatasetResults, facts: Mapping[str, Sequence[str]], baselines: Baselines
) -> Table:
    """A row for each architecture and baseline. `facts` has further columns, by header."""
    metric, groups = results.metric, results.comparable
    scores, of_baselines = _scores(results, baselines, with_sd=True)
    names = (g.name + f" ({g.diverged} diverged)" * bool(g.diverged) for g in groups)
    rows: list[Sequence[object]] = [*zip(names, *facts.values(), scores, strict=True)]
    rows += (
        [name, *[""] * len(facts), score]
        for name, score in zip(baselines, of_baselines, strict=True)
    )
    words = metric.words if metric.unit == "units" else capitalised(metric.words)
    headers = ["Architecture", *facts, f"{words}{' (%)' * metric.is_share}"]
    return Table(headers, rows, ruled=frozenset([len(groups)] * bool(baselines)))


def of_datasets(
    datasets: Mapping[str, DatasetResults],
    overall: pd.DataFrame,
    baselines: Mapping[str, Baselines],
    has_metrics: bool,
    parameters: Sequence[str] = (),
) -> Table:
    """A row of means for each dataset, and one over all. With SDs, it would not fit a column.

    `has_metrics` adds a column that names each dataset's metric.
    """
    yardsticks = list(dict.fromkeys(name for own in baselines.values() for name in own))
    rows: list[Sequence[object]] = []
    for name, each in datasets.items():
        own = {n: baselines.get(name, {}).get(n, pd.Series(dtype=float)) for n in yardsticks}
        metric = [each.metric.words.removeprefix("test ")] * has_metrics
        rows.append([name, *metric, *(s for part in _scores(each, own, False) for s in part)])
    names = list(next(iter(datasets.values())).runs["architecture"].unique())
    by_sign = goes_by_sign(datasets.values())
    below = {
        "Mean rank" if by_sign else "Error ratio": _overall(overall, datasets, by_sign),
        "Parameters": list(map(Score, parameters)),
    }
    rows += (
        [title, *[""] * has_metrics, *cells, *[""] * len(yardsticks)]
        for title, cells in below.items()
        if cells
    )
    headers = ["Dataset", *["Metric"] * has_metrics, *names, *yardsticks]
    return Table(headers, rows, 1 + has_metrics, ruled=frozenset([len(datasets)]))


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
        return "≥ " * is_bound + " ± ".join(words)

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
        Score(words[str(name)], marks[str(name)] * (not math.isnan(mean)))
        for name, mean in means.items()
    ]


def _marks_in(table: Table) -> set[str]:
    return {cell.mark for row in table.rows for cell in row if isinstance(cell, Score)} - {""}


def marks_sentence(table: Table, margin: str) -> str:
    """Explain the marks that a table has. `margin` is such as "1 point"."""
    meanings = {
        "worse": "is worse than it at the 5% level",
        "better": "is better than it at the 5% level",
        "equivalent": f"is equivalent to it within {margin}",
        "inconclusive": "is not shown to be either worse than it or equivalent",
    }
    used = [name for name, mark in _MARKS.items() if mark in _marks_in(table)]
    clauses = listed(
        f"{_MARKS[name]}\N{NO-BREAK SPACE}{'one' if n else 'marks one'} that {meanings[name]}"
        for n, name in enumerate(used)
    )
    return f"The network with the best mean is in bold; {clauses}." * bool(used)


def plain_with_key(table: Table) -> str:
    """The table for a terminal, with a line below it that explains its marks."""
    marks = _marks_in(table)
    used = [f"{mark} {verdict}" for verdict, mark in _MARKS.items() if mark in marks]
    key = f"{BEST} the network with the best mean; against it: {', '.join(used)}" * bool(used)
    return f"{plain_table(table)}\n{key}".rstrip()


def direction_words(metrics: Iterable[Metric]) -> str:
    """Such as "higher is better", or which way each of several metrics goes."""
    ways: dict[str, dict[str, None]] = {}
    for metric in metrics:
        own = ways.setdefault("higher" if metric.higher_is_better else "lower", {})
        own[metric.words.removeprefix("test ")] = None
    if len(ways) == 1:
        return f"{next(iter(ways))} is better"
    return f"{listed(f'{way} {listed(words)}' for way, words in ways.items())} are better"


def datasets_sentence(table: Table) -> str:
    cells = {cell.text for row in table.rows for cell in row if isinstance(cell, Score)}
    sentences = {
        "The error ratio is to the best network, as a geometric mean over the datasets; its marks "
        "go by Wilcoxon's test.": any(row[0] == "Error ratio" for row in table.rows),
        "The marks of the mean rank go by the sign test.": any(
            row[0] == "Mean rank" for row in table.rows
        ),
        f"“{_DIVERGED}” means that a run diverged.": _DIVERGED in cells,
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)
