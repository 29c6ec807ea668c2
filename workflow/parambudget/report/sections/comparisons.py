"""Each pair of architectures compared: as a figure, as tables and in sentences."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from parambudget.analysis.metrics import Metric
from parambudget.analysis.statistics import ALPHA
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, badge, element, folded, note, stacked, table
from parambudget.report.section import Piece, ReportSection, figure_piece
from parambudget.report.style import GREY, new_figure
from parambudget.report.wording import MISSING, amount, capitalised, counted, listed, p_value, scale

_MOST_PAIRS = 45
_PAIRS_ON_A_SCREEN = 15
_MARGIN_COLOUR = "#e3edf4"
_KINDS = {"better": "better or worse", "worse": "better or worse"}
# A marker, and what fills it. The colours are taken: they stand for architectures.
_LOOKS = {
    "better or worse": ("o", "black"),
    "equivalent": ("s", "#aaaaaa"),
    "inconclusive": ("o", "white"),
}


_DIFFERENT = ("better", "worse")
_MOST_WINNERS = 4


def forest_plot(inputs: ReportInputs) -> Figure:
    question, pairs = "Which differences are real, and which matter?", inputs.pairs(inputs.primary)
    shown = np.ones(len(pairs), bool)
    if len(pairs) > _MOST_PAIRS:
        # Chosen by position, not by outcome.
        shown = (pairs["a"] == pairs["a"].iloc[0]).to_numpy()
        question += " (Pairs with the first architecture.)"
    names = zip(pairs["a"][shown], pairs["b"][shown], strict=True)
    labels = [textwrap.fill(f"{a} − {b}", 34) for a, b in names]
    row_inches = max(0.28, 0.17 * max(len(label.splitlines()) for label in labels))
    figure = new_figure(question, inputs.condition, 2.1 + row_inches * len(labels))
    panels = figure.subplots(1, len(inputs.main_metrics), sharey=True)
    for axes, metric in zip(panels, inputs.main_metrics, strict=True):
        _draw_differences(
            axes, inputs.pairs(metric)[shown], metric, inputs.equivalence_margin(metric)
        )
        axes.set_yticks(range(len(labels)), labels)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.tick_params(labeltop=len(labels) > _PAIRS_ON_A_SCREEN)
    figure.legend(_key().values(), _key(), loc="outside lower center", ncols=3)
    return figure


def _draw_differences(axes: Axes, pairs: pd.DataFrame, metric: Metric, margin: float) -> None:
    rows, kinds = np.arange(len(pairs)), pairs["verdict"].replace(_KINDS).to_numpy()
    columns = ["difference", "low", "high", "joint_low", "joint_high"]
    differences, *ends = scale(metric) * pairs[columns].to_numpy(dtype=float).T
    axes.axvspan(-scale(metric) * margin, scale(metric) * margin, color=_MARGIN_COLOUR, zorder=0)
    axes.axvline(0, color=GREY, lw=0.8)
    axes.hlines(rows, ends[0], ends[1], color="black", lw=2.5)
    axes.hlines(rows, ends[2], ends[3], color="black", lw=0.8)
    for kind, (marker, fill) in _LOOKS.items():
        own = kinds == kind
        axes.plot(differences[own], rows[own], marker, color="black", mfc=fill, ms=5.5)
    better = "higher" if metric.higher_is_better else "lower"
    axes.set_title(f"{capitalised(metric.words)}\n({pairs['role'].iloc[0]})")
    axes.set_xlabel(f"Difference ({metric.unit})\n{better} is better")
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(False, axis="y")


def _key() -> dict[str, Artist]:
    """The legend's entries, in its order, which goes down the columns."""
    intervals = {
        "95% over seeds": Line2D([], [], color="black", lw=2.5),
        "95% over seeds and test examples": Line2D([], [], color="black", lw=0.8),
        "margin": Patch(color=_MARGIN_COLOUR),
    }
    key: dict[str, Artist] = {}
    for (kind, (marker, fill)), (label, line) in zip(
        _LOOKS.items(), intervals.items(), strict=True
    ):
        key |= {kind: Line2D([], [], color="black", marker=marker, mfc=fill, ls=""), label: line}
    return key


