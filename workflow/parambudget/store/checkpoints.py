"""A run's state after its latest epoch. Resuming and training longer both start from one."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import safetensors.numpy
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open

from parambudget.files import write_atomically
from parambudget.store.records import FORMAT_VERSION, Environment, lineage
from parambudget.store.runs import CHECKPOINT, RunStore
from parambudget.training.engine import Arrays, State
from parambudget.training.history import Epoch
from parambudget.training.loop import Progress
from parambudget.training.spec import RunSpec

_NOTES = TypeAdapter(tuple[tuple[Epoch, ...], tuple[Environment, ...]])


@dataclass(frozen=True)
class Checkpoint:
    progress: Progress
    environments: tuple[Environment, ...]


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    """One file, so that weights, optimiser and history cannot be of different epochs."""
    state = checkpoint.progress.state
    tensors = {f"weights/{name}": array for name, array in state.weights.items()}
    tensors |= {f"optimizer/{name}": array for name, array in state.optimizer.items()}
    notes = _NOTES.dump_json((checkpoint.progress.history, checkpoint.environments)).decode()
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "notes": notes,
        "checksum": _checksum(tensors, notes),
    }
    write_atomically(folder / CHECKPOINT, safetensors.numpy.save(tensors, metadata))


def furthest_checkpoint(store: RunStore, spec: RunSpec) -> Checkpoint | None:
    """The most advanced state of this run's lineage that has not passed `spec.epochs`."""
    found = (_read(path) for path in sorted(store.root.glob(f"{lineage(spec)}-e*/{CHECKPOINT}")))
    usable = (c for c in found if c and len(c.progress.history) <= spec.epochs)
    return max(usable, key=lambda checkpoint: len(checkpoint.progress.history), default=None)


def _read(path: Path) -> Checkpoint | None:
    try:
        with safe_open(path, framework="numpy") as file:
            metadata, tensors = file.metadata(), file.get_tensors()
        sound = metadata["checksum"] == _checksum(tensors, metadata["notes"])
    except (SafetensorError, KeyError, TypeError):
        sound = False
    if not sound:
        print(f"{path} is damaged and is not used")
        return None

    def part(prefix: str) -> Arrays:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    history, environments = _NOTES.validate_json(metadata["notes"])
    return Checkpoint(Progress(history, State(part("weights/"), part("optimizer/"))), environments)


def _checksum(tensors: Arrays, notes: str) -> str:
    digest = hashlib.sha256(notes.encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
