"""A study, frozen together with its data's content and the training code.

Jobs read the plan and never the study file, which may be edited while they wait.
"""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from parambudget.data.source import DataSource, Validation
from parambudget.errors import InputError
from parambudget.families.spec import FamilySpec
from parambudget.files import value_checksum, write_json
from parambudget.layout import DATA, RESULTS, StudyFolder
from parambudget.planning.fingerprint import code_parts, code_with
from parambudget.planning.networks import Network, design
from parambudget.planning.runs import PlannedRun
from parambudget.planning.tuning import at_rate
from parambudget.store.records import run_id
from parambudget.study.architectures import UNUSED_SETTINGS, OwnModel
from parambudget.study.conditions import Condition, conditions
from parambudget.study.model import Study, Training
from parambudget.study.own_data import OwnData
from parambudget.training.spec import RunSpec


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    study: Study
    data: DataSource
    training_code: str
    fitted: dict[str, Network] = {}  # each model of the user's, under its settings as JSON

    @classmethod
    def read(cls, path: Path) -> "Plan":
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is damaged. Delete it and repeat the command.") from error

    def write(self, path: Path) -> None:
        """With every run that the study may come to use, so that none is pruned meanwhile."""
        rates = self.study.tuning.learning_rate if self.study.tuning else ()
        known = [run.id for run in self.runs_by_id.values() if not run.sweep]
        possible = [at_rate(run, rate).id for run in self.runs for rate in rates]
        write_json(path, self.model_dump(mode="json") | {"runs": known + possible})

    @property
    def folder(self) -> StudyFolder:
        return StudyFolder(RESULTS / self.study.name)

    @cached_property
    def trial_data(self) -> DataSource:
        """What tuning sees. Without tuning, nothing uses it."""
        dataset, tuning = self.study.dataset, self.study.tuning
        seed = dataset.split_seed if isinstance(dataset, OwnData) else 0
        return self.data.for_tuning(Validation(tuning.validation_share if tuning else 0, seed))

    def data_of(self, run: PlannedRun) -> DataSource:
        return self.trial_data if run.is_trial else self.data

    def prepared(self, data: DataSource) -> Path:
        return DATA / f"{data.identity[:16]}-{self.training_code.partition('+')[0]}"

    @property
    def has_current_code(self) -> bool:
        return self.training_code == code_with(self.study.other_families)

    def network(self, name: str, condition: Condition) -> Network:
        architecture = condition.study.architectures[name]
        if isinstance(architecture, OwnModel):
            return self.fitted[architecture.model_dump_json()]
        return design(architecture, self.data, condition.study.training.layer_norm)

    def networks(self, condition: Condition) -> dict[str, Network]:
        return {name: self.network(name, condition) for name in condition.study.architectures}

    @cached_property
    def runs(self) -> list[PlannedRun]:
        """Those to report, in the study's order. Architectures that are one network share them."""
        return [
            run
            for condition in conditions(self.study)
            for name, network in self.networks(condition).items()
            for run in self._seeds_of(
                name, self._spec(network, condition.study.training), condition.name
            )
        ]

    @cached_property
    def runs_by_id(self) -> dict[str, PlannedRun]:
        """With the trials, which come first."""
        trials = (trial for run in self.runs[:: len(self.study.seeds)] for trial in run.sweep)
        return {run.id: run for run in (*trials, *self.runs)}

    def runs_between(self, first: str, last: str) -> list[PlannedRun]:
        """Both included. Refused if they would not be what the job was submitted for."""
        if not self.has_current_code:
            raise InputError("the training code has changed under this job. Repeat the command.")
        if not {first, last} <= self.runs_by_id.keys():
            raise InputError("a later command has changed the study, and replaces this job.")
        ids = list(self.runs_by_id)
        return [self.runs_by_id[run] for run in ids[ids.index(first) : ids.index(last) + 1]]

    def _seeds_of(self, name: str, network: RunSpec, condition: str) -> list[PlannedRun]:
        def planned(spec: RunSpec) -> PlannedRun:
            return PlannedRun(run_id(spec), name, spec, condition)

        runs = [planned(replace(network, seed=seed)) for seed in self.study.seeds]
        if not (tuning := self.study.tuning):
            return runs
        sweep = tuple(
            planned(replace(network, data=self.trial_data.identity, learning_rate=rate, seed=-n))
            for rate in tuning.learning_rate
            for n in range(1, tuning.seeds + 1)
        )
        key = value_checksum([trial.id for trial in sweep])
        return [
            replace(
                r, id=f"{value_checksum([key, r.spec.seed])[:16]}-e{network.epochs}", sweep=sweep
            )
            for r in runs
        ]

    def _spec(self, network: Network, training: Training) -> RunSpec:
        """A setting that does nothing to it stays at its default, so that no run is repeated."""
        model, widths = network.model, network.widths
        settings: dict[str, Any] = training.in_effect().model_dump()
        settings["residual"] = training.residual and len(widths) > 1
        unused = set(UNUSED_SETTINGS.get(model.kind, ()) if model else ())
        settings |= Training().model_dump(include=unused)
        code = self.training_code.partition("+")[0]
        if not model:
            return RunSpec(self.data.identity, code, widths, seed=0, **settings)
        code += f"+{code_parts(self.training_code).get(model.kind)}"
        return FamilySpec(
            self.data.identity, code, widths, 0, **settings, model=model, size=network.size
        )