def comparisons_table(inputs: ReportInputs, metric: Metric) -> Table:
    def cells(row: dict[Any, Any]) -> list[object]:
        beats, seeds = row["probability_a_beats_b"], row["seeds_needed"]
        advice = f"the margin needs about {counted(seeds, 'seed')}" if seeds else ""
        if seeds and seeds <= len(inputs.study.seeds):
            advice += ", which the study has"
        return [
            row["a"],
            row["b"],
            verdict_cell(row["verdict"], "paired by seed" * row["paired"], row["note"], advice),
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
        "95% interval over seeds",
        "Over seeds and test examples",
        "Adjusted p",
        "Pairs of runs won by a",
    ]
    return stacked(
        {
            p.condition: Table(headers, list(map(cells, p.pairs(metric).to_dict("records"))), 3)
            for p in inputs.by_condition()
        }
    )


def verdict_cell(verdict: str, *notes: object) -> Markup:
    texts = (text for text in notes if text and isinstance(text, str))  # an empty cell is NaN
    return element("div", badge(verdict)) + note("; ".join(texts))


def interval_words(metric: Metric, low: float, high: float) -> str:
    if math.isnan(low):
        return MISSING
    return f"{amount(metric, low, '+')} to {amount(metric, high, '+')}"


def pair_sentences(inputs: ReportInputs) -> list[str]:
    """Say what the verdicts are: by name for one condition, and by number for several."""
    metric, pairs = inputs.primary, inputs.pairs(inputs.primary)
    tested, untested = pairs[pairs["p_adjusted"].notna()], pairs[pairs["p_adjusted"].isna()]
    reasons = "; ".join(untested["note"].unique())
    if tested.empty:
        return [] if pairs.empty else [f"No pair could be tested: {reasons}."]
    wins = tested[tested["verdict"].isin(_DIFFERENT)]
    scope = "" if untested.empty else f" in the {counted(len(tested), 'pair')} with a test"
    no_winner = f"No difference in {metric.words} stands out from the noise of seeds{scope}."
    return [
        no_winner if wins.empty else _winners(inputs, wins),
        *_caveats(inputs, wins),
        _equivalent(inputs, tested[tested["verdict"] == "equivalent"]),
        _inconclusive(inputs, tested[tested["verdict"] == "inconclusive"]),
        f"{counted(len(untested), 'pair')} could not be tested: {reasons}." if reasons else "",
        "The tests allow for the pairs of one condition, not for the number of conditions."
        if _is_pooled(inputs)
        else "",
    ]


def advice_on_seeds(inputs: ReportInputs) -> str:
    needed = inputs.pairs(inputs.primary)["seeds_needed"].dropna()
    if needed.empty:
        return ""
    margin = inputs.equivalence_words(inputs.primary)
    more = needed[needed > len(inputs.study.seeds)]
    if more.empty:
        outlook = "should show with as many seeds as these; a smaller one takes more"
    else:
        seeds = " to ".join(dict.fromkeys(f"{count:,}" for count in (more.min(), more.max())))
        where = "an inconclusive pair"
        if len(more) < len(needed):
            where = f"{len(more):,} of the {len(needed):,} inconclusive pairs"
        outlook = f"would need about {seeds} seeds to show in {where}"
    return (
        f"A difference of {margin}, the margin, {outlook}. Fix the number first, or confirm on "
        "fresh seeds: adding seeds until a verdict appears names false winners."
    )


def _is_pooled(inputs: ReportInputs) -> bool:
    return bool(inputs.study.vary.varied())


