"""A study's question, and its answer in a few sentences that say no more than the verdicts do."""

from collections import defaultdict

import pandas as pd

from parambudget.analysis.groups import TWINS
from parambudget.analysis.overall import fewest_datasets
from parambudget.claims.paper.judge import RULES
from parambudget.report.inputs import ReportInputs
from parambudget.report.overview import overall_verdict
from parambudget.report.pairs import caveats, who_wins, widest_difference, wins_among
from parambudget.report.set_up import dataset_name, parameter_counts
from parambudget.report.wording import amount, counted, listed

_MOST_CONDITIONS = 2  # with sentences of their own
_CANNOT_TELL = "The runs cannot tell"


def question(inputs: ReportInputs) -> str:
    metric = "" if inputs.datasets else f" for {inputs.primary.words}"
    return (
        f"With {parameter_counts(inputs)} parameters, does the architecture matter{metric} on "
        f"{dataset_name(inputs)}?"
    )


def answer(inputs: ReportInputs) -> str:
    parts = inputs.by_condition()
    if len(inputs.study.architectures) == 1:
        return "The study has one architecture, so it compares nothing."
    if len(parts) > _MOST_CONDITIONS:
        return _of_many_conditions(inputs)
    verdict = _over_datasets if inputs.datasets else _verdict
    return " ".join(under(part.condition, verdict(part)) for part in parts)


def under(condition: str, *sentences: str) -> str:
    text = " ".join(filter(None, sentences))
    return f"With {condition}, {_continued(text)}" if text and condition else text


def _continued(sentence: str) -> str:
    """A sentence as it stands after a comma or a colon."""
    return sentence[0].lower() + sentence[1:]


def _verdict(inputs: ReportInputs) -> str:
    """On the pairs of one dataset, under one condition or under all."""
    metric, pairs = inputs.primary, inputs.pairs(inputs.primary)
    if len(different := pairs[pairs["note"] != TWINS]):  # whose equality needs no test
        pairs = different
    tested, untested = pairs[pairs["p_adjusted"].notna()], pairs[pairs["p_adjusted"].isna()]
    reasons = "; ".join(untested["note"].unique())
    if tested.empty:
        return f"No pair could be tested: {reasons}."
    rest = [f"{counted(len(untested), 'pair')} could not be tested: {reasons}."] * bool(reasons)
    if len(wins := wins_among(tested)):
        winners = f"Yes: in {metric.words}, {who_wins(inputs, wins)}{_size(inputs, wins)}."
        return " ".join([winners, *caveats(inputs, wins), *rest])
    if (pairs["verdict"] == "equivalent").all():
        names = list(inputs.study.architectures)
        who = listed(names) if len(names) == 2 else f"all {len(names)} architectures"
        margin = inputs.equivalence_words(metric)
        return f"Not by much: {who} are equivalent within {margin} of {metric.words}."
    room = ""
    if tested["p_equivalence"].notna().all():  # runs that were cut off put no limit on a difference
        room = f", but differences of up to {widest_difference(inputs, tested)} remain possible"
    none = f"no difference in {metric.words} stands out from the noise of {inputs.noise}"
    among = "among the pairs with a test, " * bool(rest)
    return " ".join([f"{_CANNOT_TELL}: {among}{none}{room}.", *rest])


def _size(inputs: ReportInputs, wins: pd.DataFrame) -> str:
    if len(wins) > 1 or pd.isna((win := wins.iloc[0])["p_equivalence"]):
        return ""
    sign = -1 if win["difference"] < 0 else 1
    ends = sorted([sign * win["low"], sign * win["high"]])
    size, low, high = (amount(inputs.primary, v) for v in (abs(win["difference"]), *ends))
    return f", by {size} {inputs.primary.unit} (95% interval {low} to {high})"


def _over_datasets(inputs: ReportInputs) -> str:
    text = overall_verdict(inputs.overall, len(inputs.datasets))
    opening = "Yes" if len(wins_among(inputs.overall)) else _CANNOT_TELL
    return f"{opening}: {_continued(text)}"


