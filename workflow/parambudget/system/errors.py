"""The error that a user can mend, and how a command or a job ends on one."""

import errno
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from parambudget.system.text import visible

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class InputError(Exception):
    """Bad input. The message names the file and the remedy, and is shown without a traceback."""

    def __str__(self) -> str:
        return visible(super().__str__())

    def _render_traceback_(self) -> list[str]:
        """What IPython and Jupyter show in place of the traceback."""
        return [f"InputError: {self}"]


def with_remedy(error: OSError) -> str:
    remedy = "Free some space" if error.errno in (*DISK_FULL, errno.EFBIG) else "Mend that"
    return f"{error}. {remedy}, then repeat the command; finished work is kept."


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit with one message for what the user can mend. A bug keeps its traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {with_remedy(error)}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command carries on from here.")


@contextmanager
def as_job() -> Iterator[None]:
    """Run a job with plain errors. It prints whole lines, since jobs share the terminal."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, write_through=False)
    with plain_errors():
        yield
