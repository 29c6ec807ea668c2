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
    other_reading: str = ""  # the outcome if an ambiguous point is read the other way


def exact_verdict(holds: bool) -> Verdict:
    return "verified" if holds else "failed"
