"""What `parambudget compare` writes and prints: a study's verdicts, on scores from elsewhere."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from parambudget.analysis.comparisons import PairTests, as_table
from parambudget.analysis.csv_files import write_table
from parambudget.analysis.groups import MISSING, groups_of
from parambudget.analysis.overall import DatasetResults, goes_by_sign, overall_table
from parambudget.cli.scores import Request, Scores, read_scores
from parambudget.report.facts.verdicts import OverDatasets
from parambudget.report.forests import forest_of_datasets, forest_of_pairs, ranks_on_datasets
from parambudget.report.latex import latex_table
from parambudget.report.markup import Table, markdown_table, plain_bullet, plain_table
from parambudget.report.overview import overall_cells
from parambudget.report.paper_table import (
    PaperTable,
    of_architectures,
    of_datasets,
    plain_with_key,
    score_header,
)
from parambudget.report.prose import TEMPLATES
from parambudget.report.style import save_figure
from parambudget.report.wording import amount, distinct, interval_words, p_value, scale
from parambudget.study.model import Margins
from parambudget.system.files import write_atomically
from parambudget.tasks.metrics import Metric

_MOST_DRAWN = 100  # datasets

# For each condition, the results on each dataset. If the file has no such column, the name is "".
Conditions = Mapping[str, Mapping[str, DatasetResults]]


def compare(request: Request, margin: float | None, folder: Path) -> Iterator[str]:
    """Write the tables and the figure, and yield the paragraphs to print."""
    parts, understood = read_scores(request)
    conditions: dict[str, dict[str, DatasetResults]] = defaultdict(dict)
    for part in parts:
        tests = PairTests.among(
            groups_of(part.runs, part.metric), part.metric, margin or _margin(part)
        )
        results = DatasetResults(part.metric, part.runs, as_table(tests.comparisons()))
        conditions[part.condition][part.dataset] = results
    has_datasets = bool(parts[0].dataset)
    of_ratios = parts[0].runs["margin_error_ratio"].fillna(Margins().error_ratio).iloc[0]
    overall = {
        c: overall_table(list(own.values()) if has_datasets else [], of_ratios)
        for c, own in conditions.items()
    }

    pairs = (
        _labelled(conditions[p.condition][p.dataset].comparisons, p.dataset, p.condition)
        for p in parts
    )
    write_table(pd.concat(pairs), folder / "comparisons.csv")
    write_table(pd.concat(_labelled(t, "", c) for c, t in overall.items()), folder / "overall.csv")
    scores = _table_one(conditions, overall)
    caption = _caption(request, parts, scores, conditions)
    write_atomically(
        folder / "table1.tex", latex_table(scores.cells, caption, folder.resolve().name)
    )
    write_atomically(folder / "table1.md", markdown_table(scores.cells, caption))
    for number, (condition, own) in enumerate(conditions.items(), start=1):
        save_figure(
            partial(_figure, own, overall[condition], condition),
            folder / ("forest_plot" if number == 1 else f"forest_plot-{number}"),
        )

    yield "\n".join(map(plain_bullet, [*understood, *_readings(request, parts, conditions)]))
    yield plain_with_key(scores)
    for condition, own in conditions.items():
        table = overall_cells(overall[condition]) if has_datasets else _verdicts(own[""])
        sentences = _over_datasets(overall[condition], own)
        yield "\n".join(
            filter(None, [condition, plain_table(table), *map(plain_bullet, sentences)])
        )
    yield f"Wrote comparisons.csv, overall.csv, forest_plot and table1 to {folder}"


def _over_datasets(overall: pd.DataFrame, datasets: Mapping[str, DatasetResults]) -> list[str]:
    if overall.empty:
        return []
    found = OverDatasets.of(overall, datasets)
    return [
        TEMPLATES.text("over_datasets.txt:verdict", overall=found),
        *TEMPLATES.paragraphs("over_datasets.txt:remarks", overall=found),
    ]


def _figure(own: Mapping[str, DatasetResults], overall: pd.DataFrame, condition: str) -> Figure:
    if "" in own:
        return forest_of_pairs(own[""].comparisons, [own[""].metric], condition)
    if len(own) > _MOST_DRAWN:
        condition = f"{condition} Only the first {_MOST_DRAWN} datasets have a row.".strip()
    if overall["error_ratio"].isna().all():
        return ranks_on_datasets(own, _MOST_DRAWN, condition)
    return forest_of_datasets(dict(islice(own.items(), _MOST_DRAWN)), overall, {}, condition)


def _margin(part: Scores) -> float:
    """The margin of the study that made the scores, or else a study's default for the metric."""
    if part.runs["margin"].count():
        return float(part.runs["margin"].dropna().iloc[0])
    defaults, metric = Margins().model_dump(), part.metric
    default = defaults.get(metric.name) or defaults.get(f"test_{metric.name.lower()}")
    is_percentage = metric.higher_is_better and metric.perfect == 100
    if default and (metric.unit != "units" or is_percentage):
        return float(metric.perfect * default)
    return math.nan


