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

import psutil
from tqdm import tqdm

from parambudget.system.errors import InputError
from parambudget.system.events import PIPE_VARIABLE
from parambudget.system.layout import PROJECT
from parambudget.system.processes import LAUNCHER, python_path

_BAR = "{percentage:3.0f}%|{bar:12}| {desc} runs in {elapsed}{postfix}"
_PLANNING = "Planning..."  # shorter than any line that is written over it
_MOST_FAILURES = 2  # different causes
_MOST_LINES = 14  # of one cause
_JOB_CAUSE = re.compile(r"^(?:Error: |Traceback )", re.M)
_OWN_CAUSE = re.compile(r"^(?:Error: |Traceback |\w+(?:Error|Exception)\b)", re.M)
_BAD_FLAG = re.compile(r"^\S+: error: (.+)", re.M)
_SNAKEMAKES_ACCOUNT = re.compile(r"^(?:RuleException|Error in rule)", re.M)
_TRAILER = re.compile(r"^(?:Complete log|Elapsed time).*\n?", re.M)


@dataclass(frozen=True)
class Ending:
    folder: Path | None  # None if Snakemake never read the study, as for --version
    text: str


def run_study(studies: Sequence[Path], flags: Sequence[str], directory: Path = Path()) -> Ending:
    """Run Snakemake in a directory until it ends. A failure is raised with its cause."""
    command = [sys.executable, "-P", "-m", "snakemake", "-s", f"{PROJECT}/Snakefile", *flags]
    # Last, since --configfile takes all the words that follow it.
    command += ["--configfile", *map(str, studies)] if studies else []
    display = _Display()
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            with _started(command, directory, log) as (child, events):
                try:
                    display.follow(events)
                    status = child.wait()
                except KeyboardInterrupt:
                    _stop(child)
                    with suppress(OSError, ValueError):  # the terminal may be gone
                        display.follow(events)  # to tell what has become of a cluster's jobs
                    raise
        finally:
            display.close()
        log.seek(0)
        output = log.read()
    if status and not display.refusal:
        raise InputError(_why_it_failed(display.failures, output))
    if status:  # what was refused may be the larger request of a job that had failed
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
        with os.fdopen(writing, "w"):  # so that the events end when the child does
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
    """End Snakemake and its jobs. Ctrl-C reaches them all, but other interrupts only us."""
    child.terminate()  # it then cancels a cluster's jobs, but waits for those that run here
    while child.poll() is None:
        with suppress(psutil.Error):
            for process in psutil.Process(child.pid).children(recursive=True):
                if LAUNCHER in process.cmdline():
                    process.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.5)


class _Display:
    """Shows the events of rules/progress.smk: as a bar where one can be redrawn, else as lines."""

    def __init__(self) -> None:
        self._can_redraw = sys.stdout.isatty() or "ipykernel" in type(sys.stdout).__module__
        self._bar: tqdm[Any] | None = None
        if self._can_redraw:  # planning many thousands of runs takes half a minute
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
            runs = f"{total:,} run{'s' * (total != 1)}"
            print(f"Training {runs}" if total else "Nothing to train", flush=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        elif self._can_redraw:
            print(" " * len(_PLANNING), end="\r", flush=True)


def _why_it_failed(failures: list[dict[str, Any]], output: str) -> str:
    causes: dict[str, str] = {}
    for failure in failures:
        # A job on a cluster has SLURM's log too, which is the one to say why SLURM ended it.
        logs = [path for path in map(Path, failure["logs"]) if path.is_file()]
        if logs:
            cause = _cause(logs[-1].read_text("utf-8", errors="replace"), _JOB_CAUSE)
        else:  # a user's own rule, whose errors stand just before Snakemake's account of them
            cause = "\n".join(
                _SNAKEMAKES_ACCOUNT.split(output)[0].splitlines()[-_MOST_LINES // 2 :]
            )
        where = f"Its log: {logs[-1]}" if logs else "It left no log."
        causes.setdefault(cause, f"a job of the rule {failure['rule']} failed:\n{cause}\n{where}")
    if not causes and (flag := _BAD_FLAG.search(output)):
        return f"Snakemake says: {flag[1]}. To override a setting, write `--config seeds=5`."
    if not causes:
        return _cause(_TRAILER.sub("", output), _OWN_CAUSE, most_lines=None)
    shown, rest = list(causes.values())[:_MOST_FAILURES], len(causes) - _MOST_FAILURES
    others = [f"Jobs failed for {rest:,} more reasons; see the logs beside those."] * (rest > 0)
    advice = "Finished runs are kept, and the same command carries on from them."
    return "\n\nAlso, ".join(shown) + "\n".join(["", *others, advice])


def _cause(text: str, start: re.Pattern[str], most_lines: int | None = _MOST_LINES) -> str:
    """The end of a log, from its first error on. A traceback says most at its end."""
    found = start.search(text)
    lines = text[found.start() if found else 0 :].removeprefix("Error: ").strip().splitlines()
    if not found:
        return "\n".join(["It ended without an error message, as when killed.", *lines[-3:]])
    if most_lines and len(lines) > most_lines:
        lines = [*lines[:2], "  ...", *lines[3 - most_lines :]]
    return "\n".join(lines)
