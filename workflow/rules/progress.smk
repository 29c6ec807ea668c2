# What the user sees of a study: its progress over all runs, and at the end its answer.
# `parambudget run` gets the same as events, and shows those in place of Snakemake's output.

import logging
import os
import threading

from snakemake_interface_logger_plugins.common import LogEvent

from parambudget.planning.planner import without_a_verdict
from parambudget.planning.progress import TrainingProgress
from parambudget.store.answers import Answer
from parambudget.system.events import send, tell

SECONDS_BETWEEN_LOOKS = 0.5


class JobFollower(logging.Handler):
    """Learns from Snakemake's log events which jobs start and end, and looks at their runs."""

    def __init__(self):
        super().__init__()
        self.progress = TrainingProgress([*PACKS.values(), *REPLAYS.values()], RunStore(STORE))
        self.other_jobs = {}  # the messages of those that are running, but train nothing
        self.is_silent = any(each.name == "ALL" for each in workflow.output_settings.quiet or ())

    def emit(self, record):
        event = getattr(record, "event", None)
        if event == LogEvent.JOB_INFO and {"place", "first"} <= record.wildcards.keys():
            packs = REPLAYS if record.wildcards["place"] == REPLAY_RECEIPTS.name else PACKS
            self.progress.start(packs[record.wildcards["first"]])
        elif event == LogEvent.JOB_INFO:
            self.other_jobs[record.jobid] = record.rule_msg or record.rule_name
        elif event == LogEvent.JOB_FINISHED:
            self.other_jobs.pop(record.job_id, None)
        elif event == LogEvent.JOB_ERROR:
            self.other_jobs.pop(record.jobid, None)
            if not STOPPER.refusal:
                logs = list(map(os.path.abspath, record.log))
                send("failure", rule=record.rule_name, logs=logs)
        if event in (LogEvent.JOB_INFO, LogEvent.JOB_FINISHED, LogEvent.JOB_ERROR):
            self.look()

    def look(self):
        self.progress.update()
        doing = self.progress.remark or next(iter(self.other_jobs.values()), "")
        text = doing[:1].lower() + doing[1:]
        send("progress", done=self.progress.done, share=self.progress.share, text=text)
        if self.progress.total and (line := self.progress.milestone()) and not self.is_silent:
            tell(line, "milestone")

    def keep_looking(self):
        while self.progress.done < self.progress.total and not STOPPER.is_stopping:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            with self.lock:
                self.look()


def follow_the_jobs():
    logger.addHandler(follower := JobFollower())
    if BACKLOG.missing and (reason := without_a_verdict(PLAN)):
        tell(reason)
    send("start", total=follower.progress.total)
    threading.Thread(target=follower.keep_looking, daemon=True).start()


def closing_text():
    """The answer and the report's path, as far as they are up to date."""
    answer = CONCLUSION.is_current() and Answer.of(FOLDER)
    paragraphs = [answer.text] if answer else []
    if REPORT.is_current():
        paragraphs.append(f"Report: {FOLDER.page.absolute()}")
    elif FOLDER.page.exists():
        paragraphs.append(
            f"{FOLDER.page}, {FOLDER.figures} and {FOLDER.manuscript} are out of date. "
            "Repeat the command without a target to rebuild them."
        )
    return "\n\n".join(paragraphs)


def print_closing_text():
    if text := closing_text():
        print(f"\n{text}\n", flush=True)
    send("closing", folder=str(FOLDER.path), text=text)


# Snakemake calls no hook if it finds nothing to do.
if listener() is not None:
    send(
        "closing",
        folder=str(FOLDER.path),
        text="" if BACKLOG.missing or BACKLOG.unfitted else closing_text(),
    )
