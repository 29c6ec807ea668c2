"""The tally of the verdicts, which stands below the study's answer."""

from dataclasses import dataclass

import pandas as pd

from parambudget.claims.paper.judge import RULES
from parambudget.claims.sections import TEMPLATES
from parambudget.claims.sections.verdicts import claims_of
from parambudget.report.inputs import StudyInputs

_RULES = {rule.claim: rule for rule in RULES}


@dataclass(frozen=True)
class VerdictGroup:
    """The claims that got one verdict."""

    verdict: str
    titles: list[str]


@dataclass(frozen=True)
class ChangedVerdict:
    """The verdict that a claim would get if an open point of the paper were read the other way."""

    reading: str | None
    title: str
    verdict: str


@dataclass(frozen=True)
class Tally:
    claims: int
    is_of_three_seed_studies: bool
    groups: list[VerdictGroup]
    changes: list[ChangedVerdict]

    @classmethod
    def of(cls, claims: pd.DataFrame) -> "Tally":
        changed = claims[claims["other_verdict"].fillna(claims["verdict"]) != claims["verdict"]]
        return cls(
            claims=len(claims),
            is_of_three_seed_studies=bool(claims["three_seed_studies"].notna().any()),
            groups=[
                VerdictGroup(str(verdict), list(map(_title, own["claim"])))
                for verdict, own in claims.groupby("verdict", sort=False)
            ],
            changes=[
                ChangedVerdict(_RULES[claim].ambiguity, _title(claim), verdict)
                for claim, verdict in zip(changed["claim"], changed["other_verdict"], strict=True)
            ],
        )


def tally_paragraphs(inputs: StudyInputs) -> list[str]:
    return TEMPLATES.paragraphs(
        "tally.txt",
        paper=Tally.of(claims_of(inputs, "paper")),
        paper_by_condition={
            part.condition: Tally.of(claims_of(part, "paper")) for part in inputs.by_condition()
        },
        tutorial=Tally.of(claims_of(inputs, "tutorial")),
    )


def _title(claim: str) -> str:
    return _RULES[claim].title if claim in _RULES else claim.replace("_", " ")
