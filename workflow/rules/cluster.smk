# What a command does before its first job and when it is stopped, above all on a cluster.

import atexit
import logging
import os
import signal
import threading
import time

from snakemake_interface_logger_plugins.common import LogEvent

from parambudget.system.events import send, tell
from parambudget.system.files import hold_lock
from parambudget.system.processes import end_jobs_of, on_being_stopped
from parambudget.system.slurm import Submissions, explain_refusal

SECONDS_TO_WIND_UP = 3
SUBMISSIONS = Submissions(FOLDER.slurm_notes)

# Read now: inside a batch job, the plugin removes all of SLURM's variables before `onstart`.
SLURM_CONF = os.getenv("SLURM_CONF", "")


def lock_the_study():
    if not hold_lock(FOLDER.lock):
        raise InputError(
            f"another command is running the study {STUDY.name!r} in this folder. "
            "Wait for it, or stop it."
        )


def require_what_submitting_needs():
    require_cluster_profile()
    if shlex.quote(sys.executable) != sys.executable:
        raise InputError(
            f"Snakemake cannot start {sys.executable} on a cluster. Install it under a path "
            "without spaces, accents or quotes."
        )
    if any("'" in setting for setting in workflow.config_settings.config_args or ()):
        raise InputError(
            "--config: Snakemake cannot pass a ' on to a cluster job. "
            "Put that setting into the study file."
        )


class Stopper(logging.Handler):
    """Ends the command on a signal, and when the plugin logs that SLURM has refused a job."""

    is_stopping = False
    refusal = None

    def emit(self, record):
        SUBMISSIONS.note_the_run_id(str(record.msg))
        if getattr(record, "event", None) != LogEvent.JOB_ERROR or self.is_stopping or self.refusal:
            return
        # The adapter waits out whatever can pass, so another attempt would be refused too.
        if text := explain_refusal(record.rule_msg or "", record.rule_name):
            self.refusal = text
            SUBMISSIONS.submit_no_more()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)

    def stop(self, number, frame):
        """End as on Ctrl-C. Snakemake's own handler of SIGTERM cancels no job, and can deadlock."""
        was_stopping, self.is_stopping = self.is_stopping, True
        if was_stopping and (SUBMISSIONS.run_id or number != signal.SIGINT):
            return
        if SUBMISSIONS.run_id:
            text = " ".join(filter(None, [self.refusal, SUBMISSIONS.cancel()]))
            send("refusal" if self.refusal else "notice", text=text)
            atexit.register(print, f"Error: {text}" if self.refusal else text, file=sys.stderr)
            # Or Snakemake would wait for its next check of the jobs, for up to three minutes.
            signal.signal(signal.SIGALRM, lambda *_: sys.exit(1))
            signal.alarm(SECONDS_TO_WIND_UP)
        end_jobs_of(os.getpid())  # Unlike Ctrl-C, a signal may have reached only this process.
        raise KeyboardInterrupt


def tell_of_a_full_queue():
    told = set()
    while not STOPPER.is_stopping:
        if (reason := SUBMISSIONS.why_waiting()) and reason not in told:
            tell(f"Waiting, since SLURM takes no more jobs just now: {reason}.")
            told.add(reason)
        time.sleep(1)


def get_ready():
    with plain_errors():
        lock_the_study()
        if workflow.non_local_exec:
            require_what_submitting_needs()
            SUBMISSIONS.go_through_the_adapter(SLURM_CONF)
    if threading.current_thread() is threading.main_thread():  # no other can handle signals
        on_being_stopped(STOPPER.stop)
    if (name := SUBMISSIONS.run_id) and (PACKS or REPLAYS):
        send("notice", text=f"SLURM run ID: {name}\nTo see its jobs: squeue --name {name}")
        threading.Thread(target=tell_of_a_full_queue, daemon=True).start()


logger.addHandler(STOPPER := Stopper())
