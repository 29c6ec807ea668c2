"""What a report is made from: the records and tables of a study, and those of each dataset."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import pandas as pd

from parambudget.analysis.csv_files import read_table
from parambudget.analysis.overall import DatasetResults
from parambudget.analysis.provenance import DatasetProvenance, Provenance
from parambudget.analysis.tables import usual_arms
from parambudget.data.profile import Profile
from parambudget.data.source import DataSource
from parambudget.planning.arms import Arm
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.planning.describing import read_profiles
from parambudget.planning.plan import StudyPlan
from parambudget.records.datasets import Description
from parambudget.records.specs import MLP
from parambudget.report.addition import Addition
from parambudget.report.wording import margin_words
from parambudget.study.architectures import TREES
from parambudget.study.conditions import Condition, conditions
from parambudget.study.model import Study
from parambudget.system.layout import StudyFolder
from parambudget.tasks import Task, task_of
from parambudget.tasks.metrics import Metric

Tables = Callable[[str], pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Inputs(ABC):
    """What a study and a dataset have in common. Either can be narrowed to one condition."""

    folder: StudyFolder
    study: Study
    condition: str  # empty for all conditions together
    # `table("fits")` gives its own rows of tables/fits.csv. A file is read when first asked for.
    table: Tables

    @abstractmethod
    def _under(self, condition: Condition) -> Self: ...

    @cached_property
    def _conditions(self) -> list[Self]:
        return list(map(self._under, conditions(self.study)))

    def by_condition(self) -> list[Self]:
        """The inputs of each condition, each like those of a study that varies nothing."""
        return self._conditions if self.study.vary.varied() else [self]

    def series_over(self, setting: str) -> dict[str, list[Self]]:
        """The conditions that differ in that setting alone, under their other settings."""
        series: dict[str, list[Self]] = {}
        for part in self.by_condition():
            series.setdefault(part.condition_without(setting), []).append(part)
        return series

    def condition_without(self, setting: str) -> str:
        return ", ".join(s for s in self.condition.split(", ") if not s.startswith(f"{setting}="))


@dataclass(frozen=True)
class Baseline:
    """A baseline's rows of baselines.csv."""

    model: str
    title: str  # the same, unless an architecture is that model too
    note: str  # on the first split
    is_rough: bool
    splits: pd.DataFrame
    pairs: pd.DataFrame  # its rows of baseline_comparisons.csv

    def scores(self, metric: Metric) -> "pd.Series[float]":
        """Its score on each split, or NaN where it has none."""
        return self.splits.reindex(columns=[metric.name])[metric.name].astype(float)

    def score(self, metric: Metric) -> float:
        return float(self.scores(metric).mean(skipna=False))


