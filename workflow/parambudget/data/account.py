"""Data that has been read, and the account of how it was read, for the report."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from parambudget.data.splitting import SplitRule
from parambudget.records.datasets import Dataset, Description, Grid

_MOST_NAMED = 5


@dataclass(frozen=True)
class ColumnAccount:
    """A number's input is (value − mean) / sd, with `fill` for a missing value."""

    name: str
    kind: Literal["number", "categories", "target", "left out"]
    note: str = ""
    missing: int = 0
    mean: float | None = None
    sd: float | None = None
    fill: float | None = None
    categories: tuple[str | None, ...] = ()  # an input for each; None stands for a missing value


@dataclass
class Account:
    files: list[str] = field(default_factory=list)  # each with its format
    task: str = ""  # why it is what it is
    split: str = ""
    inputs: str = ""  # how they are made
    columns: list[ColumnAccount] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # other than columns
    cautions: list[str] = field(default_factory=list)

    def all_left_out(self) -> list[str]:
        reasons: dict[str, list[str]] = {}
        for column in self.columns:
            if column.kind == "left out":
                reasons.setdefault(column.note, []).append(f"`{column.name}`")
        return self.left_out + [
            f"The column{'s' * (len(names) > 1)} {some(names)}: {why}."
            for why, names in reasons.items()
        ]


def some(items: Sequence[object]) -> str:
    """List the first few items, and count the rest."""
    rest = len(items) - _MOST_NAMED
    return ", ".join(map(str, items[:_MOST_NAMED])) + (f" and {rest:,} more" if rest > 0 else "")


def spelled_alike(labels: Iterable[str]) -> str:
    """Name the labels that differ only in capitals, a final dot or a letter's form, if any."""
    spellings: dict[str, list[str]] = {}
    for label in sorted(set(labels)):
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        spellings.setdefault(plain, []).append(f"“{label}”")
    alike = [" and ".join(own) for own in spellings.values() if len(own) > 1]
    return f"{some(alike)} are spelled nearly alike, and are kept apart" if alike else ""


def pixel_inputs(data: Description, origin: str) -> str:
    assert data.scaling
    return (
        f"An image is flattened to {data.inputs:,} inputs, scaled to [0, 1], and standardised with "
        f"the {origin} mean {data.scaling.mean:.4f} and standard deviation {data.scaling.sd:.4f}."
    )


@dataclass(frozen=True)
class LoadedData:
    """A dataset as it was read or generated, with the account of how."""

    data: Dataset
    rule: SplitRule  # for the training part
    account: Account
    grid: Grid | None = None
