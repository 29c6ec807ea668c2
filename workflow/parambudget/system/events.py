"""What the workflow tells `parambudget run` while it works: lines of JSON, through a pipe."""

import json
import os
import sys
from contextlib import suppress
from functools import cache

PIPE_VARIABLE = "PARAMBUDGET_EVENTS"


@cache
def listener() -> int | None:
    """The pipe's descriptor, if any. It leaves the environment, as jobs do not inherit it."""
    descriptor = os.environ.pop(PIPE_VARIABLE, None)
    return None if descriptor is None else int(descriptor)


def send(kind: str, **values: object) -> None:
    if (pipe := listener()) is not None:
        with suppress(BrokenPipeError):  # If the listener was killed, the study goes on.
            os.write(pipe, f"{json.dumps({'kind': kind, **values})}\n".encode())


def tell(text: str, kind: str = "notice") -> None:
    """Print something that the user should see, even if Snakemake's own output is hidden."""
    print(f"{text}\n", end="", file=sys.stderr, flush=True)
    send(kind, text=text)