@dataclass(frozen=True, eq=False)
class DatasetInputs(Inputs):
    """One dataset of a study. Its `study` is that of this dataset alone."""

    name: str  # empty for a lone `dataset`
    split_arms: list[Arm]  # one for each condition, architecture and split
    provenance: DatasetProvenance
    profiles: Mapping[str, Profile]  # of each kind of data; a fetched dataset has none
    data_name: str  # the kind of data of its first condition
    gap_by_full_pass: bool  # under every condition, so that their gaps can be compared

    def _under(self, condition: Condition) -> Self:
        return replace(
            self,
            study=condition.study,
            condition=condition.name,
            table=_narrowed(self.table, "condition", condition.name),
            split_arms=[arm for arm in self.split_arms if arm.condition == condition.name],
            data_name=condition.data_name,
        )

    @cached_property
    def networks(self) -> Self:
        """The same without the estimators. Networks come first, so each keeps its colour."""
        names = self.study.networks
        if len(names) == len(self.study.architectures):
            return self
        kept = {name: self.study.architectures[name] for name in names}
        return replace(
            self,
            study=self.study.model_copy(update={"architectures": kept}),
            table=_among(self.table, names),
            split_arms=[arm for arm in self.split_arms if not arm.is_estimator],
        )

    def by_data(self) -> dict[str, Self]:
        """The first condition with each kind of data, under the settings in which those differ."""
        kinds: dict[str, Self] = {}
        for part in self.by_condition():
            kinds.setdefault(part.data_name, part)
        return kinds

    @cached_property
    def arms(self) -> list[Arm]:
        """For each condition and architecture, the arm with the settings that most splits chose."""
        return usual_arms(self.split_arms)

    @property
    def data(self) -> Description:
        return self.provenance.varied_data.get(self.data_name, self.provenance.data)

    @property
    def profile(self) -> Profile | None:
        return self.profiles.get(self.data_name)

    @property
    def source(self) -> DataSource:
        return self.split_arms[0].data

    @property
    def runs(self) -> pd.DataFrame:
        return self.table("runs")

    @property
    def summary(self) -> pd.DataFrame:
        return self.table("summary")

    @property
    def comparisons(self) -> pd.DataFrame:
        return self.table("comparisons")

    @property
    def parameters(self) -> pd.DataFrame:
        return self.table("parameters")

    @cached_property
    def tuning(self) -> pd.DataFrame:
        trials = self.table("tuning")
        return trials if self.study.splits > 1 else trials.assign(split=0)

    @property
    def task(self) -> Task:
        return task_of(self.data)

    @property
    def primary(self) -> Metric:
        return self.task.metric(self.study.analysis.metric)

    @property
    def test_metric(self) -> Metric:
        """The score that tuning goes by, and that figures and baselines show."""
        return self.study.analysis.test_metric(self.task)

    @property
    def metrics(self) -> list[Metric]:
        """The metrics that are compared, with the primary one first."""
        compared = {self.primary.name, *self.comparisons["metric"].unique()}
        metrics = (metric for metric in self.task.metrics if metric.name in compared)
        return sorted(metrics, key=lambda metric: metric != self.primary)

    @property
    def main_metrics(self) -> list[Metric]:
        """Those that fit side by side: the primary one, and then those of Table 1."""
        usual = (self.primary, self.task.test, self.task.gap)
        return [metric for metric in self.metrics if metric in usual or metric.is_steps][:3]

    @property
    def noise(self) -> str:
        """What an architecture's scores are repeated over."""
        return "splits" if self.study.splits > 1 else "seeds"

    @property
    def stops_early(self) -> bool:
        return any(arm.training.patience for arm in self.arms)

    @property
    def has_other_families(self) -> bool:
        return any(arm.network.model != MLP for arm in self.networks.arms)

    @property
    def has_trees(self) -> bool:
        """As an architecture, and not just as a baseline."""
        return any(arm.network.model.family == TREES for arm in self.arms)

    @cached_property
    def all_baselines(self) -> dict[str, Baseline]:
        """Those of the first condition, under their names in baselines.csv."""
        if not self.profile:
            return {}
        baselines, table = {}, self.by_condition()[0].table
        for name, rows in table("baselines").groupby("baseline", sort=False):
            first, tests = rows.fillna({"note": ""}).iloc[0], table("baseline_comparisons")
            title = (
                "untuned trees" if name == "boosted_trees" and self.has_trees else first["model"]
            )
            baselines[str(name)] = Baseline(
                first["model"],
                title,
                first["note"],
                first["rough"],
                rows,
                tests[tests["b"] == name],
            )
        return baselines

    @property
    def baselines(self) -> dict[str, Baseline]:
        """Those that could be fitted on the first split."""
        return {
            name: baseline
            for name, baseline in self.all_baselines.items()
            if pd.notna(baseline.scores(self.task.test).iloc[0])
        }

    def equivalence_margin(self, metric: Metric) -> float:
        return self.study.analysis.margins.of(metric.name)

    def equivalence_words(self, metric: Metric) -> str:
        return margin_words(metric, self.equivalence_margin(metric))

    @property
    def results(self) -> DatasetResults:
        reference = self.study.analysis.against
        return DatasetResults(self.primary, self.runs, self.comparisons, reference=reference)

    def pairs(self, metric: Metric) -> pd.DataFrame:
        return self.comparisons[self.comparisons["metric"] == metric.name]

    def changes(self, metric: Metric) -> pd.DataFrame:
        interactions = self.table("interactions")
        return interactions[interactions["metric"] == metric.name]

    def trials_of(self, arm: Arm) -> pd.DataFrame:
        """The trials of an arm's architecture, on every split."""
        return self.tuning[self.tuning["architecture"] == arm.architecture]

    def ok_runs(self, architecture: str) -> pd.DataFrame:
        """Those of the first split, which is the one that curves are drawn for."""
        runs = _of_the_first_split(self.runs, architecture)
        return runs[runs["status"] == "ok"]

    def ok_rows(self, table: pd.DataFrame, architecture: str) -> pd.DataFrame:
        rows = _of_the_first_split(table, architecture)
        return rows[rows["seed"].isin(self.ok_runs(architecture)["seed"])]


