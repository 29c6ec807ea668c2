# What every rule uses to run its script. Imports here and in study.smk must stay light.

import shlex
import sys
from pathlib import Path

WORKFLOW = Path(str(workflow.current_basedir)).parent
# The package beside these rules, whichever other copy is installed.
sys.path.insert(0, str(WORKFLOW))

from parambudget.layout import REPLAY_RECEIPTS, RESULTS, STORE, TUNED_RECEIPTS, StudyFolder
from parambudget.planning.packs import Pack
from parambudget.planning.programs import python_path
from parambudget.store.records import RUN_ID
from parambudget.store.runs import RECEIPT


def without_fields(text):
    return str(text).replace("{", "{{").replace("}", "}}")


IN_CONDA = any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)
CONDA_ENV = without_fields(WORKFLOW.parent / "envs/environment.yaml")
# A stored run is no rule's output, so neither file times nor --forceall can cost one.
RECEIPT_PATTERN = f"{RESULTS}/{{place}}/{{first}}/{RECEIPT}_{{last}}_{{device}}_{{study}}"


def script(name):
    return WORKFLOW / "scripts" / f"{name}.py"


def literal(*words):
    """Safe from the shell and from Snakemake's formatting."""
    return without_fields(shlex.join(map(str, words)))


def invocation(name):
    """Snakemake's `script:` directive fails when the path of Python holds a space."""
    python, path = ("python", WORKFLOW) if IN_CONDA else (sys.executable, python_path())
    return literal("env", f"PYTHONPATH={path}", python, script(name))


def command(name, arguments):
    """Run a script, with its output on the terminal and in the log."""
    return f"{invocation(name)} {arguments} 2>&1 | tee {{log:q}}"


def is_replay(wildcards):
    return wildcards.place == REPLAY_RECEIPTS.name


def asked(question):
    """A resource, from a pack and the attempt. A job that has been started no longer needs it."""

    def answer(wildcards, attempt):
        return question(pack_of(wildcards), attempt) if workflow.is_main_process else 1

    return answer
