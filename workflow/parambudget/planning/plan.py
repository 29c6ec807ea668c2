"""A study, frozen with its data's content and the training code, and its arms and runs.

Jobs read the plan and never the study file, which may be edited while they wait.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from parambudget.data.source import DataSource, Validation
from parambudget.networks.families import FAMILIES
from parambudget.networks.interface import Family, Network
from parambudget.planning.code_ids import code_parts, current_lock, joined_code, traits_of
from parambudget.planning.tuning import at_rate
from parambudget.records.datasets import Alteration
from parambudget.records.specs import PlannedRun, RunSpec
from parambudget.store.runs import run_id
from parambudget.study.architectures import Budgeted, OwnModel, family_name
from parambudget.study.conditions import DATA_SETTINGS, Condition, conditions
from parambudget.study.model import Study, Training
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError
from parambudget.system.files import value_checksum, write_json
from parambudget.system.layout import DATA, RESULTS, StudyFolder


@dataclass(frozen=True)
class Arm:
    """One architecture under one condition, with its effective training settings and its data."""

    architecture: str
    condition: str  # empty if the study varies nothing
    network: Network
    budget: int | None
    training: Training
    data: DataSource
    trial_data: DataSource | None  # if the study is tuned

    @property
    def family(self) -> Family:
        return FAMILIES[self.network.model.kind]

    @cached_property
    def spec(self) -> RunSpec:
        """The spec of the arm's run with seed 0, under the current code."""
        return self._spec_on(self.data)

    @cached_property
    def trial_spec(self) -> RunSpec | None:
        return self._spec_on(self.trial_data) if self.trial_data else None

    def _spec_on(self, data: DataSource) -> RunSpec:
        network, training = self.network, self.training
        settings = training.model_dump(exclude={*DATA_SETTINGS})
        settings["init"] = network.init or training.init
        # A setting that does nothing to a network stays at its default, so no run is repeated.
        settings["residual"] = training.residual and len(network.widths) > 1
        settings |= Training().model_dump(include={*self.family.unused_settings})
        spec = RunSpec(
            data.identity,
            "",
            network.widths,
            0,
            **settings,
            model=network.model,
            size=network.size,
            behaviour=network.behaviour,
        )
        return replace(spec, code=current_lock().code_for(traits_of(spec, data)))


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    study: Study
    data: DataSource  # of the first condition, and unaltered
    training_code: str
    by_difficulty: dict[int, DataSource] = {}  # if that is varied
    fitted: dict[str, Network] = {}  # each model of the user's, under its `fitting_key`

    @classmethod
    def read(cls, path: Path) -> "Plan":
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is damaged. Delete it and repeat the command.") from error

    def write(self, path: Path) -> None:
        """Write the plan with every run that it may come to use, so none is pruned meanwhile."""
        rates = self.study.tuning.learning_rate if self.study.tuning else ()
        known = [run.id for run in self.runs_by_id.values() if not run.sweep]
        possible = [at_rate(run, rate).id for run in self.runs for rate in rates]
        write_json(path, self.model_dump(mode="json") | {"runs": known + possible})

    def under_code(self, training_code: str) -> "Plan":
        fields = {name: getattr(self, name) for name in Plan.model_fields}
        return Plan.model_validate(fields | {"training_code": training_code})

    @property
    def folder(self) -> StudyFolder:
        return StudyFolder(RESULTS / self.study.name)

    def data_under(self, condition: Condition, for_trials: bool = False) -> DataSource:
        dataset, tuning, training = self.study.dataset, self.study.tuning, condition.study.training
        seed = dataset.split_seed if isinstance(dataset, OwnData) else 0
        data = self.by_difficulty.get(int(condition.settings.get("difficulty", 0)), self.data)
        subset = None if training.subset == data.train_examples else training.subset
        if subset or training.random_labels:
            data = replace(data, alteration=Alteration(subset, training.random_labels, seed))
        share = tuning.validation_share if tuning else 0
        return data.for_tuning(Validation(share, seed)) if for_trials else data

    @property
    def data_by_name(self) -> dict[str, DataSource]:
        """The study's data sources, keyed by the settings in which they differ."""
        return {c.data_name: self.data_under(c) for c in conditions(self.study)}

    def data_of(self, run: PlannedRun) -> DataSource:
        return self._data_by_identity[run.spec.data]

    def prepared(self, data: DataSource) -> Path:
        """The folder of a source's arrays, which any correction of the code might change."""
        corrections = (c.id for c in current_lock().corrections)
        code = "+".join([self.training_code.partition("+")[0], *corrections])
        return DATA / f"{data.unaltered.identity[:16]}-{code}"

    def to_prepare(self, for_trials: bool = False) -> dict[Path, DataSource]:
        sources = (self.data_under(c, for_trials).unaltered for c in conditions(self.study))
        return {self.prepared(source): source for source in sources}

    @cached_property
    def current_code(self) -> str:
        """The code that would train the study now, whatever its `training_code` says."""
        specs = (spec for arm in self.arms for spec in (arm.spec, arm.trial_spec) if spec)
        return joined_code(spec.code for spec in specs)

    @property
    def has_current_code(self) -> bool:
        return code_parts(self.current_code).items() <= code_parts(self.training_code).items()

    @cached_property
    def arms(self) -> list[Arm]:
        """One for each condition and architecture, in the study's order."""
        return [arm for condition in conditions(self.study) for arm in self._arms_of(condition)]

    def arms_under(self, condition: Condition) -> list[Arm]:
        name = condition.name
        return [arm for arm in self.arms if arm.condition == name]

    @cached_property
    def runs(self) -> list[PlannedRun]:
        """The runs to report, in the study's order. Arms with equal specs share their runs."""
        return [run for arm in self.arms for run in self._runs_of(arm)]

    @cached_property
    def runs_by_id(self) -> dict[str, PlannedRun]:
        """All runs and trials, with the trials first."""
        trials = (trial for run in self.runs[:: len(self.study.seeds)] for trial in run.sweep)
        return {run.id: run for run in (*trials, *self.runs)}

    def runs_between(self, first: str, last: str) -> list[PlannedRun]:
        """A job's runs, from first to last. Refused if the code or the study has changed."""
        if not self.has_current_code:
            raise InputError("the training code has changed under this job. Repeat the command.")
        if not {first, last} <= self.runs_by_id.keys():
            raise InputError("a later command has changed the study, and replaces this job.")
        ids = list(self.runs_by_id)
        return [self.runs_by_id[run] for run in ids[ids.index(first) : ids.index(last) + 1]]

    def _arms_of(self, condition: Condition) -> Iterator[Arm]:
        training, data = condition.study.training.in_effect(), self.data_under(condition)
        trial_data = self.data_under(condition, for_trials=True) if self.study.tuning else None
        for name, each in condition.study.architectures.items():
            if isinstance(each, OwnModel):
                network = self.fitted[fitting_key(each, condition)]
            else:
                network = FAMILIES[family_name(each)].design(each, data, training)
            budget = each.budget if isinstance(each, Budgeted) else None
            yield Arm(name, condition.name, network, budget, training, data, trial_data)

    def _runs_of(self, arm: Arm) -> list[PlannedRun]:
        def planned(spec: RunSpec) -> PlannedRun:
            return PlannedRun(run_id(spec), arm.architecture, spec, arm.condition)

        spec = self._under_training_code(arm.spec)
        runs = [planned(replace(spec, seed=seed)) for seed in self.study.seeds]
        if not (arm.trial_spec and (tuning := self.study.tuning)):
            return runs
        trial_spec = self._under_training_code(arm.trial_spec)
        sweep = tuple(
            planned(replace(trial_spec, learning_rate=rate, seed=-n))
            for rate in tuning.learning_rate
            for n in range(1, tuning.seeds + 1)
        )
        key = value_checksum([trial.id for trial in sweep])
        return [
            replace(r, id=f"{value_checksum([key, r.spec.seed])[:16]}-e{spec.epochs}", sweep=sweep)
            for r in runs
        ]

    def _under_training_code(self, spec: RunSpec) -> RunSpec:
        """Earlier code, which a study may name, has other parts and lacks later corrections."""
        parts = code_parts(self.training_code)
        return replace(spec, code="+".join(parts[n] for n in code_parts(spec.code) if n in parts))

    @cached_property
    def _data_by_identity(self) -> dict[str, DataSource]:
        return {d.identity: d for arm in self.arms for d in (arm.data, arm.trial_data) if d}


def fitting_key(model: OwnModel, condition: Condition) -> str:
    """Name a user's model with the difficulty, which can change the shape of its inputs."""
    return f"{model.model_dump_json()}{condition.settings.get('difficulty', '')}"
