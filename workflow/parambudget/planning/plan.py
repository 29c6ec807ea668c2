"""A study, frozen with its data's content and the training code, and its arms and runs.

Jobs read the plan and never the study file, which may be edited while they wait.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from parambudget.data.source import DataSource, Validation
from parambudget.data.splitting import seed_of_split
from parambudget.networks.families import FAMILIES
from parambudget.networks.interface import Network
from parambudget.planning.arms import Arm
from parambudget.planning.code_ids import code_parts, current_lock, joined_code
from parambudget.planning.combinations import Variant, variants
from parambudget.planning.tuning import possible_runs
from parambudget.records.datasets import Alteration
from parambudget.records.specs import Combination, PlannedRun, RunSpec, Sweep, spelled
from parambudget.store.inventory import runs_named_in
from parambudget.store.runs import run_id
from parambudget.study.architectures import Budgeted, OwnModel, family_name
from parambudget.study.conditions import Condition, conditions
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.study.training import VALIDATION_SHARE
from parambudget.system.errors import InputError
from parambudget.system.files import value_checksum, write_json
from parambudget.system.layout import DATA, RESULTS, StudyFolder


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    study: Study
    data: DataSource  # of the first condition, and unaltered
    training_code: str
    by_difficulty: dict[int, DataSource] = {}  # if that is varied
    fitted: dict[str, Network] = {}  # each model of the user's, under its `fitting_key`
    # A study of several datasets has a part for each: a plan of that dataset alone, with its name.
    parts: tuple["Plan", ...] = ()
    dataset: str = ""

    @classmethod
    def read(cls, path: Path) -> "Plan":
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is damaged. Delete it and repeat the command.") from error

    @classmethod
    def of_the_tables(cls, folder: StudyFolder) -> "Plan":
        """The plan that a folder's tables come from, whatever a later command has set out to do."""
        if folder.aggregated_plan.is_file():
            return cls.read(folder.aggregated_plan)
        # Earlier releases kept only their latest plan.
        if not {*runs_named_in(folder.provenance)} <= {*runs_named_in(folder.plan)}:
            raise InputError(
                f"the study has changed since the tables of {folder.path} were made, so it is "
                f"unknown what data they had. Run {folder.config} again, which trains nothing."
            )
        return cls.read(folder.plan)

    def write(self, path: Path) -> None:
        """Write the plan with every run that it may come to use, so none is pruned meanwhile."""
        ids = [each.id for run in self.runs_by_id.values() for each in possible_runs(run)]
        write_json(path, self.model_dump(mode="json") | {"runs": ids})

    def under_code(self, training_code: str) -> "Plan":
        fields = {name: getattr(self, name) for name in Plan.model_fields}
        parts = [part.under_code(training_code) for part in self.parts]
        return Plan.model_validate(fields | {"training_code": training_code, "parts": parts})

    def by_dataset(self) -> tuple["Plan", ...]:
        return self.parts or (self,)

    @property
    def described(self) -> list["Plan"]:
        """The parts whose data gets a profile and baselines: all but the fetched ones."""
        return [part for part in self.by_dataset() if not isinstance(part.study.dataset, str)]

    @property
    def folder(self) -> StudyFolder:
        return StudyFolder(RESULTS / self.study.name)

    def data_under(self, condition: Condition, split: int = 0) -> DataSource:
        """The data with its whole training part."""
        training = condition.study.training
        data = self.by_difficulty.get(int(condition.settings.get("difficulty", 0)), self.data)
        subset = None if training.subset == data.train_examples else training.subset
        if subset or training.random_labels:
            data = replace(data, alteration=Alteration(subset, training.random_labels, self._seed))
        return data.of_split(split)

    def validated_under(
        self,
        condition: Condition,
        split: int = 0,
        for_trials: bool = False,
        stops_early: bool = True,
    ) -> DataSource:
        """The data with a validation part.

        A run that stops early takes that part from its own subset, so that it has no more examples
        than any other. Other trials have it taken from the whole, to be scored more precisely.
        """
        study = condition.study
        share = study.training.validation_share or (study.tuning and study.tuning.validation_share)
        validation = Validation(share or VALIDATION_SHARE, seed_of_split(self._seed, split))
        return self.data_under(condition, split).with_validation(
            validation, for_trials, stops_early
        )

    @property
    def _seed(self) -> int:
        return self.study.dataset.split_seed if isinstance(self.study.dataset, OwnData) else 0

    @property
    def data_by_name(self) -> dict[str, list[DataSource]]:
        """A source for each split, under the settings in which conditions differ in their data."""
        splits = range(self.study.splits)
        return {
            c.data_name: [self.data_under(c, n) for n in splits] for c in conditions(self.study)
        }

    def data_of(self, run: PlannedRun) -> DataSource:
        return self.data_by_identity[run.spec.data]

    def prepared(self, data: DataSource) -> Path:
        """The folder of a source's arrays, which any correction of the code might change."""
        corrections = (c.id for c in current_lock().corrections)
        code = "+".join([self.training_code.partition("+")[0], *corrections])
        return DATA / f"{data.origin[:16]}-{code}"

    def to_prepare(self) -> dict[Path, DataSource]:
        sources = (
            s for part in self.by_dataset() for s in (part.data, *part.by_difficulty.values())
        )
        return {self.prepared(source): source for source in sources}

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
        """One for each dataset, condition, split and architecture, in the study's order."""
        if self.parts:
            return [arm for part in self.parts for arm in part.arms]
        return [
            arm
            for c in conditions(self.study)
            for arms in zip(
                *(self.arms_of(c, name) for name in self.study.architectures), strict=True
            )
            for arm in arms
        ]

    @cached_property
    def runs(self) -> list[PlannedRun]:
        """The runs to report, in the study's order. Arms with equal specs share their runs."""
        if self.parts:
            return [run for part in self.parts for run in part.runs]
        return [run for arm in self.arms for run in self._runs_of(arm)]

    @cached_property
    def runs_by_id(self) -> dict[str, PlannedRun]:
        """All trials and runs. Those that wait for trials come last."""
        trials = (trial for sweep in self.sweeps for trial in sweep.trials)
        return {run.id: run for run in (*trials, *sorted(self.runs, key=lambda r: bool(r.sweep)))}

    @property
    def sweeps(self) -> list[Sweep]:
        return [run.sweep for run in self.runs[:: len(self.study.seeds)] if run.sweep]

    def as_trained(self, arms: Sequence[Arm], runs: Sequence[str]) -> list[Arm]:
        """Arms with the settings that tuning chose, given the ids of their runs in order."""

        def trained(arm: Arm, first_run: str) -> Arm:
            for each in arm.candidates:
                spec = replace(self._under_training_code(each.spec), seed=self.study.seeds[0])
                if run_id(spec) == first_run:
                    return replace(each, candidates=arm.candidates)
            return arm

        return list(map(trained, arms, runs[:: len(self.study.seeds)]))

    def runs_between(self, first: str, last: str) -> list[PlannedRun]:
        """A job's runs, from first to last. Refused if the code or the study has changed."""
        if not self.has_current_code:
            raise InputError("the training code has changed under this job. Repeat the command.")
        if not {first, last} <= self.runs_by_id.keys():
            raise InputError("a later command has changed the study, and replaces this job.")
        ids = list(self.runs_by_id)
        return [self.runs_by_id[run] for run in ids[ids.index(first) : ids.index(last) + 1]]

    def arms_of(self, condition: Condition, name: str) -> list[Arm]:
        """An architecture's arm on each split."""
        tried, seeds = variants(condition.study, name), self.study.tuning_of(name).seeds
        networks, arms = [self._network(condition, variant) for variant in tried], []
        stops_early, each = bool(tried[0].training.patience), tried[0].architecture
        for split in range(self.study.splits):
            data = (self.validated_under if stops_early else self.data_under)(condition, split)
            trial_data = self.validated_under(condition, split, True, stops_early)
            candidates = tuple(
                Arm(
                    name,
                    condition.name,
                    network,
                    each.budget if isinstance(each, Budgeted) else None,
                    variant,
                    data,
                    trial_data if variant.tuned else None,
                    trial_seeds=seeds,
                    split=split,
                    dataset=self.dataset,
                )
                for network, variant in zip(networks, tried, strict=True)
            )
            # Its jobs are sized before the choice is known.
            longest = max(candidates, key=lambda own: own.training.epochs / own.training.batch_size)
            arms.append(replace(longest, candidates=candidates) if longest.trial_data else longest)
        return arms

    def _network(self, condition: Condition, variant: Variant) -> Network:
        if isinstance(each := variant.architecture, OwnModel):
            return self.fitted[fitting_key(each, condition)]
        return FAMILIES[family_name(each)].design(
            each, self.data_under(condition), variant.training
        )

    def _runs_of(self, arm: Arm) -> list[PlannedRun]:
        def planned(spec: RunSpec, trying: str = "") -> PlannedRun:
            return PlannedRun(
                run_id(spec), arm.architecture, spec, arm.condition, arm.dataset, trying
            )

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
