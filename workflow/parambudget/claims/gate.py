"""A failed exact claim fails the workflow, once the tables and the report show it."""

import csv
from pathlib import Path

from parambudget.errors import InputError


def require_no_failed_claim(claims_table: Path) -> None:
    with claims_table.open(encoding="utf-8", newline="") as file:
        failed = [row["claim"] for row in csv.DictReader(file) if row["verdict"] == "failed"]
    if failed:
        raise InputError(
            f"exact claims failed: {', '.join(failed)}. Compare `stated` with `measured` in "
            f"{claims_table}: either the text or the check is wrong."
        )
    print("No exact claim failed")
