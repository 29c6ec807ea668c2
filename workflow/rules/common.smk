# The study, its plan, and what the rules share. Imports here must stay light.

import shlex
import sys
import time
from functools import cache
from pathlib import Path

WORKFLOW = Path(str(workflow.current_basedir)).parent
# The package beside these rules, whichever other copy is installed.
sys.path.insert(0, str(WORKFLOW))

from parambudget.console import plain_errors
from parambudget.data.catalog import CATALOG
from parambudget.files import value_checksum, write_atomically
from parambudget.layout import CACHE, DATA, PACKAGE, STORE
from parambudget.planning.backlog import find_backlog
from parambudget.planning.fingerprint import fingerprint
from parambudget.planning.gpus import choose_gpus
from parambudget.planning.packs import make_packs
from parambudget.planning.plan import make_plan
from parambudget.planning.stamps import file_holds, stamp_matches
from parambudget.store.runs import RECEIPT, RunStore
from parambudget.study.files import read_study


def study_files():
    """No `configfile:` directive: it would merge the paper's study into the user's."""
    default = Path("config/config.yaml")
    return workflow.configfiles or [default if default.exists() else WORKFLOW.parent / default]


def without_fields(text):
    return str(text).replace("{", "{{").replace("}", "}}")


IN_CONDA = any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)

with plain_errors():
    STUDY = read_study(study_files(), workflow.config_settings.config)
    PLAN = make_plan(STUDY)
    BACKLOG = find_backlog(PLAN, RunStore(STORE))
    GPUS = choose_gpus(STUDY.device, not IN_CONDA) if BACKLOG.missing else []

FOLDER = PLAN.folder
LOGS = FOLDER.path / "logs"
CONDA_ENV = without_fields(WORKFLOW.parent / "envs/environment.yaml")

PACKS = {pack.first: pack for pack in make_packs(PLAN, BACKLOG.missing, GPUS)}
# A stored run is no rule's output, so neither file times nor --forceall can cost one.
RECEIPTS = [STORE / run / RECEIPT for run in PACKS]


def script(name):
    return WORKFLOW / "scripts" / f"{name}.py"


def literal(*words):
    """Safe from the shell and from Snakemake's formatting."""
    return without_fields(shlex.join(map(str, words)))


def invocation(name):
    """Snakemake's `script:` directive fails when the path of Python holds a space."""
    python = "python" if IN_CONDA else sys.executable
    return literal("env", f"PYTHONPATH={WORKFLOW}", python, script(name))


def command(name, arguments):
    """Run a script, with its output on the terminal and in the log."""
    return f"{invocation(name)} {arguments} 2>&1 | tee {{log:q}}"


@cache
def just_written():
    """A file newer than any output: as an input, it makes a job run for any target."""
    path = CACHE / "now"
    if workflow.is_main_process:
        with plain_errors():
            write_atomically(path, str(time.time_ns()))
    return path


class Stage:
    """A step that must rerun when its settings change, the code of its script, or its files.

    Its stamp is an output that is named by a hash of the first two and holds one of the last.
    Unlike Snakemake's own records in .snakemake/, a stamp travels with results/.
    """

    def __init__(self, name, settings, files, more_code=()):
        self.name, self.files = name, files
        self.key = value_checksum([settings, fingerprint(script(name), *more_code)])[:16]
        stamps = FOLDER.path / "work/stamps" / name
        self.stamp_path = stamps / self.key
        # Snakemake empties the directory before the job, which removes the earlier stamp.
        self.stamp = [directory(stamps), self.stamp_path]

    def command(self, arguments):
        stamping = f"{invocation('write_stamp')} {literal(self.stamp_path, *self.files)}"
        return f"{command(self.name, arguments)} && {stamping}"

    def is_current(self):
        return stamp_matches(self.stamp_path, self.files)

    def if_outdated(self, wildcards):
        """A missing stamp alone would not count if the target is a file such as report.html."""
        return [] if self.is_current() else just_written()


def if_runs_changed(wildcards):
    """Some are missing, were retrained by another study, or were replaced by a copy."""
    same = file_holds(FOLDER.aggregated_runs, value_checksum(BACKLOG.stored))
    return [] if same and not BACKLOG.missing else just_written()


def print_closing_text():
    if REPORT.is_current():
        print(f"\n{FOLDER.closing_text.read_text(encoding='utf-8')}")
        print(f"Report: {FOLDER.page.absolute()}\n", flush=True)
    elif FOLDER.page.exists():
        print(
            f"\n{FOLDER.page} and {FOLDER.figures} are out of date. "
            "Repeat the command without a target to rebuild them.\n",
            flush=True,
        )
