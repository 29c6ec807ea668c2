"""Each pair of architectures compared: as a figure, as tables and in sentences."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from parambudget.report.forests import allowed_for, forest_of_pairs, scores_and_differences
from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import Table, badge, element, folded, note, stacked, table
from parambudget.report.pieces import Piece, figure_piece
from parambudget.report.prose import TEMPLATES
from parambudget.report.wording import MISSING, amount, capitalised, interval_words, p_value
from parambudget.tasks.metrics import Metric


def forest_plot(inputs: DatasetInputs) -> Figure:
    return forest_of_pairs(inputs.comparisons, inputs.main_metrics, inputs.condition)


def main_result(inputs: DatasetInputs) -> Figure:
    scores = {
        each.title: each.score(inputs.primary)
        for name, each in inputs.baselines.items()
        if name != "trivial"  # which is so far off that it would squeeze the networks together
    }
    known = {model: score for model, score in scores.items() if not math.isnan(score)}
    return scores_and_differences(inputs.results, known)


def comparisons_table(inputs: DatasetInputs, metric: Metric, source: str = "comparisons") -> Table:
    def pairs(part: DatasetInputs) -> pd.DataFrame:
        return part.table(source)[part.table(source)["metric"] == metric.name]

    def cells(row: dict[Any, Any]) -> list[object]:
        beats = row["probability_a_beats_b"]
        shares_seeds = row["paired"] and inputs.noise == "seeds" and source == "comparisons"
        pairing = "paired by seed" if shares_seeds else ""
        return [
            row["a"],
            row["b"],
            verdict_cell(row["verdict"], pairing, row["note"], _advice(inputs, row)),
            amount(metric, row["difference"], "+"),
            interval_words(metric, row["low"], row["high"]),
            interval_words(metric, row["joint_low"], row["joint_high"]) if over == "seeds" else "",
            p_value(row["p_adjusted"]),
            MISSING if math.isnan(beats) else f"{beats:.0%}",
        ]

    over = allowed_for(pairs(inputs))
    headers = [
        "a",
        "b",
        "Verdict on a",
        f"a − b ({metric.unit})",
        f"95% interval over {over}",
        "Over seeds and test examples",
        "Adjusted p",
        "Splits won by a" if inputs.study.splits > 1 else "Pairs of runs won by a",
    ]
    return stacked(
        {
            p.condition: Table(headers, list(map(cells, pairs(p).to_dict("records"))), 3)
            for p in inputs.by_condition()
        }
    ).without_empty_columns()


def _advice(inputs: DatasetInputs, row: dict[Any, Any]) -> str:
    return TEMPLATES.text(
        "pairs.txt:what_would_settle",
        over=row["over"],
        seeds=row["seeds_needed"],
        splits=row["splits_needed"],
        remedy=row["settled_by"] if pd.notna(row["settled_by"]) else "",
        seeds_run=len(inputs.study.seeds),
    )


def verdict_cell(verdict: str, *notes: object) -> Markup:
    texts = (text for text in notes if text and isinstance(text, str))  # an empty cell is NaN
    return element("div", badge(verdict)) + note("; ".join(texts))


def for_each_metric(
    inputs: DatasetInputs,
    tabulate: Callable[[DatasetInputs, Metric], Table],
    title: Callable[[Metric], str],
) -> Markup:
    """A table for each metric, with the exploratory ones folded away."""

    def shown(metric: Metric) -> Markup:
        role = "primary" if metric == inputs.primary else "exploratory"
        heading = f"{capitalised(metric.words)} ({role}), {title(metric)}"
        content = table(tabulate(inputs, metric))
        return element("h4", heading) + content if role == "primary" else folded(heading, content)

    return Markup().join(map(shown, inputs.metrics))


def against_baselines(inputs: DatasetInputs) -> Markup:
    if inputs.table("baseline_comparisons").empty:
        return Markup()
    title = f"Against the untuned baselines, in {inputs.test_metric.words}"
    return folded(
        title, table(comparisons_table(inputs, inputs.test_metric, "baseline_comparisons"))
    )


def _tables(inputs: DatasetInputs) -> Markup:
    of_architectures = for_each_metric(
        inputs,
        comparisons_table,
        lambda metric: f"with a margin of {inputs.equivalence_words(metric)}",
    )
    return of_architectures + against_baselines(inputs)


PIECES: list[Piece[DatasetInputs]] = [
    Piece("comparisons", _tables),
    figure_piece(forest_plot),
    figure_piece(main_result),
]
