"""The verdicts on the pairs of architectures, in sentences."""

from collections import Counter, defaultdict

import pandas as pd

from parambudget.analysis.statistics import ALPHA
from parambudget.report.inputs import ReportInputs
from parambudget.report.wording import amount, count_range, counted, listed, rough

_MOST_WINNERS = 4


def wins_among(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs[pairs["verdict"].isin(("better", "worse"))]


def pair_sentences(inputs: ReportInputs) -> list[str]:
    """Say what the verdicts are: by name for one condition, and by number for several."""
    metric, pairs = inputs.primary, inputs.pairs(inputs.primary)
    tested, untested = pairs[pairs["p_adjusted"].notna()], pairs[pairs["p_adjusted"].isna()]
    reasons = "; ".join(untested["note"].unique())
    if tested.empty:
        return [] if pairs.empty else [f"No pair could be tested: {reasons}."]
    wins = wins_among(tested)
    scope = "" if untested.empty else f" in the {counted(len(tested), 'pair')} with a test"
    no_winner = (
        f"No difference in {metric.words} stands out from the noise of {inputs.noise}{scope}."
    )
    return [
        no_winner
        if wins.empty
        else f"Beyond the noise of {inputs.noise}, {who_wins(inputs, wins)}.",
        *caveats(inputs, wins),
        _equivalent(inputs, tested[tested["verdict"] == "equivalent"]),
        _inconclusive(inputs, tested[tested["verdict"] == "inconclusive"]),
        f"{counted(len(untested), 'pair')} could not be tested: {reasons}." if reasons else "",
        "The tests allow for the pairs of one condition, not for the number of conditions."
        if _is_pooled(inputs)
        else "",
    ]


def scope_sentence(inputs: ReportInputs, subject: str = "The verdicts") -> str:
    """What the verdicts allow for, and how to allow for more."""
    splits = inputs.study.splits
    if inputs.pairs(inputs.primary)["p_adjusted"].isna().all():
        return ""
    if splits > 1:
        return (
            f"The test part is fixed, so the {splits} splits redraw only the validation part and "
            f"repeat the choices. {subject} hold for this one test set."
            if inputs.has_fixed_test
            else f"{subject} allow for the luck of the split, the seeds and any tuning."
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
    in_time = inputs.source.is_in_time and remedies.filter(like="splits").any()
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
        where = "an inconclusive pair"
        if len(more) < len(needed):
            where = f"{len(more):,} of the {len(needed):,} inconclusive pairs"
        outlook = f"would need about {count_range(more)} seeds to show in {where}"
    return (
        f"A difference of {margin}, the margin, {outlook}. Fix the number first, or confirm on "
        "fresh seeds: adding seeds until a verdict appears names false winners."
    )


def _is_pooled(inputs: ReportInputs) -> bool:
    return bool(inputs.study.vary.varied())


def who_wins(inputs: ReportInputs, wins: pd.DataFrame) -> str:
    """Who beats whom and, for the rows of several conditions, under how many of them."""
    losers: dict[str, Counter[str]] = defaultdict(Counter)
    for a, b, verdict in zip(wins["a"], wins["b"], wins["verdict"], strict=True):
        winner, loser = (a, b) if verdict == "better" else (b, a)
        losers[winner][loser] += 1
    ranked, clauses = sorted(losers, key=lambda name: -losers[name].total()), list[str]()
    is_pooled = _is_pooled(inputs)
    for name in ranked[:_MOST_WINNERS]:
        beaten = (
            # The first count says what all of them count.
            loser + f" ({count if clauses or n else counted(count, 'condition')})" * is_pooled
            for n, (loser, count) in enumerate(losers[name].most_common())
        )
        clauses.append(f"{name} beats {listed(beaten)}")
    if rest := sum(losers[name].total() for name in ranked[_MOST_WINNERS:]):
        clauses.append(f"others win {rest:,} more")
    return "; ".join(clauses)


def caveats(inputs: ReportInputs, wins: pd.DataFrame) -> list[str]:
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
    size = amount(inputs.primary, widest) if inputs.primary.is_share else rough(widest)
    return f"{size} {inputs.primary.unit}"


def _is(count: int) -> str:
    return "is" if count == 1 else "are"
