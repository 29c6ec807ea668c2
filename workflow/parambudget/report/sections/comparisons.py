"""Each pair of architectures compared: as a figure, as tables and in sentences."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from parambudget.report.forests import forest_of_pairs, scores_and_differences
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, badge, element, folded, note, stacked, table
from parambudget.report.section import Piece, ReportSection, figure_piece
from parambudget.report.wording import (
    MISSING,
    amount,
    capitalised,
    counted,
    interval_words,
    listed,
    p_value,
)
from parambudget.tasks.metrics import Metric


def forest_plot(inputs: ReportInputs) -> Figure:
    return forest_of_pairs(inputs.comparisons, inputs.main_metrics, inputs.condition)


def main_result(inputs: ReportInputs) -> Figure:
    scores = {
        each.model: inputs.baseline_score(name, inputs.primary)
        for name, each in inputs.baselines.items()
        if name != "trivial"  # which is so far off that it would squeeze the networks together
    }
    known = {model: score for model, score in scores.items() if not math.isnan(score)}
    return scores_and_differences(inputs.results, known)


def comparisons_table(inputs: ReportInputs, metric: Metric) -> Table:
    def cells(row: dict[Any, Any]) -> list[object]:
        beats, is_paired = row["probability_a_beats_b"], row["paired"] and row["over"] == "seeds"
        return [
            row["a"],
            row["b"],
            verdict_cell(
                row["verdict"], "paired by seed" * is_paired, row["note"], _advice(inputs, row)
            ),
            amount(metric, row["difference"], "+"),
            interval_words(metric, row["low"], row["high"]),
            interval_words(metric, row["joint_low"], row["joint_high"]),
            p_value(row["p_adjusted"]),
            MISSING if math.isnan(beats) else f"{beats:.0%}",
        ]

    headers = [
        "a",
        "b",
        "Verdict on a",
        f"a − b ({metric.unit})",
        f"95% interval over {inputs.noise}",
        "Over seeds and test examples",
        "Adjusted p",
        "Splits won by a" if inputs.study.splits > 1 else "Pairs of runs won by a",
    ]
    return stacked(
        {
            p.condition: Table(headers, list(map(cells, p.pairs(metric).to_dict("records"))), 3)
            for p in inputs.by_condition()
        }
    ).without_empty_columns()


def _advice(inputs: ReportInputs, row: dict[Any, Any]) -> str:
    seeds = row["seeds_needed"]
    if row["over"] == "seeds":
        has_them = ", which the study has" * bool(seeds and seeds <= len(inputs.study.seeds))
        return f"the margin needs about {counted(seeds, 'seed')}{has_them}" if seeds else ""
    needs = [
        counted(n, noun) for n, noun in ((seeds, "seed"), (row["splits_needed"], "split")) if n
    ]
    if needs or pd.isna(row["settled_by"]):
        return f"about {listed(needs)} may settle it" * bool(needs)
    return f"only {row['settled_by']} would settle it"


def verdict_cell(verdict: str, *notes: object) -> Markup:
    texts = (text for text in notes if text and isinstance(text, str))  # an empty cell is NaN
    return element("div", badge(verdict)) + note("; ".join(texts))


def for_each_metric(
    inputs: ReportInputs,
    tabulate: Callable[[ReportInputs, Metric], Table],
    title: Callable[[Metric], str],
) -> Markup:
    """A table for each metric, with the exploratory ones folded away."""

    def shown(metric: Metric) -> Markup:
        role = "primary" if metric == inputs.primary else "exploratory"
        heading = f"{capitalised(metric.words)} ({role}), {title(metric)}"
        content = table(tabulate(inputs, metric))
        return element("h4", heading) + content if role == "primary" else folded(heading, content)

    return Markup().join(map(shown, inputs.metrics))


def _tables(inputs: ReportInputs) -> Markup:
    return for_each_metric(
        inputs,
        comparisons_table,
        lambda metric: f"with a margin of {inputs.equivalence_words(metric)}",
    )


SECTION = ReportSection(
    """## Comparisons

    An architecture is *better* or *worse* than another if the adjusted p is below 0.05. Otherwise
    the two are *equivalent* if their difference is shown to lie inside the margin, and
    *inconclusive* if not. Only the primary metric makes the answer. The others are exploratory, and
    what they suggest needs a study of its own.""",
    Piece("comparisons", _tables),
    when=lambda inputs: len(inputs.comparisons),
)
DETAILS = ReportSection(
    """## Reading the comparisons

    Equivalence goes by two one-sided tests. Those amount to a 90% interval, so the 95% one may
    reach a little past the margin. Each interval holds for its own pair, while the p-values allow
    for the number of pairs, so an interval can exclude zero without a winner.""",
    ReportSection(
        """Verdicts speak of this one test set; the thin intervals, where a metric has them, add the
        noise of drawing another. The seeds that "the margin needs" would find a difference of its
        size four times in five. Fix that number before training, since adding seeds until a verdict
        appears names false winners.""",
        when=lambda inputs: inputs.study.splits == 1,
    ),
    ReportSection(
        """Each split gives one difference, between the means of its seeds. Splits share their
        examples, so the test has Nadeau and Bengio's correction, and no number of splits makes an
        interval as narrow as new data would. What "may settle" a pair would find its present
        difference, or one of the margin's size, four times in five.""",
        when=lambda inputs: inputs.study.splits > 1,
    ),
    figure_piece(forest_plot),
    when=lambda inputs: len(inputs.comparisons),
)
PICTURE = ReportSection(figure_piece(main_result), when=lambda i: len(i.by_condition()) == 1)
