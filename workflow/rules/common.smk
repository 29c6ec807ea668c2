"""The study, its plan, and what the rules share. Imports here must stay light."""

import shlex
import sys
from pathlib import Path

WORKFLOW = Path(str(workflow.current_basedir)).parent
# The package beside these rules, whichever other copy is installed.
sys.path.insert(0, str(WORKFLOW))

from parambudget.console import plain_errors
from parambudget.data.catalog import CATALOG
from parambudget.files import value_checksum
from parambudget.layout import DATA, PACKAGE, STORE
from parambudget.planning.backlog import find_backlog
from parambudget.planning.fingerprint import fingerprint
from parambudget.planning.plan import make_plan
from parambudget.store.runs import RECEIPT, RECORD, RunStore
from parambudget.study.files import read_study


def study_files():
    """No `configfile:` directive: it would merge the paper's study into the user's."""
    default = Path("config/config.yaml")
    return workflow.configfiles or [default if default.exists() else WORKFLOW.parent / default]


with plain_errors():
    STUDY = read_study(study_files(), workflow.config_settings.config)
    PLAN = make_plan(STUDY)
    BACKLOG = find_backlog(PLAN, RunStore(STORE))

FOLDER = PLAN.folder
LOGS = FOLDER.path / "logs"
CONDA_ENV = str(WORKFLOW.parent / "envs/environment.yaml")

# A stored run is no rule's output, so neither file times nor --forceall can cost one.
RECEIPTS = [STORE / run / RECEIPT for run in BACKLOG.missing]
STORED_RECORDS = [STORE / run / RECORD for run in BACKLOG.stored]


def script(name):
    return WORKFLOW / "scripts" / f"{name}.py"


def literal(*words):
    """Safe from the shell and from Snakemake's formatting."""
    return shlex.join(map(str, words)).replace("{", "{{").replace("}", "}}")


def command(name, arguments):
    """Run a script, with its output on the terminal and in the log.

    Snakemake's `script:` directive fails when the path of Python holds a space.
    """
    in_conda = any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)
    python = "python" if in_conda else sys.executable
    start = literal("env", f"PYTHONPATH={WORKFLOW}", python, "-u", script(name))
    return f"{start} {arguments} 2>&1 | tee {{log:q}}"


def stage_key(name, settings, *more_files):
    """Changes with what a stage is given, and with the code that its script imports."""
    return value_checksum([settings, fingerprint(script(name), *more_files)])[:16]


def stamp(stage, key):
    """Outputs that exist only if the stage last ran with this key, even without .snakemake/.

    Snakemake empties the directory before the job, which removes the earlier stamp.
    """
    stamps = FOLDER.path / "work/stamps" / stage
    return {"stamps": directory(stamps), "stamp": touch(stamps / key)}


def print_closing_text():
    if Path(rules.render_report.output.stamp).exists():
        print(f"\n{FOLDER.closing_text.read_text(encoding='utf-8')}")
        print(f"Report: {FOLDER.page.absolute()}\n", flush=True)
