"""A study, frozen together with its data's content and the training code.

Jobs read the plan and never the study file, which may be edited while they wait.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from parambudget.data import idx
from parambudget.data.source import DataSource, folder_source, named_source
from parambudget.errors import InputError
from parambudget.files import write_json
from parambudget.layout import CACHE, DATA, RESULTS, StudyFolder
from parambudget.planning.file_cache import cached
from parambudget.planning.fingerprint import training_code
from parambudget.store.records import run_id
from parambudget.study.conditions import Condition, conditions
from parambudget.study.model import Study
from parambudget.training.spec import RunSpec

MAX_RUNS = 50_000
MAX_INTERACTIONS = 100_000
MAX_HIDDEN_PARAMETERS = 100_000_000


@dataclass(frozen=True)
class PlannedRun:
    id: str
    architecture: str
    spec: RunSpec
    condition: str = ""

    @property
    def group(self) -> str:
        return f"{self.architecture} ({self.condition})" if self.condition else self.architecture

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


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    study: Study
    data: DataSource
    training_code: str

    @classmethod
    def read(cls, path: Path) -> "Plan":
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is damaged. Delete it and repeat the command.") from error

    def write(self, path: Path) -> None:
        write_json(path, self.model_dump(mode="json") | {"runs": list(self.runs_by_id)})

    @property
    def folder(self) -> StudyFolder:
        return StudyFolder(RESULTS / self.study.name)

    @property
    def prepared_data(self) -> Path:
        return DATA / f"{self.data.identity[:16]}-{self.training_code}"

    @cached_property
    def runs(self) -> list[PlannedRun]:
        """In the study's order. Architectures with the same widths share their runs."""
        return [run for condition in conditions(self.study) for run in self._runs_under(condition)]

    def _runs_under(self, condition: Condition) -> list[PlannedRun]:
        data, settings = self.data.identity, condition.study.training.model_dump()
        specs = (
            (name, RunSpec(data, self.training_code, widths, seed, **settings))
            for name, widths in self.study.architectures.items()
            for seed in self.study.seeds
        )
        return [PlannedRun(run_id(spec), name, spec, condition.name) for name, spec in specs]

    @cached_property
    def runs_by_id(self) -> dict[str, PlannedRun]:
        return {run.id: run for run in self.runs}

    def runs_between(self, first: str, last: str) -> list[PlannedRun]:
        """Both included. Refused if they would not be what the job was submitted for."""
        if self.training_code != training_code():
            raise InputError("the training code has changed under this job. Repeat the command.")
        if not {first, last} <= self.runs_by_id.keys():
            raise InputError("a later command has changed the study, and replaces this job.")
        ids = list(self.runs_by_id)
        return [self.runs_by_id[run] for run in ids[ids.index(first) : ids.index(last) + 1]]


def hidden_parameters(inputs: int, widths: tuple[int, ...]) -> int:
    """The number of classes is unknown until the data has been read."""
    return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise((inputs, *widths)))


def make_plan(study: Study) -> Plan:
    if isinstance(study.dataset, str):
        data = named_source(study.dataset)
    else:
        with cached(idx.content_checksum, CACHE / f"{study.name}.data.json") as checksum:
            data = folder_source(study.dataset.path, checksum)
    _check_size(study, data.inputs)
    return Plan(study=study, data=data, training_code=study.training_code or training_code())


def _check_size(study: Study, inputs: int) -> None:
    architectures, settings = len(study.architectures), len(conditions(study))
    if (runs := architectures * settings * len(study.seeds)) > MAX_RUNS:
        raise InputError(
            f"the study {study.name!r} has {runs:,} runs, and the limit is {MAX_RUNS:,}. "
            "Use fewer seeds, architectures or conditions."
        )
    if (tests := math.comb(architectures, 2) * math.comb(settings, 2)) > MAX_INTERACTIONS:
        raise InputError(
            f"the study {study.name!r} has {tests:,} pairs of architectures × pairs of conditions, "
            f"and the limit is {MAX_INTERACTIONS:,}. Use fewer architectures, or `vary` less."
        )
    for name, widths in study.architectures.items():
        if (hidden := hidden_parameters(inputs, widths)) > MAX_HIDDEN_PARAMETERS:
            raise InputError(
                f"in the study {study.name!r}, architectures.{name} has {hidden:,} parameters in "
                f"its hidden layers, and the limit is {MAX_HIDDEN_PARAMETERS:,}. Make it smaller."
            )
