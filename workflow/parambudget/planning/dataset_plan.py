"""A study as it applies to one of its datasets: its cells, arms, runs and baselines."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from pydantic import BaseModel, ConfigDict

from parambudget.data.source import DataSource, Validation
from parambudget.data.splitting import seed_of_split
from parambudget.learners.estimators import ESTIMATORS
from parambudget.learners.families import ESTIMATOR_FAMILIES, family_for
from parambudget.learners.interface import Network, without_widths
from parambudget.planning.arms import Arm
from parambudget.planning.cells import Cell
from parambudget.planning.code_ids import code_parts, current_lock, traits_of
from parambudget.planning.combinations import Variant, variants
from parambudget.records.datasets import Alteration
from parambudget.records.specs import (
    Combination,
    Model,
    PlannedRun,
    RunSpec,
    Sweep,
    estimator_spec,
    spelled,
)
from parambudget.store.runs import run_id
from parambudget.study.architectures import TREES, Budgeted, EstimatorModel, OwnModel, family_name
from parambudget.study.conditions import Condition, conditions
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.study.training import VALIDATION_SHARE
from parambudget.study.trees import TREE_SETTINGS
from parambudget.study.values import examples_in
from parambudget.system.files import value_checksum
from parambudget.tasks import Task, task_of


class DatasetPlan(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str = ""  # Its key under `datasets`. Empty in a study with a lone `dataset`.
    study: Study  # With this dataset alone, and the primary metric and margins that suit it.
    data: DataSource  # Of the first split and difficulty, and unaltered.
    training_code: str = ""
    by_difficulty: dict[int, DataSource] = {}  # if that is varied
    fitted: dict[str, Network] = {}  # each model of the user's, under its `fitting_key`
    estimator_code: dict[str, tuple[tuple[str, str], ...]] = {}  # the `sources` of each import path

    @property
    def task(self) -> Task:
        return task_of(self.data)

    @property
    def is_described(self) -> bool:
        """Whether its data gets a profile and baselines, as all do but the fetched ones."""
        return not isinstance(self.study.dataset, str)

    def cell(self, condition: Condition, split: int = 0) -> Cell:
        training, dataset = condition.study.training, self.study.dataset
        seed = dataset.split_seed if isinstance(dataset, OwnData) else 0
        data = self.by_difficulty.get(int(condition.settings.get("difficulty", 0)), self.data)
        subset = None
        if training.subset:
            whole = data.of_split(split) if isinstance(training.subset, str) else data
            size = examples_in(training.subset, whole.train_examples)
            subset = None if size == whole.train_examples else size
        if subset or training.random_labels:
            data = replace(data, alteration=Alteration(subset, training.random_labels, seed))
        share = training.validation_share or VALIDATION_SHARE
        validation = Validation(share, seed_of_split(seed, split))
        return Cell(condition, split, data.of_split(split), validation)

    def cells_under(self, condition: Condition) -> list[Cell]:
        return [self.cell(condition, split) for split in range(self.study.splits)]

    @cached_property
    def cells(self) -> list[Cell]:
        return [cell for each in conditions(self.study) for cell in self.cells_under(each)]

    @property
    def data_by_name(self) -> dict[str, DataSource]:
        """The first split of each kind of data, under the settings in which the kinds differ."""
        return {each.data_name: self.cell(each).data for each in conditions(self.study)}

    @cached_property
    def data_by_identity(self) -> dict[str, DataSource]:
        """All data that a run may train on."""
        sources = [cell.data for cell in self.cells]
        sources += (data for arm in self.arms for data in (arm.data, arm.trial_data) if data)
        return {source.identity: source for source in sources}

    @cached_property
    def arms(self) -> list[Arm]:
        """One for each cell and architecture, in the study's order."""
        arms: list[Arm] = []
        for condition in conditions(self.study):
            by_architecture = (self.arms_of(condition, name) for name in self.study.architectures)
            for of_a_split in zip(*by_architecture, strict=True):
                arms += of_a_split
        return arms

    @cached_property
    def runs(self) -> list[PlannedRun]:
        """The runs to report, in the study's order. Arms with equal specs share their runs."""
        return [run for arm in self.arms for run in self._runs_of(arm)]

    @property
    def sweeps(self) -> list[Sweep]:
        return [run.sweep for run in self.runs[:: len(self.study.seeds)] if run.sweep]

    @property
    def trials(self) -> list[PlannedRun]:
        return [trial for sweep in self.sweeps for trial in sweep.trials]

    @cached_property
    def baselines(self) -> list[PlannedRun]:
        return [run for cell in self.cells for run in self.baselines_of(cell)]

    def baselines_of(self, cell: Cell) -> list[PlannedRun]:
        """Cells with the same data share these runs, whatever code the study's networks have."""
        if not self.is_described:
            return []
        runs = []
        for name, kind in self.task.baselines.items():
            if ESTIMATORS[kind].needs_table and not cell.data.is_table:
                continue
            is_weighted = self.study.weighs_classes and ESTIMATORS[kind].takes_class_weights
            spec = estimator_spec(
                cell.data.identity, Model(kind), "balanced" if is_weighted else "none"
            )
            spec = replace(spec, code=current_lock().code_for(traits_of(spec, cell.data)))
            place = cell.condition.name, self.name
            runs.append(PlannedRun(run_id(spec), name, spec, *place, purpose="baseline"))
        return runs

    def as_trained(self, arms: Sequence[Arm], runs: Sequence[str]) -> list[Arm]:
        """Arms with the settings that tuning chose, given the ids of their runs in order."""

        def trained(arm: Arm, first_run: str) -> Arm:
            for each in arm.candidates:
                spec = replace(self._under_training_code(each.spec), seed=self.study.seeds[0])
                if run_id(spec) == first_run:
                    return replace(each, candidates=arm.candidates)
            return arm

        return list(map(trained, arms, runs[:: len(self.study.seeds)]))

    def arms_of(self, condition: Condition, name: str) -> list[Arm]:
        """An architecture's arm on each split."""
        tried, seeds = variants(condition.study, name), self.study.tuning_of(name).seeds
        networks, arms = [self._network(condition, variant) for variant in tried], []
        stops_early, each = bool(tried[0].training.patience), tried[0].architecture
        trials_stop_early = stops_early
        if isinstance(each, EstimatorModel):
            stops_early = ESTIMATOR_FAMILIES[family_name(each)].stops_early
            # With a subset, this gives its trials the same rows as those of the networks.
            trials_stop_early = stops_early or any(condition.study.values("patience"))
        for cell in self.cells_under(condition):
            data = cell.validated() if stops_early else cell.data
            trial_data = cell.validated(for_trials=True, stops_early=trials_stop_early)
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
                    split=cell.split,
                    dataset=self.name,
                    count=condition.study.count,
                )
                for network, variant in zip(networks, tried, strict=True)
            )
            # Its jobs are sized before the choice is known.
            longest = max(candidates, key=_length)
            arms.append(replace(longest, candidates=candidates) if longest.trial_data else longest)
        return arms

    def _network(self, condition: Condition, variant: Variant) -> Network:
        if isinstance(each := variant.architecture, OwnModel):
            return self.fitted[fitting_key(each, condition)]
        if isinstance(each, EstimatorModel):
            return without_widths(self._estimator(each))
        data, count = self.cell(condition).data, condition.study.count
        return family_for(each, bool(data.context)).design(each, data, variant.training, count)

    def _estimator(self, each: EstimatorModel) -> Model:
        if each.family == TREES:
            defaults = {name: setting.default for name, setting in TREE_SETTINGS.items()}
            return Model(TREES, options=tuple((defaults | each.arguments).items()))
        options, sources = tuple(sorted(each.arguments.items())), self.estimator_code[each.family]
        return Model(each.family, options=options, sources=sources, is_estimator=True)

    def _runs_of(self, arm: Arm) -> list[PlannedRun]:
        def planned(spec: RunSpec) -> PlannedRun:
            return PlannedRun(run_id(spec), arm.architecture, spec, arm.condition, arm.dataset)

        def combination(candidate: Arm) -> Combination:
            assert candidate.trial_spec
            variant, spec = candidate.variant, self._under_training_code(candidate.trial_spec)
            # Negative seeds, so that trials share none with the reported runs.
            runs = (planned(replace(spec, seed=-n)) for n in range(1, arm.trial_seeds + 1))
            trials = (replace(run, purpose="trial", trying=spelled(variant.tuned)) for run in runs)
            reported = self._under_training_code(candidate.spec)
            return Combination(variant.number, variant.tuned, reported, tuple(trials))

        spec = self._under_training_code(arm.spec)
        runs = [planned(replace(spec, seed=seed)) for seed in self.study.seeds]
        if not arm.candidates:
            return runs
        measure = self.study.analysis.test_metric(self.task).measure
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


def _length(arm: Arm) -> float:
    """In steps, as a share of the training examples."""
    training = arm.training
    if training.steps:
        return training.steps / max(1, arm.data.train_examples)
    return training.epochs / training.batch_size


def fitting_key(model: OwnModel, condition: Condition) -> str:
    """Name a user's model with the difficulty, which can change its inputs, and what is counted."""
    left_out = {"training", "tuning", "sweep", "label", *(() if model.arguments else ["arguments"])}
    named, count = model.model_dump_json(exclude=left_out), condition.study.count
    return f"{named}{condition.settings.get('difficulty', '')}{count.removeprefix('parameters')}"
