"""Running a module of the package in a process of its own, to keep its imports out of this one."""

import os
import subprocess
import sys
from collections.abc import Callable

from parambudget.system.errors import InputError
from parambudget.system.layout import IS_INSTALLED, PACKAGE

_REFUSED = 3
# Whatever a library prints stands before this.
_ANSWER = "\0"


def python_path() -> str:
    """A child's PYTHONPATH: a checkout's package, then the user's path for their own models."""
    checkout = None if IS_INSTALLED else str(PACKAGE.parent)
    return os.pathsep.join(filter(None, [checkout, os.getenv("PYTHONPATH")]))


def run_module(name: str, *arguments: str, given: str = "") -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [sys.executable, "-P", "-m", name, *arguments],
        env=os.environ | {"PYTHONPATH": python_path()},
        input=given,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def ask(module: str, question: bytes, doing: str) -> str:
    """Send a request to a module in a child process, and return its reply."""
    done = run_module(module, given=question.decode())
    reply = done.stdout.rpartition(_ANSWER)[2]
    if done.returncode == _REFUSED:
        raise InputError(reply)
    if done.returncode < 0:
        raise InputError(f"{doing} was killed, perhaps for memory. Make it smaller.")
    if not (done.returncode or _ANSWER in done.stdout):
        raise InputError(f"{doing} ended Python without a word. Let the code not exit.")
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
