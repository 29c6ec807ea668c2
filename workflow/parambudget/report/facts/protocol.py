"""What a study did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from parambudget.learners.families import LEARNERS
from parambudget.planning.arms import Arm
from parambudget.records.datasets import SAMPLED_SYMBOLS, grid_words
from parambudget.records.specs import COUNTS_IN_WORDS, STEPS_IN_AN_EPOCH
from parambudget.report.facts.data import DatasetProtocol
from parambudget.report.facts.training import (
    Architecture,
    Departure,
    PossibleSettings,
    Search,
    Setting,
    lengths_of,
)
from parambudget.report.inputs import StudyInputs
from parambudget.report.wording import distinct
from parambudget.study.training import Training
from parambudget.system import VERSION

_NEAR_THE_BUDGET = 0.02


@dataclass(frozen=True)
class Validation:
    shares: tuple[float, ...]  # of the training examples
    examples: int | None  # if one number holds for the whole study
    stops_early: tuple[bool, ...]  # whether the tuned architectures do: True, False or both
    stops_trees: bool

    @property
    def percentages(self) -> list[float]:
        return [100 * share for share in self.shares]


@dataclass(frozen=True)
class Tests:
    """The statistical tests that were made."""

    names: tuple[str, ...]  # as in comparisons.csv, for the primary metric
    with_test_examples: bool  # True if some of those allow for the examples of one test part.
    of_other_metrics: tuple[str, ...]
    has_paired_seeds: bool  # some architectures share their random streams
    between_conditions: bool
    over_datasets: bool
    against_baselines: bool


@dataclass(frozen=True)
class Protocol:
    name: str
    version: str
    datasets: tuple[DatasetProtocol, ...]
    dataset: DatasetProtocol | None  # the lone one, unless the study has `datasets`
    difficulties: tuple[int, ...]  # if the study varies them
    varied: tuple[str, ...]
    condition_names: tuple[str, ...]  # a study that varies nothing has one, which is ""
    seeds: tuple[int, ...]  # of any dataset
    splits: int  # the most that a dataset has
    noise: str  # what the scores are repeated over, such as "splits"
    architectures: tuple[Architecture, ...]
    networks: tuple[Architecture, ...]
    estimators: tuple[Architecture, ...]
    reference: str | None  # that each other architecture is tested against
    sweeps: tuple[str, ...]
    has_other_families: bool  # than the MLP
    grids: tuple[str, ...]  # the shapes of an example, for a CNN or a transformer
    family_methods: tuple[str, ...]  # each family's own sentences
    estimator_methods: tuple[str, ...]
    counted: tuple[str, ...]  # by the budgets, in words
    counts: tuple[int, ...]  # of the networks
    near_budget: int | None  # the one budget, if the counts differ but are all close to it
    has_budgets: bool
    settings: dict[str, Setting]
    departures: dict[str, Departure]  # of each setting, and of "construction" as a start
    built_in_activations: tuple[str, ...]
    uses_init: bool
    has_own_activations: bool  # in a user's model
    lengths: dict[str, tuple[int, ...]]  # of the training, under "epoch" and "step"
    stops_early: bool
    searches: tuple[Search, ...]
    validation: Validation
    threshold: float
    sampled_bytes: int  # of a text, for the scores during training
    steps_in_an_epoch: int  # of a run with `steps`
    gap_by_full_pass: bool
    # The models that scikit-learn fitted, trivial ones aside.
    baselines: dict[str, tuple[str, ...]]
    weighs_baselines: bool
    has_texts: bool
    tests: Tests
    error_ratio_margin: float
    devices: tuple[str, ...]

    @classmethod
    def of(cls, inputs: StudyInputs) -> Self:
        study, parts = inputs.study, inputs.datasets
        datasets = tuple(map(DatasetProtocol.of, parts))
        every_arm = [arm for part in parts for arm in part.arms]
        arms = [arm for arm in every_arm if not arm.is_estimator]
        on_every_split = [arm for part in parts for arm in part.networks.split_arms]
        grids = distinct(arm.data.grid for arm in arms if arm.data.grid)
        families = [f for f in LEARNERS.values() if any(arm.family == f for arm in arms)]
        built_in = [arm for arm in arms if "activation" not in arm.family.unused_settings]
        architectures = tuple(
            Architecture.of([arm for arm in every_arm if arm.architecture == name])
            for name in study.architectures
        )
        networks = tuple(each for each in architectures if each.name in study.networks)
        constructed = {each.name: {each.construction_noise is not None} for each in networks}
        possible = PossibleSettings([part.study for part in parts], arms)
        settings = {name: possible.setting(name) for name in Training.model_fields}
        return cls(
            name=study.name,
            version=VERSION,
            datasets=datasets,
            dataset=datasets[0] if inputs.lone_dataset else None,
            difficulties=study.vary.difficulty,
            varied=tuple(study.vary.varied()),
            condition_names=tuple(part.condition for part in inputs.by_condition()),
            seeds=distinct(seed for part in parts for seed in part.study.seeds),
            splits=max(part.study.splits for part in parts),
            noise=" or ".join(distinct(part.noise for part in parts)),
            architectures=architectures,
            networks=networks,
            estimators=architectures[len(networks) :],
            reference=study.analysis.against,
            sweeps=tuple(study.sweeps),
            has_other_families=any(part.has_other_families for part in parts),
            grids=tuple(map(grid_words, grids)),
            family_methods=tuple(family.methods_text(grids) for family in families),
            estimator_methods=distinct(
                a.family.methods_text(()) for a in every_arm if a.is_estimator
            ),
            counted=distinct(COUNTS_IN_WORDS[arm.count] for arm in arms),
            counts=distinct(arm.counted for arm in on_every_split),
            near_budget=_near_budget(on_every_split),
            has_budgets=any(arm.budget for arm in arms),
            settings=settings,
            departures={name: possible.departure(each) for name, each in settings.items()}
            | {"construction": Departure.of(constructed)},
            built_in_activations=distinct(
                each.training.activation for arm in built_in for each in arm.possible
            ),
            uses_init=any("init" not in arm.family.unused_settings for arm in arms),
            has_own_activations=len(built_in) < len(arms),
            lengths=lengths_of([each.training for arm in arms for each in arm.possible]),
            stops_early=any(part.stops_early for part in parts),
            searches=distinct(
                Search.of(arm, p.study) for p in parts for arm in p.arms if arm.candidates
            ),
            validation=_validation(inputs, every_arm),
            threshold=study.analysis.threshold,
            sampled_bytes=SAMPLED_SYMBOLS,
            steps_in_an_epoch=STEPS_IN_AN_EPOCH,
            gap_by_full_pass=study.has_gap_by_full_pass,
            baselines=_baselines(inputs),
            weighs_baselines=any(part.study.weighs_classes for part in parts),
            has_texts=any(part.source.context for part in parts),
            tests=_tests(inputs),
            error_ratio_margin=study.analysis.margins.error_ratio,
            devices=tuple(inputs.provenance.devices),
        )

    @property
    def conditions(self) -> int:
        return len(self.condition_names)

    @property
    def split_counts(self) -> tuple[int, ...]:
        return distinct(dataset.splits.count for dataset in self.datasets)

    @property
    def seed_counts(self) -> tuple[int, ...]:
        return distinct(dataset.seeds for dataset in self.datasets)

    @property
    def split_kinds(self) -> tuple[str, ...]:
        return distinct(dataset.splits.kind for dataset in self.datasets)

    @property
    def has_repeats(self) -> bool:
        """Whether an architecture has more than one run on a dataset, under one condition."""
        return len(self.seeds) * self.splits > 1

    @property
    def used_a_gpu(self) -> bool:
        return any(device.startswith("cuda") for device in self.devices)

    @property
    def has_consecutive_seeds(self) -> bool:
        return self.seeds == tuple(range(self.seeds[0], self.seeds[0] + len(self.seeds)))

    @property
    def tuned(self) -> tuple[str, ...]:
        """The settings that are tuned for any architecture."""
        return distinct(name for each in self.architectures for name in each.tuned)

    def tuned_for(self, setting: str) -> list[str]:
        return [each.name for each in self.architectures if setting in each.tuned]


def _baselines(inputs: StudyInputs) -> dict[str, tuple[str, ...]]:
    models: dict[str, tuple[str, ...]] = {}
    for dataset in (each for each in inputs.datasets if not each.source.context):
        for name, baseline in dataset.baselines.items():
            if name != "trivial":
                models[name] = distinct([*models.get(name, ()), baseline.model])
    return models


def _near_budget(arms: Sequence[Arm]) -> int | None:
    counts = {arm.counted for arm in arms}
    budget, *others = {arm.budget for arm in arms}
    if not budget or others or len(counts) == 1:
        return None
    return budget if all(abs(n - budget) < _NEAR_THE_BUDGET * budget for n in counts) else None


def _validation(inputs: StudyInputs, arms: Sequence[Arm]) -> Validation:
    held = ((arm.trial_data or arm.data).validation for arm in arms)
    dataset, vary, examples = inputs.lone_dataset, inputs.study.vary, None
    stops_trees = any(arm.is_estimator and arm.data.validation for arm in arms)
    has_subsets = any(inputs.study.values("subset"))
    if dataset and not (
        vary.validation_share
        or (vary.subset and dataset.stops_early)
        or (has_subsets and stops_trees)
    ):
        examples = dataset.provenance.validation_examples
    return Validation(
        shares=distinct(part.share for part in held if part),
        examples=examples,
        stops_early=distinct(bool(arm.data.validation) for arm in arms if arm.candidates),
        stops_trees=stops_trees,
    )


def _tests(inputs: StudyInputs) -> Tests:
    parts = inputs.datasets
    made = inputs.table("comparisons").dropna(subset="test")
    is_primary = made["role"] == "primary"
    return Tests(
        names=distinct(made["test"][is_primary]),
        with_test_examples=any("examples" in over for over in made["over"][is_primary]),
        of_other_metrics=distinct(made["test"][~is_primary]),
        has_paired_seeds=any(p.study.splits == 1 and p.comparisons["paired"].any() for p in parts),
        between_conditions=not inputs.table("interactions").empty,
        over_datasets=bool(inputs.overall["p"].count()),
        against_baselines=bool(inputs.table("baseline_comparisons")["p"].count()),
    )
