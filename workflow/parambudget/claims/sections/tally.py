"""The tally of the verdicts, which stands below the study's answer."""

from collections import defaultdict

import pandas as pd

from parambudget.claims.paper.judge import RULES
from parambudget.claims.sections.verdicts import claims_of
from parambudget.report.inputs import StudyInputs
from parambudget.report.wording import continued, counted, listed

_MOST_CONDITIONS = 2  # with sentences of their own


def under(condition: str, *sentences: str) -> str:
    text = " ".join(filter(None, sentences))
    return f"With {condition}, {continued(text)}" if text and condition else text


def claims_sentences(inputs: StudyInputs) -> list[str]:
    """The tally of the verdicts on each text that the study checks."""
    parts = inputs.by_condition()
    paper = [under(part.condition, *_claims("paper", part)) for part in parts]
    if len(parts) > _MOST_CONDITIONS:
        counts = claims_of(inputs, "paper")["verdict"].value_counts(sort=False)
        tally = listed(f"{count} {verdict}" for verdict, count in counts.items())
        paper = [f"The verdicts on the paper's claims, over all conditions: {tally}." * bool(tally)]
    return list(filter(None, [*paper, *_claims("tutorial", inputs)]))


def _claims(text: str, inputs: StudyInputs) -> list[str]:
    claims = claims_of(inputs, text)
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