@dataclass(frozen=True, eq=False)
class StudyInputs(Inputs):
    """A whole study. Runs, arms, tasks and metrics belong to its datasets."""

    provenance: Provenance
    datasets: list[DatasetInputs]
    additions: Sequence[Addition] = ()

    @classmethod
    def read(cls, folder: StudyFolder) -> "StudyInputs":
        plan = StudyPlan.of_the_tables(folder)
        origin, profiles = Provenance.read(folder.provenance), read_profiles(plan, folder)
        tables = cache(lambda name: read_table(folder.table(name)))

        def of(dataset: DatasetPlan) -> DatasetInputs:
            own = _narrowed(tables, "dataset", dataset.name)
            if dataset.study.splits == 1:
                own = _without_splits(own)
            return DatasetInputs(
                folder,
                dataset.study,
                condition="",
                table=own,
                name=dataset.name,
                split_arms=dataset.as_trained(dataset.arms, own("runs")["run"].tolist()),
                provenance=origin.datasets[dataset.name],
                profiles=profiles.get(dataset.name, {}),
                data_name=conditions(dataset.study)[0].data_name,
                gap_by_full_pass=dataset.study.has_gap_by_full_pass,
            )

        return cls(folder, plan.study, "", tables, origin, list(map(of, plan.datasets)))

    def _under(self, condition: Condition) -> Self:
        return replace(
            self,
            study=condition.study,
            condition=condition.name,
            table=_narrowed(self.table, "condition", condition.name),
            datasets=[
                part
                for dataset in self.datasets
                for part in dataset.by_condition()
                if part.condition == condition.name
            ],
        )

    @property
    def lone_dataset(self) -> DatasetInputs | None:
        """The dataset of a study that has `dataset`. A study that has `datasets` has none."""
        return None if self.study.datasets else self.datasets[0]

    @property
    def overall(self) -> pd.DataFrame:
        """The verdicts over all datasets. Empty for a lone dataset."""
        return self.table("overall")

    @property
    def best(self) -> pd.DataFrame:
        """Which architectures may be the best: on a lone dataset, or else over all datasets."""
        return self.table("best" if self.lone_dataset else "overall_best")

    @property
    def rates(self) -> pd.DataFrame:
        """The exchange rates on a lone dataset, or else those over all datasets."""
        return self.table("exchange" if self.lone_dataset else "overall_exchange")


def _narrowed(tables: Tables, column: str, value: str) -> Tables:
    """The same tables, with only the rows that have this value wherever they have the column."""

    @cache
    def rows(name: str) -> pd.DataFrame:
        table = tables(name)
        return table[table[column] == value] if value and column in table else table

    return rows


def _among(tables: Tables, names: Sequence[str]) -> Tables:
    @cache
    def rows(name: str) -> pd.DataFrame:
        table = tables(name)
        columns = ["a"] if name == "baseline_comparisons" else ["architecture", "a", "b"]
        return table[table[table.columns.intersection(columns)].isin(names).all(axis=1)]

    return rows


def _without_splits(tables: Tables) -> Tables:
    """A dataset with one split has that column only for the sake of others."""
    return cache(lambda name: tables(name).drop(columns="split", errors="ignore"))


def _of_the_first_split(table: pd.DataFrame, architecture: str) -> pd.DataFrame:
    return table[(table["architecture"] == architecture) & (table.get("split", 0) == 0)]
