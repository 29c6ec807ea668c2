"""A run's gradients, kept beside it. A trace that is damaged or stale is simply made again."""

import json
import math
from dataclasses import asdict, dataclass

from pydantic import TypeAdapter

from parambudget.store.runs import FORMAT_VERSION, RunStore, require_known_format
from parambudget.system.files import value_checksum, write_json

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
    document = {"format_version": FORMAT_VERSION, **asdict(trace)}
    write_json(store.folder(run) / _TRACE, document | {"checksum": _checksum(document, store, run)})


def read_trace(store: RunStore, run: str) -> Trace | None:
    path = store.folder(run) / _TRACE
    try:
        document = dict(json.loads(path.read_bytes()))
        require_known_format(document["format_version"], path)
        sound = document.pop("checksum") == _checksum(document, store, run)
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return None
    return _READER.validate_python(document) if sound else None


def _checksum(document: object, store: RunStore, run: str) -> str:
    """Hash a trace with its run, which a copy from another machine may replace."""
    return value_checksum([document, store.checksum(run)])
