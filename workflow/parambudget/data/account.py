"""Data that has been read, and the account of how it was read, for the report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from parambudget.data.resplitting import Pool
from parambudget.data.splitting import Numbers, SplitRule
from parambudget.records.cautions import Caution
from parambudget.records.datasets import Dataset, Description, Grid, Split, Windows

_MOST_NAMED = 5
# The note of a column that is no input, since it decides the split.
SPLITS_BY = {"group": "the split's group", "time": "the split's time", "folds": "the given folds"}


@dataclass(frozen=True)
class ColumnAccount:
    """A number's input is (value − mean) / sd, with `fill` for a missing value.

    If it has `quantiles`, the value is first interpolated from those to the `normal_scores`.
    With a `spread` in place of those, it is z / √(1 + (z / 3)²), for z = (value − fill) / spread.
    """

    name: str
    kind: Literal["number", "categories", "target", "left out"]
    note: str = ""
    missing: int = 0
    mean: float | None = None
    sd: float | None = None
    fill: float | None = None
    categories: tuple[str | None, ...] = ()  # an input for each; None stands for a missing value
    quantiles: tuple[float, ...] = ()
    normal_scores: tuple[float, ...] = ()
    spread: float | None = None
    marks_gaps: bool = False  # with a second input, which is 1 where the number is missing


@dataclass
class Account:
    files: list[str] = field(default_factory=list)  # each with its format
    task: str = ""  # why it is what it is
    split: str = ""
    held_out: str = ""  # how the test part was drawn, if it did not come with the data
    inputs: str = ""  # how they are made
    columns: list[ColumnAccount] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # other than columns
    cautions: list[Caution] = field(default_factory=list)
    published: str = ""  # scores that others have reached
    actions: list[str] = field(default_factory=list)  # what was done without being asked for

    @property
    def target(self) -> str:
        return next((column.name for column in self.columns if column.kind == "target"), "target")

    def caution(self, kind: str, about: object, text: str) -> None:
        self.cautions.append(Caution(kind, str(about), text))

    def all_left_out(self) -> list[str]:
        reasons: dict[str, list[str]] = {}
        for column in self.columns:
            if column.kind == "left out":
                reasons.setdefault(column.note, []).append(f"“{column.name}”")
        return self.left_out + [
            f"The {with_noun('column', names)}: {why}." for why, names in reasons.items()
        ]


def some(items: Sequence[object], most: int = _MOST_NAMED, between: str = ", ") -> str:
    """List the first few items, and count the rest."""
    rest = len(items) - most
    return between.join(map(str, items[:most])) + (f" and {rest:,} more" if rest > 0 else "")


def with_noun(noun: str, items: Sequence[object], most: int = _MOST_NAMED) -> str:
    """List the first few items after their noun, as in “line 4” or “lines 4, 9”."""
    return f"{noun}s {some(items, most)}" if len(items) > 1 else f"{noun} {some(items)}"


def quoted(names: Iterable[object]) -> str:
    return some([f"“{name}”" for name in names])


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
    pool: Pool | None = None  # unless the test part is fixed
    test_rule: SplitRule = field(default_factory=SplitRule)  # which test rows belong together
    # Each example's position among the rows of its file, with the first training part first. None
    # for built-in and IDX data. Neither of these decides a result.
    file_rows: Numbers | None = None
    sketch: tuple[int, ...] = ()  # of its rows, as in overlap.py

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        rule = {"groups": self.rule.groups, "times": self.rule.times}
        if not self.pool:  # which has these already
            rule |= {"test_groups": self.test_rule.groups, "test_times": self.test_rule.times}
        pool = {f"pool_{n}": array for n, array in (self.pool or Pool()).arrays.items()}
        return self.data.arrays | {n: a for n, a in rule.items() if a is not None} | pool


def from_arrays(arrays: Mapping[str, NDArray[Any]], description: Description) -> LoadedData:
    """The data that `LoadedData.arrays` came from, with an empty account."""
    kind: Callable[..., Split] = Split
    if "text" in arrays:
        kind = partial(Windows, text=arrays["text"], context=description.inputs)
    train, test = (kind(arrays[f"{p}_inputs"], arrays[f"{p}_labels"]) for p in ("train", "test"))
    pool = Pool(**{n.removeprefix("pool_"): arrays[n] for n in arrays if n.startswith("pool_")})
    rule = SplitRule(0, arrays.get("groups"), arrays.get("times"))
    test_rule = SplitRule(0, arrays.get("test_groups"), arrays.get("test_times"))
    if pool.groups is not None or pool.times is not None:
        is_tested = np.arange(len(train.labels) + len(test.labels)) >= len(train.labels)
        test_rule = SplitRule(0, pool.groups, pool.times).among(is_tested)
    return LoadedData(Dataset(description, train, test), rule, Account(), None, pool, test_rule)
