"""Each pair of architectures compared: as a figure, as tables and in sentences."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from parambudget.analysis.metrics import Metric
from parambudget.analysis.statistics import ALPHA
from parambudget.report.forests import forest_of_pairs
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

_DIFFERENT = ("better", "worse")
_MOST_WINNERS = 4


def forest_plot(inputs: ReportInputs) -> Figure:
    return forest_of_pairs(inputs.comparisons, inputs.main_metrics, inputs.condition)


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


def pair_sentences(inputs: ReportInputs) -> list[str]:
    """Say what the verdicts are: by name for one condition, and by number for several."""
    metric, pairs = inputs.primary, inputs.pairs(inputs.primary)
    tested, untested = pairs[pairs["p_adjusted"].notna()], pairs[pairs["p_adjusted"].isna()]
    reasons = "; ".join(untested["note"].unique())
    if tested.empty:
        return [] if pairs.empty else [f"No pair could be tested: {reasons}."]
    wins = tested[tested["verdict"].isin(_DIFFERENT)]
    scope = "" if untested.empty else f" in the {counted(len(tested), 'pair')} with a test"
    no_winner = (
        f"No difference in {metric.words} stands out from the noise of {inputs.noise}{scope}."
    )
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


def scope_sentence(inputs: ReportInputs, subject: str = "The verdicts") -> str:
    """What the verdicts hold for."""
    splits = inputs.study.splits
    if inputs.pairs(inputs.primary)["p_adjusted"].isna().all():
        return ""
    if splits > 1:
        return (
            f"The test part is fixed, so the {splits} splits redraw only the validation part and "
            f"repeat the choices. {subject} hold for this one test set."
            if inputs.has_fixed_test
            else f"{subject} allow for the luck of the split, the seeds and any tuning, and are "
            "meant for data like this."
        )
    remedy = (
        "With tuning or early stopping, the setting “splits” would repeat those choices on "
        "other validation parts."
        if inputs.has_fixed_test
        else "Another sample may give others. To allow for that, add “splits: 10” to the study."
    )
    return f"{subject} hold for this one split of the data. {remedy}"


def _advice_on_splits(inputs: ReportInputs) -> str:
    remedies = inputs.pairs(inputs.primary)["settled_by"].value_counts(sort=False)
    told = "; ".join(
        f"{counted(count, 'pair')} would need {remedy}" for remedy, count in remedies.items()
    )
    in_time = inputs.study.share_in_last_split < 1 and remedies.filter(like="splits").any()
    smaller = " Splits in time get ever smaller, so more of them need a lower “test_share”."
    return (
        f"If the inconclusive differences are as they seem, {told}.{smaller * bool(in_time)} Fix "
        "any number first: adding runs until a verdict appears names false winners."
    ) * bool(len(remedies))


def advice_on_seeds(inputs: ReportInputs) -> str:
    if inputs.study.splits > 1:
        return _advice_on_splits(inputs)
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
    return f"Beyond the noise of {inputs.noise}, {'; '.join(clauses)}."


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
        & bool(metric.measure and inputs.study.splits == 1),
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
    of pairs, so an interval can exclude zero without a winner.

    Only the primary metric makes the findings. The others are exploratory, and what they suggest
    needs a study of its own.""",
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
    Piece("comparisons", _tables),
    when=lambda inputs: len(inputs.comparisons),
)