def _labelled(table: pd.DataFrame, dataset: str, condition: str) -> pd.DataFrame:
    labels = {name: v for name, v in (("dataset", dataset), ("condition", condition)) if v}
    return table.assign(**labels)[[*labels, *table.columns]]


def _table_one(conditions: Conditions, overall: Mapping[str, pd.DataFrame]) -> PaperTable:
    names = {each.metric.name for own in conditions.values() for each in own.values()}
    tables, has_metrics = {}, len(names) > 1
    for condition, own in conditions.items():
        if "" not in own:
            tables[condition] = of_datasets(own, overall[condition], {}, has_metrics)
            continue
        runs = (own[""].runs["status"] != MISSING).groupby(own[""].runs["architecture"], sort=False)
        table = of_architectures(own[""], {"Runs": [f"{count:,}" for count in runs.sum()]}, {})
        if has_metrics:  # then each condition's heading names its own
            condition = f"{condition}: {score_header(own[''].metric)}"
            cells = replace(table.cells, headers=["Architecture", "Runs", "Score", "Difference"])
            table = replace(table, cells=cells)
        tables[condition] = table
    return PaperTable.stacked(tables)


def _verdicts(results: DatasetResults) -> Table:
    metric = results.metric
    rows = [
        [
            *(row[column] for column in ("a", "b", "verdict")),
            row["note"] or (f"may be settled by {row['settled_by']}" if row["settled_by"] else ""),
            amount(metric, row["difference"], "+"),
            interval_words(metric, row["low"], row["high"]),
            p_value(row["p_adjusted"]),
        ]
        for row in results.pairs.to_dict("records")
    ]
    headers = [
        "a",
        "b",
        "Verdict on a",
        "Note",
        f"a − b ({metric.unit})",
        "95% interval",
        "Adjusted p",
    ]
    return Table(headers, rows, text_columns=4).without_empty_columns()


def _metrics(parts: list[Scores]) -> list[Metric]:
    return list({part.metric.name: part.metric for part in parts}.values())


def _has_repeats(parts: list[Scores]) -> bool:
    return any(part.runs["architecture"].duplicated().any() for part in parts)


def _caption(
    request: Request, parts: list[Scores], table: PaperTable, conditions: Conditions
) -> str:
    lone = [own[""] for own in conditions.values() if "" in own]
    return TEMPLATES.text(
        "compare.txt",
        table=table,
        margins=[scale(each.metric) * m for each in lone for m in each.pairs["margin"].dropna()],
        file=request.path.name,
        metrics=_metrics(parts),
        has_datasets=bool(parts[0].dataset),
        over=distinct("splits" if "split" in part.runs else "seeds" for part in parts),
        has_repeats=_has_repeats(parts),
        leaves_out_failures=request.shared,
    )


def _readings(request: Request, parts: list[Scores], conditions: Conditions) -> Iterator[str]:
    """Say how the file was understood, so that the user can spot a wrong guess."""
    by_sign = parts[0].dataset and any(goes_by_sign(own.values()) for own in conditions.values())
    if by_sign:
        yield (
            "The scores take either sign, and so give no ratio. Over the datasets, the sign test "
            "counts on how many each architecture is ahead."
        )
    for metric in _metrics(parts):
        own = (conditions[p.condition][p.dataset] for p in parts if p.metric.name == metric.name)
        margins = pd.concat(each.pairs["margin"] for each in own).dropna().unique()
        margin = (
            f"The margin is {margins[0]:g}." if len(margins) == 1 else "Margins differ by dataset."
        )
        better = "higher" if metric.higher_is_better else "lower"
        yield (
            f"In {metric.name}, {better} counts as better. "
            f"{margin if len(margins) else 'Without --margin, no pair is called equivalent.'}"
        )
        if parts[0].dataset and metric.higher_is_better and not by_sign:
            error = "1 ÷" if metric.perfect == math.inf else f"{metric.perfect:g} −"
            yield f"For the ratios, the error is {error} {metric.name}."
    shares = (p.runs["test_share"].iloc[0] for p in parts if "split" in p.runs)
    if any(abs(share - (request.test_share or 0)) > 0.01 for share in shares):
        yield "The study's own column `test_share` differs from --test-share, and was used."
    counts = (
        p.runs.groupby([c for c in ("architecture", "split") if c in p.runs]).size() for p in parts
    )
    if any(count.nunique() > 1 for count in counts):
        yield (
            "The numbers of seeds are unequal. If failed runs were left out, the others are no "
            "fair sample."
        )
    if any(part.runs["run"].iloc[0] for part in parts):
        yield (
            "The file has no scores of single examples. So where the study's tests used those, its "
            "intervals and verdicts differ from these."
        )
    if not any("split" in part.runs for part in parts) and _has_repeats(parts):
        yield (
            "The verdicts on a dataset allow for the luck of seeds, and hold for this one split. "
            "If the runs differ in their splits or folds, name that column with --split."
        )
