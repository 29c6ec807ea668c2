"""The jobs that a command sends to SLURM: why they wait or are refused, and cancelling them.

SLURM's commands run through the script workflow/slurm/adapter, which shares a folder of small
files with this module.
"""

import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from parambudget.system.files import write_atomically
from parambudget.system.layout import MANUAL, WORKFLOW

# The log messages of Snakemake's SLURM plugin, as of its version 2.8.
_RUN_ID = re.compile(r"SLURM run ID: (\S+)")
_REFUSAL = re.compile(
    r"SLURM sbatch failed\. The error message was '(.*?)'\.\n +sbatch call|"
    r"Job submission failed with exception: (.*?)(?:For further error|$)",
    re.S,
)
# Words in SLURM's reason, and the keys of the profile behind them. The first match counts.
_KEYS = {
    r"invalid partition": "`slurm_partition` under {section}",
    r"invalid account|account .* invalid": "`slurm_account` under `default-resources`",
    r"time ?limit|maxwall": "`runtime` under `resources`",
    r"memory|maxmem": "`mem_mb` under `resources`",
    r"gres|node configuration": (
        "`gpu`, `gpu_model`, `gres` and `constraint` under {section}, and whether its "
        "`slurm_partition` has such a node"
    ),
    r"account|assoc": "`slurm_account` under `default-resources`",
    r"qos": "`qos` under {section}",
    r"partition": "`slurm_partition` under {section}",
    r"feature": "`constraint` under {section}",
}
# SLURM appends this to the name of any limit, so it says nothing about which one was hit.
_ANY_LIMIT = re.compile(r"Job violates accounting/QOS policy \(.*?\)")
_CANCEL_SECONDS = 60
_ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class Submissions:
    """The jobs that one command sends to SLURM. The adapter keeps its notes in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self.run_id = ""  # SLURM's job name for all of them. Empty without SLURM.

    def note_the_run_id(self, message: str) -> None:
        if found := _RUN_ID.match(message):
            self.run_id = found[1]

    def go_through_the_adapter(self, slurm_conf: str) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        write_atomically(self._folder / "submitted", "")
        os.environ.update(
            PATH=os.pathsep.join([str(WORKFLOW / "slurm"), *os.get_exec_path()]),
            PARAMBUDGET_NOTES=str(self._folder),
            PARAMBUDGET_PID=str(os.getpid()),
            PARAMBUDGET_SLURM_CONF=slurm_conf,
        )
        if slurm_conf:
            os.environ.update(SLURM_CONF=slurm_conf)

    def why_waiting(self) -> str:
        """Why SLURM accepts no more jobs for now, or an empty string if it does."""
        try:
            return _reason((self._folder / "waiting").read_text("utf-8", errors="replace"))
        except FileNotFoundError:
            return ""

    def submit_no_more(self) -> None:
        with suppress(OSError):  # A full disk must not keep the jobs from being cancelled.
            (self._folder / "stopped").touch()

    def cancel(self) -> str:
        """Cancel the jobs by name. The plugin would miss those whose status it is checking."""
        self.submit_no_more()
        command = ["scancel", "--name", self.run_id]
        # A second signal must not end scancel. It gets a session of its own, and inherits the
        # blocked signals for the moment before that.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING_SIGNALS)
        try:
            subprocess.run(
                command,
                check=True,
                capture_output=True,
                timeout=_CANCEL_SECONDS,
                start_new_session=True,
            )
        except (OSError, subprocess.SubprocessError):
            return f"The submitted jobs could not be cancelled. Run `{' '.join(command)}`."
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
        return "Any submitted jobs are cancelled."


def explain_refusal(job_error: str, rule: str) -> str | None:
    """Explain a job's error if SLURM refused that job, and name the key to change."""
    if not (found := _REFUSAL.match(job_error)):
        return None
    reason = _reason(found[1] or found[2] or "")
    section = f"`set-resources: {rule}`" if "_on_gpu" in rule else "`default-resources`"
    telling = _ANY_LIMIT.sub("", reason).strip("; ") or "account"
    keys = next((keys for words, keys in _KEYS.items() if re.search(words, telling, re.I)), None)
    remedy = f"In your profile, check {keys.format(section=section)}. " if keys else ""
    return (
        f"SLURM refused a job of the rule {rule}: {reason}.\n"
        f"{remedy}{MANUAL / 'cluster.md'} explains the profile."
    )


def _reason(printed: str) -> str:
    lines = (line.removeprefix("sbatch: error: ").strip(" .") for line in printed.splitlines())
    return "; ".join(dict.fromkeys(filter(None, lines)))