def _of_many_conditions(inputs: ReportInputs) -> str:
    count = len(inputs.by_condition())
    wins = wins_among(inputs.overall if inputs.datasets else inputs.pairs(inputs.primary))
    if len(wins):
        some = wins["condition"].nunique()
        where = f"Under {'all' if some == count else f'{some} of the'} {count} conditions, yes"
        if inputs.datasets:
            return f"{where}: over {len(inputs.datasets)} datasets, {who_wins(inputs, wins)}."
        return where + _verdict(inputs).removeprefix("Yes")
    if inputs.datasets and not _can_have_a_verdict(inputs):
        return _over_datasets(inputs.by_condition()[0])
    if inputs.datasets:
        return (
            f"{_CANNOT_TELL}: under none of the {count} conditions does an architecture err "
            f"clearly less than another over the {len(inputs.datasets)} datasets."
        )
    text = _verdict(inputs)
    return f"Over all {count} conditions, {_continued(text)}"


def _can_have_a_verdict(inputs: ReportInputs) -> bool:
    pairs = len(inputs.by_condition()[0].overall)
    return bool(inputs.overall["datasets"].max() >= fewest_datasets(pairs))


def scope(inputs: ReportInputs) -> str:
    """What the answer holds for. Empty if nothing was tested."""
    tests = inputs.overall if inputs.datasets else inputs.pairs(inputs.primary)
    if not tests["p_adjusted"].count() or (inputs.datasets and not _can_have_a_verdict(inputs)):
        return ""
    seeds, splits = counted(len(inputs.study.seeds), "seed"), inputs.study.splits
    if inputs.datasets:
        holds = "This holds for datasets like these, not for each of them."
    elif inputs.source.turns:
        holds = f"This rests on just {splits} groups, each tested once with {seeds}."
    elif splits == 1:
        holds = f"This rests on {seeds}, and holds for this one split of the data."
    else:
        what = "this one test set" if inputs.has_fixed_test else "data like this"
        holds = f"This rests on {splits} splits with {seeds} each, and holds for {what}."
    is_uncorrected = len(inputs.by_condition()) > 1 and len(wins_among(tests))
    return holds + " The tests do not allow for the number of conditions." * bool(is_uncorrected)


def claims_sentences(inputs: ReportInputs) -> list[str]:
    """The tally of the verdicts on each text that the study checks."""
    parts = inputs.by_condition()
    paper = [under(part.condition, *_claims("paper", part)) for part in parts]
    if len(parts) > _MOST_CONDITIONS:
        counts = inputs.claims_of("paper")["verdict"].value_counts(sort=False)
        tally = listed(f"{count} {verdict}" for verdict, count in counts.items())
        paper = [f"The verdicts on the paper's claims, over all conditions: {tally}." * bool(tally)]
    return list(filter(None, [*paper, *_claims("tutorial", inputs)]))


def _claims(text: str, inputs: ReportInputs) -> list[str]:
    claims = inputs.claims_of(text)
    if claims.empty:
        return []
    parts = []
    for verdict, group in claims.groupby("verdict", sort=False):
        named = verdict in ("reproduced", "not reproduced", "failed")
        which = f" ({listed(map(_title, group['claim']))})" if named else ""
        parts.append(f"{len(group)} {verdict}{which}")
    how = ", as those of a three-seed study" if claims["three_seed_studies"].count() else ""
    tally = f"The {text}'s {counted(len(claims), 'claim')}{how}: {listed(parts)}."
    return [tally, *_hanging_on_a_reading(claims)]


def _title(claim: str) -> str:
    return next((rule.title for rule in RULES if rule.claim == claim), claim.replace("_", " "))


def _hanging_on_a_reading(claims: pd.DataFrame) -> list[str]:
    changed = claims[claims["other_verdict"].fillna(claims["verdict"]) != claims["verdict"]]
    ambiguities = {rule.claim: rule.ambiguity for rule in RULES}
    changes: dict[str | None, list[str]] = defaultdict(list)
    for row in changed.to_dict("records"):
        changes[ambiguities[row["claim"]]].append(
            f"{_title(row['claim'])} is {row['other_verdict']}"
        )
    return [f"{reading}, {listed(verdicts)}." for reading, verdicts in changes.items()]
