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
from parambudget.planning.plan import make_plan
from parambudget.store.runs import RECEIPT, RECORD, RunStore
from parambudget.study.files import read_study


def study_files():
    """No `configfile:` directive: it would merge the paper's study into the user's."""
    default = Path("config/config.yaml")
    return workflow.configfiles or [default if default.exists() else WORKFLOW.parent / default]


def without_fields(text):
    return str(text).replace("{", "{{").replace("}", "}}")


with plain_errors():
    STUDY = read_study(study_files(), workflow.config_settings.config)
    PLAN = make_plan(STUDY)
    BACKLOG = find_backlog(PLAN, RunStore(STORE))

FOLDER = PLAN.folder
LOGS = FOLDER.path / "logs"
CONDA_ENV = without_fields(WORKFLOW.parent / "envs/environment.yaml")

# A stored run is no rule's output, so neither file times nor --forceall can cost one.
RECEIPTS = [STORE / run / RECEIPT for run in BACKLOG.missing]
STORED_RECORDS = [STORE / run / RECORD for run in BACKLOG.stored]


def script(name):
    return WORKFLOW / "scripts" / f"{name}.py"


def literal(*words):
    """Safe from the shell and from Snakemake's formatting."""
    return without_fields(shlex.join(map(str, words)))


def command(name, arguments):
    """Run a script, with its output on the terminal and in the log.

    Snakemake's `script:` directive fails when the path of Python holds a space.
    """
    in_conda = any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)
    python = "python" if in_conda else sys.executable
    start = literal("env", f"PYTHONPATH={WORKFLOW}", python, "-u", script(name))
    return f"{start} {arguments} 2>&1 | tee {{log:q}}"


@cache
def just_written():
    """A file newer than any output: as an input, it makes a job run for any target."""
    path = CACHE / "now"
    if workflow.is_main_process:
        with plain_errors():
            write_atomically(path, str(time.time_ns()))
    return path


class Stage:
    """A step that must rerun when its settings change, or the code that its script imports.

    Its stamp is an output named by a hash of both. Unlike Snakemake's own records in .snakemake/,
    a stamp travels with results/.
    """

    def __init__(self, name, settings, *more_code):
        self.key = value_checksum([settings, fingerprint(script(name), *more_code)])[:16]
        stamps = FOLDER.path / "work/stamps" / name
        self.stamp_path = stamps / self.key
        # Snakemake empties the directory before the job, which removes the earlier stamp.
        self.stamp = [directory(stamps), touch(self.stamp_path)]

    def if_outdated(self, wildcards):
        """A missing stamp alone would not count if the target is a file such as report.html."""
        return [] if self.stamp_path.exists() else just_written()


def print_closing_text():
    if REPORT.stamp_path.exists():
        print(f"\n{FOLDER.closing_text.read_text(encoding='utf-8')}")
        print(f"Report: {FOLDER.page.absolute()}\n", flush=True)
