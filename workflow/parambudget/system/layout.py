"""The paths of the project's own files, of the results and of one study's folder."""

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
DECODED = CACHE / "data"


class StudyFolder:
    """The files of one study. Those under work/ pass between jobs and are private."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.provenance = path / "provenance.json"
        self.data = path / "data.json"
        self.figures = path / "figures"
        self.manuscript = path / "manuscript"
        self.notebook = path / "report.ipynb"
        self.page = path / "report.html"
        # A command writes this first, and the files above only once all its runs are stored.
        self.plan = path / "work/plan.json"
        self.aggregated_plan = path / "work/aggregated_plan.json"
        self.lock = path / "work/running.lock"
        self.slurm_notes = path / "work/slurm"
        self.aggregated_runs = path / "work/runs.sha256"
        self.fitted = path / "work/fitted"
        self.tuned = path / "work/tuned"
        self.trained = path / "work/trained"
        self.answer = path / "work/answer.json"

    def table(self, name: str) -> Path:
        return self.path / "tables" / f"{name}.csv"