def _winners(inputs: ReportInputs, wins: pd.DataFrame) -> str:
    losers = defaultdict(list)
    for a, b, verdict in zip(wins["a"], wins["b"], wins["verdict"], strict=True):
        winner, loser = (a, b) if verdict == "better" else (b, a)
        losers[winner].append(loser)
    ranked = sorted(losers, key=lambda name: -len(losers[name]))
    clauses = [
        f"{name} wins {counted(len(losers[name]), 'comparison')}"
        if _is_pooled(inputs)
        else f"{name} beats {listed(losers[name])}"
        for name in ranked[:_MOST_WINNERS]
    ]
    if rest := sum(len(losers[name]) for name in ranked[_MOST_WINNERS:]):
        clauses.append(f"others win {rest:,} more")
    return f"Beyond the noise of seeds, {'; '.join(clauses)}."


def _caveats(inputs: ReportInputs, wins: pd.DataFrame) -> list[str]:
    metric = inputs.primary
    margin = f"the margin of {inputs.equivalence_words(metric)}"
    surely_small = wins["p_equivalence"] < ALPHA
    looks_small = wins["p_equivalence"].ge(ALPHA) & (wins["difference"].abs() < wins["margin"])
    fragile = (wins["joint_low"] <= 0) & (wins["joint_high"] >= 0)
    caveats = {
        f"real, but inside {margin}": surely_small,
        f"estimated to lie inside {margin}": looks_small,
        "within the noise once that of the test set counts too": fragile,
        "shown for this test set alone, whose own noise is in no interval": wins["joint_low"].isna()
        & bool(metric.measure),
    }
    return [f"{_so_many(of)} {says}." for says, of in caveats.items() if of.any()]


def _so_many(chosen: "pd.Series[bool]") -> str:
    if chosen.all():
        return "That difference is" if len(chosen) == 1 else "These differences are"
    return f"Of these {len(chosen):,} differences, {chosen.sum():,} {_is(chosen.sum())}"


def _equivalent(inputs: ReportInputs, pairs: pd.DataFrame) -> str:
    if pairs.empty:
        return ""
    names = listed((f"{a} with {b}" for a, b in zip(pairs["a"], pairs["b"], strict=True)), most=4)
    margin = inputs.equivalence_words(inputs.primary)
    opening = f"{counted(len(pairs), 'pair')} {_is(len(pairs))} equivalent within {margin}"
    return f"{opening}." if _is_pooled(inputs) else f"{opening}: {names}."


def _inconclusive(inputs: ReportInputs, pairs: pd.DataFrame) -> str:
    if pairs.empty:
        return ""
    opening = f"{counted(len(pairs), 'pair')} {_is(len(pairs))} inconclusive"
    if pairs["p_equivalence"].isna().any():  # runs that were cut off put no limit on a difference
        return f"{opening}."
    return f"{opening}, with room for differences of up to {widest_difference(inputs, pairs)}."


def widest_difference(inputs: ReportInputs, rows: pd.DataFrame) -> str:
    widest = max(rows["high"].max(), -rows["low"].min())
    return f"{amount(inputs.primary, widest)} {inputs.primary.unit}"


def _is(count: int) -> str:
    return "is" if count == 1 else "are"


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
    the two are *equivalent* if two one-sided tests place their difference inside the margin, and
    *inconclusive* if not. Those tests amount to a 90% interval, so the 95% one may reach a little
    past the margin. Each interval holds for its own pair, while the p-values allow for the number
    of pairs, so an interval can exclude zero without a winner. Verdicts speak of this one test set;
    the thin intervals, where a metric has them, add the noise of drawing another.

    Only the primary metric makes the findings. The others are exploratory: confirm what they
    suggest on fresh seeds. The seeds that "the margin needs" would find a difference of its size
    four times in five. Fix that number before training, since adding seeds until a verdict appears
    names false winners.""",
    figure_piece(forest_plot),
    Piece("comparisons", _tables),
    when=lambda inputs: len(inputs.comparisons),
)
