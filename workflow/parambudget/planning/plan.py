"""A study, frozen with its data's content and the training code, and its arms and runs.

Jobs read the plan and never the study file, which may be edited while they wait.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from parambudget.data.source import DataSource, Validation
from parambudget.networks.families import FAMILIES
from parambudget.networks.interface import Family, Network
from parambudget.planning.code_ids import code_parts, current_lock, joined_code, traits_of
from parambudget.planning.combinations import Variant, variants
from parambudget.planning.tuning import possible_runs
from parambudget.records.datasets import Alteration
from parambudget.records.specs import Argument, Combination, PlannedRun, RunSpec, Sweep, spelled
from parambudget.store.runs import run_id
from parambudget.study.architectures import Budgeted, OwnModel, family_name
from parambudget.study.conditions import Condition, conditions
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.study.training import SETTINGS_OF_THE_DATA, VALIDATION_SHARE, Training
from parambudget.system.errors import InputError
from parambudget.system.files import value_checksum, write_json
from parambudget.system.layout import DATA, RESULTS, StudyFolder


@dataclass(frozen=True)
class Arm:
    """One architecture under one condition, with its effective training settings and its data.

    A tuned arm has a candidate for each combination, and stands for one of them.
    """

    architecture: str
    condition: str  # empty if the study varies nothing
    network: Network
    budget: int | None
    variant: Variant
    data: DataSource
    trial_data: DataSource | None  # if it is tuned
    candidates: tuple["Arm", ...] = ()
    trial_seeds: int = 0

    @property
    def training(self) -> Training:
        return self.variant.training

    @property
    def settings(self) -> dict[str, Argument]:
        """The settings that it does not take from the study, since it has its own or is tuned."""
        return {**self.variant.fixed, **self.variant.tuned}

    @property
    def possible(self) -> tuple["Arm", ...]:
        """What it may turn out to be."""
        return self.candidates or (self,)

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
        settings = training.model_dump(exclude={*SETTINGS_OF_THE_DATA})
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
        ids = [each.id for run in self.runs_by_id.values() for each in possible_runs(run)]
        write_json(path, self.model_dump(mode="json") | {"runs": ids})

    def under_code(self, training_code: str) -> "Plan":
        fields = {name: getattr(self, name) for name in Plan.model_fields}
        return Plan.model_validate(fields | {"training_code": training_code})

    @property
    def folder(self) -> StudyFolder:
        return StudyFolder(RESULTS / self.study.name)

    def data_under(self, condition: Condition) -> DataSource:
        """The data with its whole training part."""
        training, seed = condition.study.training, self._split_seed
        data = self.by_difficulty.get(int(condition.settings.get("difficulty", 0)), self.data)
        subset = None if training.subset == data.train_examples else training.subset
        if subset or training.random_labels:
            data = replace(data, alteration=Alteration(subset, training.random_labels, seed))
        return data

    def validated_under(self, condition: Condition, for_trials: bool = False) -> DataSource:
        """The data with a validation part, which is the same for stopping and for tuning."""
        study = condition.study
        share = study.training.validation_share or (study.tuning and study.tuning.validation_share)
        validation = Validation(share or VALIDATION_SHARE, self._split_seed)
        return self.data_under(condition).with_validation(validation, for_trials)

    @property
    def _split_seed(self) -> int:
        return self.study.dataset.split_seed if isinstance(self.study.dataset, OwnData) else 0

    @property
    def data_by_name(self) -> dict[str, DataSource]:
        """The study's data sources, keyed by the settings in which they differ."""
        return {c.data_name: self.data_under(c) for c in conditions(self.study)}

    def data_of(self, run: PlannedRun) -> DataSource:
        return self.data_by_identity[run.spec.data]

    def prepared(self, data: DataSource) -> Path:
        """The folder of a source's arrays, which any correction of the code might change."""
        corrections = (c.id for c in current_lock().corrections)
        code = "+".join([self.training_code.partition("+")[0], *corrections])
        return DATA / f"{data.unaltered.identity[:16]}-{code}"

    def to_prepare(self, for_trials: bool = False) -> dict[Path, DataSource]:
        sources = [*self.data_by_name.values(), *self.data_by_identity.values()]
        return {self.prepared(s): s.unaltered for s in sources if s.is_for_trials == for_trials}

    @cached_property
    def current_code(self) -> str:
        """The code that would train the study now, whatever its `training_code` says."""
        arms = (each for arm in self.arms for each in arm.possible)
        specs = (spec for arm in arms for spec in (arm.spec, arm.trial_spec) if spec)
        return joined_code(spec.code for spec in specs)

    @property
    def has_current_code(self) -> bool:
        return code_parts(self.current_code).items() <= code_parts(self.training_code).items()

    @cached_property
    def arms(self) -> list[Arm]:
        """One for each condition and architecture, in the study's order."""
        return [
            self.arm_of(c, name)
            for c in conditions(self.study)
            for name in self.study.architectures
        ]

    def arms_under(self, condition: Condition) -> list[Arm]:
        name = condition.name
        return [arm for arm in self.arms if arm.condition == name]

    @cached_property
    def runs(self) -> list[PlannedRun]:
        """The runs to report, in the study's order. Arms with equal specs share their runs."""
        return [run for arm in self.arms for run in self._runs_of(arm)]

    @cached_property
    def runs_by_id(self) -> dict[str, PlannedRun]:
        """All trials and runs. Those that wait for trials come last."""
        trials = (trial for sweep in self.sweeps for trial in sweep.trials)
        return {run.id: run for run in (*trials, *sorted(self.runs, key=lambda r: bool(r.sweep)))}

    @property
    def sweeps(self) -> list[Sweep]:
        return [run.sweep for run in self.runs[:: len(self.study.seeds)] if run.sweep]

    def trained_arms(self, first_runs: Mapping[tuple[str, str], str]) -> list[Arm]:
        """Some arms as they were chosen, given their first runs by condition and architecture."""

        def trained(arm: Arm) -> Arm:
            for each in arm.candidates:
                spec = replace(self._under_training_code(each.spec), seed=self.study.seeds[0])
                if run_id(spec) == first_runs[arm.condition, arm.architecture]:
                    return replace(each, candidates=arm.candidates)
            return arm

        return [trained(a) for a in self.arms if (a.condition, a.architecture) in first_runs]

    def runs_between(self, first: str, last: str) -> list[PlannedRun]:
        """A job's runs, from first to last. Refused if the code or the study has changed."""
        if not self.has_current_code:
            raise InputError("the training code has changed under this job. Repeat the command.")
        if not {first, last} <= self.runs_by_id.keys():
            raise InputError("a later command has changed the study, and replaces this job.")
        ids = list(self.runs_by_id)
        return [self.runs_by_id[run] for run in ids[ids.index(first) : ids.index(last) + 1]]

    def arm_of(self, condition: Condition, name: str) -> Arm:
        tried, whole = variants(condition.study, name), self.data_under(condition)
        stopping, seeds = self.validated_under(condition), self.study.tuning_of(name).seeds
        trial_data = self.validated_under(condition, for_trials=True) if tried[0].tuned else None

        def arm(variant: Variant) -> Arm:
            each, training = variant.architecture, variant.training
            if isinstance(each, OwnModel):
                network = self.fitted[fitting_key(each, condition)]
            else:
                network = FAMILIES[family_name(each)].design(each, whole, training)
            budget = each.budget if isinstance(each, Budgeted) else None
            data = stopping if training.patience else whole
            return Arm(name, condition.name, network, budget, variant, data, trial_data, (), seeds)

        candidates = tuple(map(arm, tried))
        # Its jobs are sized before the choice is known.
        longest = max(candidates, key=lambda own: own.training.epochs / own.training.batch_size)
        return replace(longest, candidates=candidates) if trial_data else longest

    def _runs_of(self, arm: Arm) -> list[PlannedRun]:
        def planned(spec: RunSpec, trying: str = "") -> PlannedRun:
            return PlannedRun(run_id(spec), arm.architecture, spec, arm.condition, trying)

        def combination(candidate: Arm) -> Combination:
            assert candidate.trial_spec
            variant, spec = candidate.variant, self._under_training_code(candidate.trial_spec)
            seeds = range(1, arm.trial_seeds + 1)
            trials = (planned(replace(spec, seed=-n), spelled(variant.tuned)) for n in seeds)
            reported = self._under_training_code(candidate.spec)
            return Combination(variant.number, variant.tuned, reported, tuple(trials))

        spec = self._under_training_code(arm.spec)
        runs = [planned(replace(spec, seed=seed)) for seed in self.study.seeds]
        if not arm.candidates:
            return runs
        measure = self.study.analysis.tuning_measure(bool(self.data.target))
        sweep = Sweep(tuple(map(combination, arm.candidates)), measure)
        key = value_checksum([measure, *(trial.id for trial in sweep.trials)])
        return [
            replace(r, id=f"{value_checksum([key, r.spec.seed])[:16]}-e{spec.epochs}", sweep=sweep)
            for r in runs
        ]

    def _under_training_code(self, spec: RunSpec) -> RunSpec:
        """Earlier code, which a study may name, has other parts and lacks later corrections."""
        parts = code_parts(self.training_code)
        return replace(spec, code="+".join(parts[n] for n in code_parts(spec.code) if n in parts))

    @cached_property
    def data_by_identity(self) -> dict[str, DataSource]:
        return {d.identity: d for arm in self.arms for d in (arm.data, arm.trial_data) if d}


def fitting_key(model: OwnModel, condition: Condition) -> str:
    """Name a user's model with the difficulty, which can change the shape of its inputs."""
    named = model.model_dump_json(
        exclude={"training", "tuning", *["arguments"] * (not model.arguments)}
    )
    return f"{named}{condition.settings.get('difficulty', '')}"
