"""A trace: a run's gradients over training, stored beside the run.

A trace that is damaged, or was measured by other code, is made again.
"""

import math
from dataclasses import asdict, dataclass

from pydantic import TypeAdapter

from parambudget.planning.code_ids import is_current_probing
from parambudget.store.runs import RunStore

_TRACE = "gradients.json"

STEPS_IN_A_PROBE = 10
_MOST_PROBES = 50  # Not counting the probe before the first epoch.


@dataclass(frozen=True)
class Probe:
    """The norms of one layer after `epoch` epochs. A value that is not finite is None."""

    epoch: int
    layer: int
    module: str
    gradient_norm: float | None
    weight_norm: float | None
    update_ratio: float | None


@dataclass(frozen=True)
class Trace:
    code: str  # The id of the code that measured it.
    exact: bool  # True if the replay ended at the stored weights, bit for bit.
    probes: tuple[Probe, ...]


_READER = TypeAdapter(Trace)


def epochs_between_probes(epochs: int) -> int:
    return math.ceil(epochs / _MOST_PROBES)


def write_trace(store: RunStore, run: str, trace: Trace) -> None:
    store.attach(run, _TRACE, asdict(trace))


def read_trace(store: RunStore, run: str) -> Trace | None:
    document = store.attachment(run, _TRACE)
    return _READER.validate_python(document) if document else None


def has_current_trace(store: RunStore, run: str) -> bool:
    trace = read_trace(store, run)
    return trace is not None and is_current_probing(trace.code)
