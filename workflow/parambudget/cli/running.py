"""Running a study: Snakemake in a child process, with one progress bar in place of its output."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from tqdm import tqdm

from parambudget.system.errors import InputError
from parambudget.system.events import PIPE_VARIABLE
from parambudget.system.layout import PROJECT
from parambudget.system.processes import end_jobs_of, python_path

_BAR = "{percentage:3.0f}%|{bar:12}| {desc} runs in {elapsed}{postfix}"
_PLANNING = "Planning..."  # Must be shorter than any line that is written over it.
_MOST_CAUSES = 2
_MOST_LINES_OF_A_CAUSE = 14
_JOB_CAUSE = re.compile(r"^(?:Error: |Traceback )", re.M)
_OWN_CAUSE = re.compile(r"^(?:Error: |Traceback |\w+(?:Error|Exception)\b)", re.M)
_BAD_FLAG = re.compile(r"^\S+: error: (.+)", re.M)
_SNAKEMAKES_ACCOUNT = re.compile(r"^(?:RuleException|Error in rule)", re.M)
_TRAILER = re.compile(r"^(?:Complete log|Elapsed time).*\n?", re.M)


@dataclass(frozen=True)
class Ending:
    folder: Path | None  # None if Snakemake never read the study, as for --version.
    text: str


def run_study(studies: Sequence[Path], flags: Sequence[str], directory: Path = Path()) -> Ending:
    """Run Snakemake in a directory until it ends. A failure is raised with its cause."""
    command = [sys.executable, "-P", "-m", "snakemake", "-s", f"{PROJECT}/Snakefile", *flags]
    # The studies come last, since --configfile takes all the words that follow it.
    if studies:
        command += ["--configfile", *map(str, studies)]
    display = _Display()
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            with _started(command, directory, log) as (child, events):
                try:
                    display.follow(events)
                    status = child.wait()
                except KeyboardInterrupt:
                    _stop(child)
                    with suppress(OSError, ValueError):  # The terminal may be gone.
                        display.follow(events)  # Show what has become of a cluster's jobs.
                    raise
        finally:
            display.close()
        log.seek(0)
        output = log.read()
    if status and not display.refusal:
        raise InputError(_why_it_failed(display.failures, output))
    if status:
        # SLURM may have refused the retry of a failed job, which asks for more. Then show both.
        earlier = [_why_it_failed(display.failures, output)] if display.failures else []
        raise InputError("\n\nAfter that, ".join([*earlier, display.refusal]))
    # A dry run, or a flag such as --list-rules, is asked for because of what Snakemake prints.
    has_answer = display.has_started or "Nothing to be done" in output
    return Ending(display.folder, display.closing_text if has_answer else output.rstrip())


@contextmanager
def _started(
    command: list[str], directory: Path, log: IO[str]
) -> Iterator[tuple["subprocess.Popen[bytes]", IO[str]]]:
    reading, writing = os.pipe()
    with os.fdopen(reading, encoding="utf-8") as events:
        with os.fdopen(writing, "w"):  # Close our end, so that the events end with the child.
            child = subprocess.Popen(
                command,
                cwd=directory,
                env=os.environ | {PIPE_VARIABLE: str(writing), "PYTHONPATH": python_path()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[writing],
            )
        try:
            yield child, events
        finally:
            events.close()
            _stop(child)


def _stop(child: "subprocess.Popen[bytes]") -> None:
    """End Snakemake and its jobs. Ctrl-C reaches them all, but other signals reach only us."""
    child.terminate()
    while child.poll() is None:
        end_jobs_of(child.pid)  # It would wait for a job that was only just starting.
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.5)


class _Display:
    """Shows the events of rules/progress.smk: as a bar where one can be redrawn, else as lines."""

    def __init__(self) -> None:
        self._can_redraw = sys.stdout.isatty() or "ipykernel" in type(sys.stdout).__module__
        self._bar: tqdm[Any] | None = None
        if self._can_redraw:  # Planning many thousands of runs takes half a minute.
            print(_PLANNING, end="\r", flush=True)
        self.has_started, self._total = False, 0
        self.failures: list[dict[str, Any]] = []
        self.folder: Path | None = None
        self.closing_text = self.refusal = ""

    def follow(self, events: IO[str]) -> None:
        for line in events:
            self._show(json.loads(line))

    def _show(self, event: dict[str, Any]) -> None:
        match event["kind"]:
            case "start":
                self._start(event["total"])
            case "progress" if self._bar is not None:
                self._bar.n = event["share"]
                self._bar.set_description_str(f"{event['done']:,}/{self._total:,}", refresh=False)
                self._bar.set_postfix_str(event["text"])
            case "milestone" if not self._can_redraw:
                print(event["text"], flush=True)
            case "notice":
                tqdm.write(event["text"], sys.stdout)
                sys.stdout.flush()
            case "failure":
                self.failures.append(event)
            case "refusal":
                self.refusal = event["text"]
            case "closing":
                self.folder, self.closing_text = Path(event["folder"]), event["text"]

    def _start(self, total: int) -> None:
        self.has_started, self._total = True, total
        if self._can_redraw:
            form = _BAR if total else "Nothing to train{postfix}"
            columns, lines = shutil.get_terminal_size()  # tqdm draws nothing if it finds 0 × 0
            self._bar = tqdm(
                desc=f"0/{total:,}",
                total=1,
                file=sys.stdout,
                bar_format=form,
                ncols=columns - 1,
                nrows=lines,
            )
        else:
            runs = "1 run" if total == 1 else f"{total:,} runs"
            print(f"Training {runs}" if total else "Nothing to train", flush=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        elif self._can_redraw:
            print(" " * len(_PLANNING), end="\r", flush=True)


def _why_it_failed(failures: list[dict[str, Any]], output: str) -> str:
    causes: dict[str, str] = {}
    for failure in failures:
        # On a cluster the last log may be SLURM's, which says why SLURM ended the job.
        logs = [path for path in map(Path, failure["logs"]) if path.is_file()]
        if logs:
            cause = _cause(logs[-1].read_text("utf-8", errors="replace"), _JOB_CAUSE)
        else:
            # A user's own rule has no log. Its errors come just before Snakemake's own message.
            cause = "\n".join(
                _SNAKEMAKES_ACCOUNT.split(output)[0].splitlines()[-_MOST_LINES_OF_A_CAUSE // 2 :]
            )
        where = f"Its log: {logs[-1]}" if logs else "It left no log."
        causes.setdefault(cause, f"a job of the rule {failure['rule']} failed:\n{cause}\n{where}")
    if not causes and (flag := _BAD_FLAG.search(output)):
        return f"Snakemake says: {flag[1]}. To override a setting, write `--config seeds=5`."
    if not causes:
        return _cause(_TRAILER.sub("", output), _OWN_CAUSE, most_lines=None)
    lines = ["\n\nAlso, ".join(list(causes.values())[:_MOST_CAUSES])]
    if (rest := len(causes) - _MOST_CAUSES) > 0:
        lines.append(f"Jobs failed for {rest:,} more reasons; see the logs beside those.")
    lines.append("Finished runs are kept, and the same command carries on from them.")
    return "\n".join(lines)


def _cause(
    text: str, start: re.Pattern[str], most_lines: int | None = _MOST_LINES_OF_A_CAUSE
) -> str:
    """A log from its first error on. A long one loses its middle, since the cause comes last."""
    found = start.search(text)
    lines = text[found.start() if found else 0 :].removeprefix("Error: ").strip().splitlines()
    if not found:
        return "\n".join(["It ended without an error message, as when killed.", *lines[-3:]])
    if most_lines and len(lines) > most_lines:
        lines = [*lines[:2], "  ...", *lines[3 - most_lines :]]
    return "\n".join(lines)
