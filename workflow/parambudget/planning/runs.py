"""A run that a study wants, and how it is named in messages."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from parambudget.training.spec import RunSpec


@dataclass(frozen=True)
class PlannedRun:
    id: str
    architecture: str
    spec: RunSpec
    condition: str = ""
    # The trials that choose its learning rate. Until they have, that and its id are stand-ins.
    sweep: tuple["PlannedRun", ...] = field(default=(), compare=False, repr=False)

    @property
    def is_trial(self) -> bool:
        """A study's own seeds are never negative, so the two kinds share none."""
        return self.spec.seed < 0

    @property
    def group(self) -> str:
        trial = f"trying learning_rate={self.spec.learning_rate}" if self.is_trial else ""
        details = ", ".join(filter(None, [self.condition, trial]))
        return f"{self.architecture} ({details})" if details else self.architecture

    @property
    def label(self) -> str:
        return f"{self.group}, seed {self.spec.seed}"


def by_network(runs: Sequence[PlannedRun]) -> list[list[PlannedRun]]:
    """The neighbours that differ in their seeds alone."""
    return [list(seeds) for _, seeds in groupby(runs, lambda run: replace(run.spec, seed=0))]


def describe(runs: Sequence[PlannedRun]) -> str:
    if len(runs) == 1:
        return runs[0].label
    if len({run.group for run in runs}) == 1:
        return f"{runs[0].group}, {len(runs):,} seeds"
    names = {run.architecture for run in runs}
    whose = runs[0].architecture if len(names) == 1 else f"{len(names)} architectures"
    return f"{len(runs):,} runs of {whose}"
