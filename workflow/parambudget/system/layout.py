"""The paths of the project's own files, of the results and of one study's folder."""

from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A wheel holds the project's files inside the package, and a checkout around it.
IS_INSTALLED = (PACKAGE / "_project").is_dir()
PROJECT = PACKAGE / "_project" if IS_INSTALLED else PACKAGE.parents[1]
WORKFLOW = PROJECT / "workflow"
SHIPPED_DATA = PROJECT / "resources"
MANUAL = PROJECT / "docs"

DEFAULT_STUDY = Path("config/config.yaml")
RESULTS = Path("results")
STORE_NAME = "runs"
STORE = RESULTS / STORE_NAME
# No study's name may start with an underscore, so these are free.
DATA = RESULTS / "_data"
TUNED_RECEIPTS = RESULTS / "_tuned"
REPLAY_RECEIPTS = RESULTS / "_replayed"
CACHE = Path(".snakemake/parambudget")


@dataclass(frozen=True)
class StudyFolder:
    """The files of one study. Those under work/ pass between jobs and are private."""

    path: Path

    def table(self, name: str) -> Path:
        return self.path / "tables" / f"{name}.csv"

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def provenance(self) -> Path:
        return self.path / "provenance.json"

    @property
    def figures(self) -> Path:
        return self.path / "figures"

    @property
    def manuscript(self) -> Path:
        return self.path / "manuscript"

    @property
    def notebook(self) -> Path:
        return self.path / "report.ipynb"

    @property
    def page(self) -> Path:
        return self.path / "report.html"

    @property
    def plan(self) -> Path:
        return self.path / "work/plan.json"

    @property
    def lock(self) -> Path:
        return self.path / "work/running.lock"

    @property
    def submitted_jobs(self) -> Path:
        return self.path / "work/submitted.txt"

    @property
    def aggregated_runs(self) -> Path:
        return self.path / "work/runs.sha256"

    @property
    def tuned(self) -> Path:
        return self.path / "work/tuned"

    @property
    def trained(self) -> Path:
        return self.path / "work/trained"

    @property
    def data(self) -> Path:
        return self.path / "data.json"

    @property
    def tutorial(self) -> Path:
        return self.path / "work/tutorial.json"

    @property
    def closing_text(self) -> Path:
        return self.path / "work/closing.txt"
