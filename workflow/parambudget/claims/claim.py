"""A row of claims.csv."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal[
    "verified", "failed", "reproduced", "not reproduced", "inconclusive", "not tested"
]


@dataclass(frozen=True)
class Claim:
    claim: str
    text: Literal["tutorial", "paper"]
    stated: str
    measured: str
    verdict: Verdict
    rule: str
    # The outcome if an ambiguous point of the text is read the other way.
    other_verdict: Verdict | None = None
    other_reading: str | None = None
    three_seed_studies: str | None = None  # what studies of the paper's size would find


def exact_verdict(holds: bool) -> Verdict:
    return "verified" if holds else "failed"
