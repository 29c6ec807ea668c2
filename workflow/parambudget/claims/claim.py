"""A row of claims.csv, and the check that fails the workflow if an exact claim has failed."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from parambudget.system.errors import InputError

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
    three_seed_studies: str | None = None  # What studies with the paper's three seeds would find.


def exact_verdict(holds: bool) -> Verdict:
    return "verified" if holds else "failed"


def require_no_failed_claim(claims_table: Path) -> None:
    with claims_table.open(encoding="utf-8", newline="") as file:
        failed = [row["claim"] for row in csv.DictReader(file) if row["verdict"] == "failed"]
    if failed:
        raise InputError(
            f"exact claims failed: {', '.join(failed)}. Compare `stated` with `measured` in "
            f"{claims_table}: either the text or the check is wrong."
        )
    print("No exact claim failed")
