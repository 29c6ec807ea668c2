# What every rule uses to run its script. Imports here and in study.smk must stay light.

import shlex
import sys
from pathlib import Path

# In a checkout, the package beside these rules, whichever other copy is installed.
sys.path.insert(0, str(Path(str(workflow.current_basedir)).parent))

from parambudget.system.events import listener
from parambudget.system.launch import collect_garbage_rarely

collect_garbage_rarely()
listener()  # before any child process inherits its variable

from parambudget.planning.packs import Pack
from parambudget.store.runs import RECEIPT, RUN_ID
from parambudget.system.layout import IS_INSTALLED, PROJECT, REPLAY_RECEIPTS, RESULTS, STORE
from parambudget.system.layout import TUNED_RECEIPTS, WORKFLOW, StudyFolder
from parambudget.system.processes import LAUNCHER, python_path


def without_fields(text):
    return str(text).replace("{", "{{").replace("}", "}}")


# An installed copy runs where pip put it, with its libraries, whatever other rules use.
CONDA_ENV = None if IS_INSTALLED else without_fields(PROJECT / "envs/environment.yaml")
IN_CONDA = bool(CONDA_ENV) and any(
    method.name == "CONDA" for method in workflow.deployment_settings.deployment_method
)
# A stored run is no rule's output, so neither file times nor --forceall can cost one.
RECEIPT_PATTERN = f"{RESULTS}/{{place}}/{{first}}/{RECEIPT}_{{last}}_{{device}}_{{study}}"


def script(name):
    return WORKFLOW / "scripts" / f"{name}.py"


def literal(*words):
    """Quote words, so that neither the shell nor Snakemake's formatting changes them."""
    return without_fields(shlex.join(map(str, words)))


def command(name, arguments, stamping=()):
    """Run a script, and then write its stamp. `script:` would fail on a space in Python's path.

    Its output goes to the log, and only its errors to the terminal too. A cluster job has no
    terminal to spare, so SLURM's log gets everything.
    """
    python, path = ("python", WORKFLOW) if IN_CONDA else (sys.executable, python_path())
    launch = literal("env", f"PYTHONPATH={path}", python, "-P", "-m", LAUNCHER, *stamping, "--")
    spare_the_terminal = ">> {log:q}" if workflow.is_main_process else ""
    logging = f"2>&1 {spare_the_terminal} | tee -a {{log:q}}"
    return f"{launch} {literal(script(name))} {arguments} {logging}"


def is_replay(wildcards):
    return wildcards.place == REPLAY_RECEIPTS.name


def asked(question):
    """A resource, from a pack and the attempt. A job that has been started no longer needs it."""

    def answer(wildcards, attempt):
        return question(pack_of(wildcards), attempt) if workflow.is_main_process else 1

    return answer


def reported(path, category, caption, patterns=()):
    """Mark an output for `snakemake --report`."""
    return report(path, str(WORKFLOW / f"report/{caption}.rst"), category, patterns=list(patterns))


def reported_tables(paths):
    return [reported(path, "Tables", f"tables/{path.stem}") for path in paths]
