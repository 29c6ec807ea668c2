"""What the verdicts on the primary metric say, in sentences."""

from collections import defaultdict

import pandas as pd

from parambudget.analysis.statistics import ALPHA
from parambudget.report.inputs import ReportInputs
from parambudget.report.wording import amount, counted, listed, margin_words, p_value, unit

_DIFFERENT = ("better", "worse")
_MOST_WINNERS = 4


def pair_sentences(inputs: ReportInputs) -> list[str]:
    """For one condition."""
    pairs = inputs.pairs(inputs.primary)
    tested = pairs.dropna(subset="p_adjusted")
    if tested.empty:
        return [] if pairs.empty else [f"No pair could be tested: {pairs['note'].iloc[0]}."]
    untested = len(pairs) - len(tested)
    return [
        *_winners(inputs, tested[tested["verdict"].isin(_DIFFERENT)]),
        _equivalent(inputs, tested[tested["verdict"] == "equivalent"]),
        _inconclusive(inputs, tested[tested["verdict"] == "inconclusive"]),
        f"{counted(untested, 'pair')} could not be tested." if untested else "",
    ]


def tally_over_conditions(inputs: ReportInputs) -> str:
    pairs = inputs.pairs(inputs.primary)
    verdicts = pairs["verdict"].replace(list(_DIFFERENT), "different").value_counts()
    margin = margin_words(inputs.primary, inputs.margin(inputs.primary))
    kinds = {
        "different": "differ beyond the noise of seeds",
        "equivalent": f"are equivalent within {margin}",
        "inconclusive": "are inconclusive",
    }
    return (
        f"Of {counted(len(pairs), 'pair')} of architectures in {pairs['condition'].nunique()} "
        f"conditions, {listed(f'{verdicts.get(kind, 0):,} {says}' for kind, says in kinds.items())}"
        f" in {inputs.primary.words}. The tests allow for the number of pairs within a condition, "
        "not for the number of conditions."
    )


def interaction_sentence(inputs: ReportInputs) -> str:
    metric, subject = inputs.primary, f"effect of architecture on {inputs.primary.words}"
    changes = inputs.changes(metric)
    tested = changes.dropna(subset="p_adjusted")
    if changes.empty:
        return ""
    if tested.empty:
        return f"Whether the {subject} changes between conditions could not be tested."
    row = tested.sort_values("p_adjusted", kind="stable").iloc[0]
    if row["verdict"] == "changes":
        return (
            f"The {subject} changes between conditions. Most clearly, {row['a']} minus {row['b']} "
            f"moves by {amount(metric, row['change'], '+')} {unit(metric)} from "
            f"{row['condition_1']} to {row['condition_2']} "
            f"(adjusted p: {p_value(row['p_adjusted'])})."
        )
    scope = "" if len(tested) == len(changes) else f"in the {len(tested):,} cases with a test, "
    return (
        f"The runs do not show that the {subject} changes between conditions, even where verdicts "
        f"differ; {scope}the intervals allow changes of up to {_reach(inputs, tested)}."
    )


def advice_on_seeds(inputs: ReportInputs) -> str:
    needed = inputs.pairs(inputs.primary)["seeds_needed"].dropna()
    if needed.empty:
        return ""
    seeds = " to ".join(dict.fromkeys(f"{count:,}" for count in (needed.min(), needed.max())))
    return (
        f"A difference of {margin_words(inputs.primary, inputs.margin(inputs.primary))}, the "
        f"margin, would need about {seeds} seeds to show in an inconclusive pair. Fix the number "
        "first, or confirm on fresh seeds: adding seeds until a verdict appears names false "
        "winners."
    )


def _winners(inputs: ReportInputs, wins: pd.DataFrame) -> list[str]:
    metric = inputs.primary
    if wins.empty:
        return [f"No difference in {metric.words} stands out from the noise of seeds."]
    losers = defaultdict(list)
    for a, b, verdict in zip(wins["a"], wins["b"], wins["verdict"], strict=True):
        winner, loser = (a, b) if verdict == "better" else (b, a)
        losers[winner].append(loser)
    ranked = sorted(losers, key=lambda name: -len(losers[name]))
    clauses = [f"{name} beats {listed(losers[name])}" for name in ranked[:_MOST_WINNERS]]
    if rest := sum(len(losers[name]) for name in ranked[_MOST_WINNERS:]):
        clauses.append(f"and {counted(rest, 'more pair')} likewise")
    sentences = [f"Beyond the noise of seeds, {'; '.join(clauses)}."]

    margin = f"the margin of {margin_words(metric, inputs.margin(metric))}"
    surely_small = wins["p_equivalence"] < ALPHA
    looks_small = wins["p_equivalence"].ge(ALPHA) & (wins["difference"].abs() < wins["margin"])
    fragile = (wins["joint_low"] <= 0) & (wins["joint_high"] >= 0)
    caveats = {
        f"real, but inside {margin}": surely_small,
        f"estimated to lie inside {margin}": looks_small,
        "within the noise once that of the test set counts too": fragile,
    }
    return sentences + [f"{_so_many(of)} {says}." for says, of in caveats.items() if of.any()]


def _so_many(chosen: "pd.Series[bool]") -> str:
    if chosen.all():
        return "That difference is" if len(chosen) == 1 else "These differences are"
    return f"Of these {len(chosen):,} differences, {chosen.sum():,} {_is(chosen.sum())}"


def _equivalent(inputs: ReportInputs, pairs: pd.DataFrame) -> str:
    if pairs.empty:
        return ""
    names = listed((f"{a} with {b}" for a, b in zip(pairs["a"], pairs["b"], strict=True)), most=4)
    margin = margin_words(inputs.primary, inputs.margin(inputs.primary))
    return f"{counted(len(pairs), 'pair')} {_is(len(pairs))} equivalent within {margin}: {names}."


def _inconclusive(inputs: ReportInputs, pairs: pd.DataFrame) -> str:
    if pairs.empty:
        return ""
    opening = f"{counted(len(pairs), 'pair')} {_is(len(pairs))} inconclusive"
    if pairs["p_equivalence"].isna().any():  # runs that were cut off put no limit on a difference
        return f"{opening}."
    return f"{opening}, with room for differences of up to {_reach(inputs, pairs)}."


def _reach(inputs: ReportInputs, rows: pd.DataFrame) -> str:
    widest = max(rows["high"].max(), -rows["low"].min())
    return f"{amount(inputs.primary, widest)} {unit(inputs.primary)}"


def _is(count: int) -> str:
    return "is" if count == 1 else "are"
