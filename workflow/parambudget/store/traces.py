"""A run's gradients, kept beside it. A trace that is damaged or stale is simply made again."""

import math
from dataclasses import asdict, dataclass

from pydantic import TypeAdapter

from parambudget.store.runs import RunStore

_TRACE = "gradients.json"

STEPS_IN_A_PROBE = 10
_MOST_PROBES = 50  # besides that of the start


@dataclass(frozen=True)
class Probe:
    """One layer after some epochs. A value that is not finite is None."""

    epoch: int
    layer: int
    module: str
    gradient_norm: float | None
    weight_norm: float | None
    update_ratio: float | None


@dataclass(frozen=True)
class Trace:
    code: str  # the id of the code that measured it
    exact: bool  # whether the replay ended at the stored weights, bit for bit
    probes: tuple[Probe, ...]


_READER = TypeAdapter(Trace)


def epochs_between_probes(epochs: int) -> int:
    return math.ceil(epochs / _MOST_PROBES)


def write_trace(store: RunStore, run: str, trace: Trace) -> None:
    store.attach(run, _TRACE, asdict(trace))


def read_trace(store: RunStore, run: str) -> Trace | None:
    document = store.attachment(run, _TRACE)
    return _READER.validate_python(document) if document else None
