"""What a report is made from."""

from dataclasses import dataclass

import pandas as pd

from parambudget.analysis.provenance import Provenance
from parambudget.layout import StudyFolder
from parambudget.planning.plan import Plan
from parambudget.results import open_results
from parambudget.study.model import Study


@dataclass(frozen=True)
class ReportInputs:
    study: Study
    provenance: Provenance
    runs: pd.DataFrame
    epochs: pd.DataFrame
    summary: pd.DataFrame
    comparisons: pd.DataFrame
    claims: pd.DataFrame

    @classmethod
    def read(cls, folder: StudyFolder) -> "ReportInputs":
        tables = open_results(folder.path).tables
        return cls(
            Plan.read(folder.plan).study,
            Provenance.read(folder.provenance),
            *(tables[name] for name in ("runs", "epochs", "summary", "comparisons", "claims")),
        )

    def ok_runs(self, architecture: str) -> pd.DataFrame:
        runs = self.runs
        return runs[(runs["architecture"] == architecture) & (runs["status"] == "ok")]

    def ok_epochs(self, architecture: str) -> pd.DataFrame:
        rows = self.epochs[self.epochs["architecture"] == architecture]
        return rows[rows["seed"].isin(self.ok_runs(architecture)["seed"])]

    def claims_of(self, text: str) -> pd.DataFrame:
        return self.claims[self.claims["text"] == text]
