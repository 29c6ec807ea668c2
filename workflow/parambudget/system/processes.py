"""Running a module of the package in a process of its own, to keep its imports out of this one."""

import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

from parambudget.system.errors import InputError
from parambudget.system.layout import IS_INSTALLED, PACKAGE

LAUNCHER = "parambudget.system.launch"

# Exit statuses that no user's code is likely to end with.
_DONE, _REFUSED = 92, 93
# Separates the child's reply from anything that a library has printed before it.
_ANSWER = "\0"


def on_being_stopped(handler: Callable[[int, FrameType | None], object]) -> None:
    """Handle Ctrl-C, SIGTERM and a closed terminal alike. What `nohup` ignores stays ignored."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def end_jobs_of(pid: int) -> None:
    """End the jobs that a process has started on this machine."""
    import psutil  # Late, since no job needs it.

    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                if LAUNCHER in process.cmdline():
                    process.terminate()


def python_path() -> str:
    """A child's PYTHONPATH: a checkout's package, then the user's path for their own models."""
    checkout = None if IS_INSTALLED else str(PACKAGE.parent)
    return os.pathsep.join(filter(None, [checkout, os.getenv("PYTHONPATH")]))


def run_module(
    name: str, *arguments: str, given: str = "", **environment: str
) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [sys.executable, "-P", "-m", LAUNCHER, "--", name, *arguments],
        env=os.environ | {"PYTHONPATH": python_path()} | environment,
        input=given,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def ask(module: str, question: bytes, doing: str) -> str:
    """Send a request to a module in a child process, and return its reply."""
    done = run_module(module, given=question.decode(), CUDA_VISIBLE_DEVICES="", OMP_NUM_THREADS="1")
    reply = done.stdout.rpartition(_ANSWER)[2]
    if done.returncode == _REFUSED:
        raise InputError(reply)
    if done.returncode < 0:
        raise InputError(f"{doing} was killed, perhaps for memory. Make it smaller.")
    if done.returncode:
        raise RuntimeError(f"{doing} failed:\n{done.stderr}")
    return reply


def answer(work: Callable[[bytes], bytes]) -> None:
    """The child's side of `ask`: reply to the request on standard input, and exit."""
    try:
        reply, status = work(sys.stdin.buffer.read()), 0
    except (InputError, OSError) as error:
        reply, status = str(error).encode(errors="replace"), _REFUSED
    sys.stdout.flush()
    sys.stdout.buffer.write(_ANSWER.encode() + reply)
    sys.exit(status)


def in_a_fork(work: Callable[[], object]) -> str | None:
    """Do work in a forked copy of this process, and return None if it succeeds.

    After a crash, return the signal or the exit status. After an exception, which the copy prints
    itself, return an empty string.
    """
    sys.stdout.flush()
    if not (child := os.fork()):
        status = _REFUSED
        try:
            work()
            status = _DONE
        except SystemExit as error:
            print(error.code, file=sys.stderr)
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status in (_DONE, _REFUSED):
        return None if status == _DONE else ""
    return signal.Signals(-status).name if status < 0 else f"exit status {status}"
