"""The facts about one dataset: its size, its splits and how it is scored."""

from dataclasses import dataclass
from typing import Literal, Self

from parambudget.analysis.convergence import window
from parambudget.data.account import SPLITS_BY, pixel_inputs
from parambudget.data.catalog import CATALOG
from parambudget.data.source import DataSource
from parambudget.records.datasets import ClassCount
from parambudget.report.inputs import DatasetInputs
from parambudget.study.datasets import ReasoningTask, Tent
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.tasks import Task
from parambudget.tasks.metrics import Metric

SplitKind = Literal["fixed", "temporal", "given", "stretches", "grouped", "random"]


@dataclass(frozen=True)
class Splits:
    count: int  # a dataset with few groups has fewer than its study asks for
    kind: SplitKind  # how the test part is chosen
    groups: int  # of rows that stay in one part
    tests_one_group: bool  # each split tests on another group
    last_share: float  # of all examples, in the last split
    folds: int  # in a round, or 0 if the splits come in none

    @classmethod
    def of(cls, source: DataSource, count: int) -> Self:
        kind: SplitKind = "random"
        if not source.pool:
            kind = "fixed"
        elif source.context:
            kind = "stretches"
        elif source.given_folds:
            kind = "given"
        elif source.has_times:
            kind = "temporal"
        elif source.groups:
            kind = "grouped"
        last_share = source.share_in_split(count - 1)
        return cls(count, kind, source.groups, bool(source.turns), last_share, source.folds)

    @property
    def rounds(self) -> int:
        """0 unless the splits make whole rounds."""
        return self.count // self.folds if self.folds and not self.count % self.folds else 0


@dataclass(frozen=True)
class DatasetProtocol:
    name: str  # under `datasets`; empty for a lone dataset
    title: str
    is_own: bool
    is_fetched: bool  # MNIST or Fashion-MNIST
    task: Task
    class_count: int
    context: int | None  # of a text
    rarer_class: ClassCount | None  # of two
    target_column: str | None
    is_target_standardised: bool
    train_examples: tuple[int, ...]  # for each kind of data that the study varies
    test_examples: int
    inputs_from_columns: int  # 0 unless it is a table
    input_rules: tuple[str, ...]  # the reader's sentences on how the inputs are made
    first_split: str  # the reader's sentence on the test part
    held_out: str  # how the test part was drawn, if it did not come with the data
    splits: Splits
    seeds: int
    left_out: tuple[str, ...]  # columns
    split_columns: tuple[str, ...]  # of the groups, times or folds
    primary: Metric
    test_metric: Metric
    margins: dict[Metric, str]  # of the main metrics, with their units
    windows: tuple[int, ...]  # the examples that the running accuracy of the steps is taken over

    @classmethod
    def of(cls, inputs: DatasetInputs) -> Self:
        data, profile, kinds = inputs.data, inputs.profile, inputs.by_data().values()
        columns = profile.account.columns if profile else []
        rules = [kind.profile.account.inputs for kind in kinds if kind.profile]
        notes = (SPLITS_BY["folds"],) if inputs.source.given_folds else SPLITS_BY.values()
        split_columns = tuple(c.name for c in columns if c.note in notes)
        return cls(
            name=inputs.name,
            title=_title(inputs.study),
            is_own=isinstance(inputs.study.dataset, OwnData),
            is_fetched=not profile,
            task=inputs.task,
            class_count=len(data.classes),
            context=inputs.source.context,
            rarer_class=profile.rarer_class if profile else None,
            target_column=next((c.name for c in columns if c.kind == "target"), None),
            is_target_standardised=not isinstance(inputs.study.dataset, Tent),
            train_examples=tuple(kind.data.train_examples for kind in kinds),
            test_examples=data.test_examples,
            inputs_from_columns=data.inputs if columns else 0,
            input_rules=tuple(dict.fromkeys(rules or [pixel_inputs(data, "customary")])),
            first_split=profile.account.split if profile else "",
            held_out=profile.account.held_out if profile else "",
            splits=Splits.of(inputs.source, inputs.study.splits),
            seeds=len(inputs.study.seeds),
            left_out=tuple(
                c.name for c in columns if c.kind == "left out" and c.name not in split_columns
            ),
            split_columns=split_columns,
            primary=inputs.primary,
            test_metric=inputs.test_metric,
            margins={metric: inputs.equivalence_words(metric) for metric in inputs.main_metrics},
            windows=tuple(window(arm.data.train_examples) for arm in inputs.networks.arms),
        )

    @property
    def examples(self) -> int:
        return self.train_examples[0] + self.test_examples

    @property
    def margin(self) -> str:
        return self.margins[self.primary]


def _title(study: Study) -> str:
    """The name of a study's dataset, without a difficulty that the study varies."""
    dataset = study.dataset
    if isinstance(dataset, ReasoningTask) and study.vary.difficulty:
        return dataset.name
    if isinstance(dataset, OwnData):
        return dataset.title
    return CATALOG[dataset].title if isinstance(dataset, str) else dataset.label
