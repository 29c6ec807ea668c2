"""What a report is made from."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from parambudget.analysis.condition_columns import rows_under
from parambudget.analysis.metrics import METRICS, Metric, Task, is_gap_by_full_pass, task_of
from parambudget.analysis.provenance import Provenance
from parambudget.data.grid import Grid
from parambudget.data.profile import Profile
from parambudget.layout import StudyFolder
from parambudget.planning.plan import Plan
from parambudget.results import open_results
from parambudget.study.conditions import Condition, conditions
from parambudget.study.model import Study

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
class ReportInputs:
    study: Study
    provenance: Provenance
    profile: Profile | None  # of all but fetched data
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
    grid: Grid | None

    @classmethod
    def read(cls, folder: StudyFolder) -> "ReportInputs":
        tables, plan = open_results(folder.path).tables, Plan.read(folder.plan)
        study = plan.study
        return cls(
            study,
            Provenance.read(folder.provenance),
            None if isinstance(study.dataset, str) else Profile.read(folder.data),
            is_gap_by_full_pass(study),
            condition="",
            inside={name: tables[name] for name in study.inside},
            grid=plan.data.grid,
            **{name: tables[name] for name in (*_BY_CONDITION, "interactions")},
        )

    def by_condition(self) -> list["ReportInputs"]:
        """Each like a study that varies nothing."""

        def part(condition: Condition) -> ReportInputs:
            tables: dict[str, Any] = {
                name: rows_under(condition, getattr(self, name)) for name in _BY_CONDITION
            }
            tables["inside"] = {n: rows_under(condition, t) for n, t in self.inside.items()}
            return replace(self, study=condition.study, condition=condition.name, **tables)

        return [self] if self.condition else list(map(part, conditions(self.study)))

    @property
    def task(self) -> Task:
        return task_of(self.provenance.data)

    @property
    def primary(self) -> Metric:
        return METRICS[self.study.analysis.primary]

    @property
    def metrics(self) -> list[Metric]:
        """The primary one first."""
        return sorted(self.task.metrics, key=lambda metric: metric != self.primary)

    def margin(self, metric: Metric) -> float:
        return float(getattr(self.study.analysis.margins, metric.name))

    def pairs(self, metric: Metric) -> pd.DataFrame:
        return self.comparisons[self.comparisons["metric"] == metric.name]

    def changes(self, metric: Metric) -> pd.DataFrame:
        return self.interactions[self.interactions["metric"] == metric.name]

    def ok_runs(self, architecture: str) -> pd.DataFrame:
        runs = self.runs
        return runs[(runs["architecture"] == architecture) & (runs["status"] == "ok")]

    def ok_rows(self, table: pd.DataFrame, architecture: str) -> pd.DataFrame:
        rows = table[table["architecture"] == architecture]
        return rows[rows["seed"].isin(self.ok_runs(architecture)["seed"])]

    def claims_of(self, text: str) -> pd.DataFrame:
        return self.claims[self.claims["text"] == text]
