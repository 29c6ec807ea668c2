"""A run's state after a recent epoch. Resuming and training longer both start from one."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import safetensors.numpy
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open

from parambudget.files import write_atomically
from parambudget.store.records import FORMAT_VERSION, Environment, lineage, lineage_in
from parambudget.store.runs import CHECKPOINT, RunStore
from parambudget.training.history import History
from parambudget.training.spec import RunSpec
from parambudget.training.state import Arrays, State

_NOTES = TypeAdapter(tuple[History, tuple[Environment, ...]])


@dataclass(frozen=True)
class Checkpoint:
    """A run after some epochs. It does not depend on how many are to follow."""

    history: History
    state: State
    environments: tuple[Environment, ...]


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    """One file, so that weights, optimiser and history cannot be of different epochs."""
    state = checkpoint.state
    tensors = {f"weights/{name}": array for name, array in state.weights.items()}
    tensors |= {f"optimizer/{name}": array for name, array in state.optimizer.items()}
    notes = _NOTES.dump_json((checkpoint.history, checkpoint.environments)).decode()
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "notes": notes,
        "checksum": _checksum(tensors, notes),
    }
    write_atomically(folder / CHECKPOINT, safetensors.numpy.save(tensors, metadata))


def furthest_checkpoints(store: RunStore, specs: Sequence[RunSpec]) -> list[Checkpoint | None]:
    """For each run, the most advanced state of its lineage that has not passed its epochs."""
    relatives = defaultdict(list)
    for run in store.ids():
        relatives[lineage_in(run)].append(run)

    def furthest(spec: RunSpec) -> Checkpoint | None:
        paths = (store.folder(run) / CHECKPOINT for run in relatives[lineage(spec)])
        found = (_read(path) for path in paths if path.exists())
        usable = (c for c in found if c and len(c.history) <= spec.epochs)
        return max(usable, key=lambda checkpoint: len(checkpoint.history), default=None)

    return list(map(furthest, specs))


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
    return Checkpoint(history, State(part("weights/"), part("optimizer/")), environments)


def _checksum(tensors: Arrays, notes: str) -> str:
    digest = hashlib.sha256(notes.encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
