"""What a report is made from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from parambudget.analysis.convergence import window
from parambudget.analysis.csv_files import read_table, rows_under
from parambudget.analysis.overall import DatasetResults
from parambudget.analysis.provenance import DatasetProvenance, Provenance
from parambudget.analysis.tables import usual_arms
from parambudget.claims.tutorial.findings import TutorialFindings
from parambudget.data.profile import Profile
from parambudget.data.source import DataSource
from parambudget.planning.arms import Arm
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.planning.describing import read_profiles
from parambudget.planning.plan import StudyPlan
from parambudget.records.datasets import Description
from parambudget.records.specs import MLP, construction_noise
from parambudget.report.wording import count_range, listed, scale, spelled_values
from parambudget.study.conditions import Condition, conditions
from parambudget.study.measures import tables_of
from parambudget.study.model import MAX_CONDITIONS, Study
from parambudget.system.layout import StudyFolder
from parambudget.tasks import Task, task_of
from parambudget.tasks.metrics import Metric

_CURVES = ("epochs", "steps")
_BY_CONDITION = (
    "runs",
    "epochs",
    "steps",
    "summary",
    "comparisons",
    "claims",
    "parameters",
    "tuning",
)


@dataclass(frozen=True)
class Baseline:
    model: str
    note: str
    is_rough: bool
    is_fitted: bool


@dataclass(frozen=True)
class ReportInputs:
    """The tables and records of a whole study, or of one of its conditions."""

    folder: StudyFolder
    study: Study
    arms: list[Arm]
    provenance: Provenance
    origin: DatasetProvenance
    profiles: dict[str, Profile]  # of each kind of data, unless that is fetched
    baseline_rows: pd.DataFrame
    gap_by_full_pass: bool  # under every condition, so that their gaps can be compared
    condition: str  # empty for the whole study
    runs: pd.DataFrame
    epochs: pd.DataFrame
    steps: pd.DataFrame
    summary: pd.DataFrame
    comparisons: pd.DataFrame
    claims: pd.DataFrame
    interactions: pd.DataFrame
    parameters: pd.DataFrame
    tuning: pd.DataFrame
    inside: dict[str, pd.DataFrame]  # those that the study asks for
    split_arms: list[Arm]  # those of every split, where `arms` has the usual one of each
    dataset: str = ""  # its name, in a study of several
    # The whole of such a study has the inputs of each dataset, and is otherwise like the first.
    datasets: dict[str, "ReportInputs"] = field(default_factory=dict)
    overall: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The exchange rates on the dataset or, for the whole of several, those over all of them.
    rates: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def read(cls, folder: StudyFolder, with_curves: bool = True) -> "ReportInputs":
        """Read a study's folder. Its curves, `epochs` and `steps`, are most of what it holds."""
        plan = StudyPlan.of_the_tables(folder)
        inside, with_curves = tables_of(plan.study.inside), with_curves and not plan.study.datasets
        tables = {
            name: read_table(folder.table(name), None if with_curves or name not in _CURVES else 0)
            for name in (*_BY_CONDITION, "interactions", "baselines", *inside)
        }
        _fill_in_new_columns(tables, plan.study)
        if has_rates := folder.table("exchange").exists():  # earlier releases wrote none
            tables["rates"] = read_table(folder.table("exchange"))
        origin, profiles = Provenance.read(folder.provenance), read_profiles(plan, folder)

        def of(part: DatasetPlan) -> ReportInputs:
            own: dict[str, Any] = {
                name: table[table["dataset"] == part.name] if part.name else table
                for name, table in tables.items()
            }
            arms = part.as_trained(part.arms, own["runs"]["run"].tolist())
            return cls(
                folder,
                part.study,
                usual_arms(arms),
                origin,
                origin.datasets[part.name],
                profiles.get(part.name, {}),
                own.pop("baselines"),
                part.study.has_gap_by_full_pass,
                condition="",
                inside={name: own.pop(name) for name in inside},
                split_arms=arms,
                dataset=part.name,
                **own,
            )

        datasets = {part.name: of(part) for part in plan.datasets}
        if not plan.study.datasets:
            return datasets[""]
        claims, overall = tables["claims"], read_table(folder.table("overall"))
        first = datasets[plan.datasets[0].name]
        rates = read_table(folder.table("overall_exchange")) if has_rates else pd.DataFrame()
        return replace(
            first, provenance=origin, datasets=datasets, claims=claims, overall=overall, rates=rates
        )

    def by_dataset(self) -> list["ReportInputs"]:
        return list(self.datasets.values()) or [self]

    def by_condition(self) -> list["ReportInputs"]:
        """The inputs of each condition, each like those of a study that varies nothing."""
        return [self] if self.condition else self._conditions

    @cached_property
    def _conditions(self) -> list["ReportInputs"]:
        def part(number: int, condition: Condition) -> ReportInputs:
            tables: dict[str, Any] = {
                name: rows_under(condition, getattr(self, name)) for name in _BY_CONDITION
            }
            tables["inside"] = {
                n: rows_under(condition, t) if "condition" in t else t
                for n, t in self.inside.items()
            }
            tables["rates"] = rows_under(condition, self.rates) if len(self.rates) else self.rates
            own = self.by_data()[condition.data_name]
            for name in ("arms", "split_arms"):
                tables[name] = [a for a in getattr(self, name) if a.condition == condition.name]
            if self.datasets:
                tables["datasets"] = {n: p.by_condition()[number] for n, p in self.datasets.items()}
                tables["overall"] = rows_under(condition, self.overall)
            return replace(own, study=condition.study, condition=condition.name, **tables)

        return [part(*numbered) for numbered in enumerate(conditions(self.study))]

    def by_data(self) -> dict[str, "ReportInputs"]:
        """These inputs once for each kind of data, keyed by the settings in which those differ."""
        first = {each.data_name: each for each in reversed(conditions(self.study))}
        return {
            name: replace(
                self,
                origin=replace(self.origin, data=data, varied_data={}),
                profiles={"": self.profiles[name]} if self.profiles else {},
                baseline_rows=rows_under(first[name], self.baseline_rows),
            )
            for name, data in self.origin.varied_data.items()
        } or {"": self}

    def series_over(self, setting: str) -> dict[str, list["ReportInputs"]]:
        """The conditions that differ in that setting alone, under their other settings."""
        series: dict[str, list[ReportInputs]] = {}
        for part in self.by_condition():
            series.setdefault(part.condition_without(setting), []).append(part)
        return series

    def condition_without(self, setting: str) -> str:
        return ", ".join(s for s in self.condition.split(", ") if not s.startswith(f"{setting}="))

    def sizes(self, size: Callable[[Description], int]) -> str:
        """Spell a size of the data, such as "500 or 1,000" if the study varies it."""
        counts = (f"{size(part.origin.data):,}" for part in self.by_data().values())
        return listed(dict.fromkeys(counts), most=MAX_CONDITIONS, last="or")

    @property
    def window_words(self) -> str:
        """The examples that the running accuracy of the steps is taken over."""
        return spelled_values(window(arm.data.train_examples) for arm in self.arms)

    @property
    def noise(self) -> str:
        """What the intervals allow for."""
        return "splits" if self.study.splits > 1 else "seeds"

    @property
    def spread_words(self) -> str:
        if self.study.splits > 1:
            return f"Mean ± standard deviation over {self.study.splits} splits"
        return "Mean ± standard deviation over seeds" if self.study.seeds[1:] else "One seed"

    @property
    def source(self) -> DataSource:
        return self.arms[0].data

    @property
    def has_fixed_test(self) -> bool:
        return not self.source.pool

    @property
    def split_count(self) -> str:
        """A dataset with few groups may have fewer splits than the others."""
        return count_range([part.study.splits for part in self.by_dataset()])

    @property
    def task(self) -> Task:
        return task_of(self.origin.data)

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
    def stops_early(self) -> bool:
        return any(arm.training.patience for arm in self.arms)

    @property
    def scored_epoch(self) -> str:
        return "the kept epoch" if self.stops_early else "the last epoch"

    def trials_of(self, arm: Arm) -> pd.DataFrame:
        """The trials of an arm's architecture, on every split."""
        return self.tuning[self.tuning["architecture"] == arm.architecture]

    @property
    def profile(self) -> Profile | None:
        return next(iter(self.profiles.values()), None)

    @property
    def all_baselines(self) -> dict[str, Baseline]:
        """As on the first split."""
        rows = self.baseline_rows.drop_duplicates("baseline").fillna({"note": ""})
        return {
            row["baseline"]: Baseline(
                row["model"], row["note"], row["rough"], pd.notna(row[self.task.test.name])
            )
            for row in rows.to_dict("records")
        }

    @property
    def baselines(self) -> dict[str, Baseline]:
        return {name: each for name, each in self.all_baselines.items() if each.is_fitted}

    def baseline_scores(self, name: str, metric: Metric) -> "pd.Series[float]":
        """A baseline's score on each split, or NaN where it has none."""
        rows = self.baseline_rows[self.baseline_rows["baseline"] == name][: self.study.splits]
        return rows.reindex(columns=[metric.name])[metric.name].astype(float)

    def baseline_score(self, name: str, metric: Metric) -> float:
        return float(self.baseline_scores(name, metric).mean(skipna=False))

    @property
    def has_other_families(self) -> bool:
        return any(arm.network.model != MLP for arm in self.arms)

    @property
    def constructed(self) -> dict[str, float]:
        """The noise of each architecture that starts from the weights of the tent network."""
        noises = {arm.architecture: construction_noise(arm.spec.init) for arm in self.arms}
        return {name: noise for name, noise in noises.items() if noise is not None}

    @property
    def target_name(self) -> str:
        columns = self.profile.account.columns if self.profile else []
        return next((f"“{c.name}”" for c in columns if c.kind == "target"), "the target")

    @cached_property
    def tutorial(self) -> TutorialFindings:
        return TutorialFindings.read(self.folder.tutorial)

    def equivalence_margin(self, metric: Metric) -> float:
        return self.study.analysis.margins.of(metric.name)

    def equivalence_words(self, metric: Metric) -> str:
        size = f"{scale(metric) * self.equivalence_margin(metric):,.10g}"
        return f"{size} {metric.unit.removesuffix('s' * (size == '1'))}"

    @property
    def results(self) -> DatasetResults:
        return DatasetResults(self.primary, self.runs, self.comparisons)

    def pairs(self, metric: Metric) -> pd.DataFrame:
        return self.comparisons[self.comparisons["metric"] == metric.name]

    def changes(self, metric: Metric) -> pd.DataFrame:
        return self.interactions[self.interactions["metric"] == metric.name]

    def ok_runs(self, architecture: str) -> pd.DataFrame:
        """Those of the first split, which the curves and the measures under `inside` show."""
        runs = _of_the_first_split(self.runs, architecture)
        return runs[runs["status"] == "ok"]

    def ok_rows(self, table: pd.DataFrame, architecture: str) -> pd.DataFrame:
        rows = _of_the_first_split(table, architecture)
        return rows[rows["seed"].isin(self.ok_runs(architecture)["seed"])]

    def claims_of(self, text: str) -> pd.DataFrame:
        return self.claims[self.claims["text"] == text]


def _of_the_first_split(table: pd.DataFrame, architecture: str) -> pd.DataFrame:
    return table[(table["architecture"] == architecture) & (table.get("split", 0) == 0)]


def _fill_in_new_columns(tables: dict[str, pd.DataFrame], study: Study) -> None:
    """Add what a study of one split lacks, or the tables that an earlier release wrote."""
    if "split" not in tables["tuning"]:
        tables["tuning"]["split"] = 0
    if "best_epoch" not in (runs := tables["runs"]):
        runs["best_epoch"], runs["batch_size"] = (
            runs["epochs"],
            runs.get("batch_size", study.training.batch_size),
        )
        tables["comparisons"] = tables["comparisons"].assign(paired=False, over="seeds")
        tables["tuning"]["trial"] = tables["tuning"]["learning_rate"].rank(method="dense")
