"""A run's files of arrays: its weights and its checkpoint."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import safetensors.numpy
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open

from parambudget.records.histories import Arrays, History, State
from parambudget.records.specs import Behaviour, PlannedRun, RunSpec, behave_alike
from parambudget.store.runs import (
    CHECKPOINT,
    FORMAT_VERSION,
    WEIGHTS,
    Environment,
    RunStore,
    lineage_in,
)

_NOTES = TypeAdapter(tuple[History, tuple[Environment, ...]])
_BEHAVIOUR: TypeAdapter[Behaviour | None] = TypeAdapter(Behaviour | None)
_type_name = cache(str)  # NumPy takes longer to name a type than to hash a small array.


def weights_file(weights: Arrays) -> bytes:
    return safetensors.numpy.save(weights)


def read_weights(store: RunStore, run: str) -> Arrays:
    """The weights that a run kept. Those of a trial of an earlier format lie in its checkpoint."""
    store.verify(run)
    folder = store.folder(run)
    if not (folder / WEIGHTS).exists() and (checkpoint := _read(folder / CHECKPOINT)):
        return checkpoint.best or checkpoint.state.weights
    return safetensors.numpy.load_file(folder / WEIGHTS)


@dataclass(frozen=True)
class Checkpoint:
    """A run after some epochs. It does not depend on how many are to follow."""

    history: History
    state: State
    environments: tuple[Environment, ...]
    behaviour: Behaviour | None = None  # of a user's model
    best: Arrays = field(default_factory=dict)  # with early stopping, the weights to keep so far

    def suits(self, spec: RunSpec) -> bool:
        """Whether a run of its lineage can go on from here."""
        return behave_alike(self.behaviour, spec.behaviour) and len(self.history) <= spec.epochs


def checkpoint_file(checkpoint: Checkpoint) -> bytes:
    """One file, so that weights, optimiser and history cannot be of different epochs."""
    state = checkpoint.state
    tensors = {f"weights/{name}": array for name, array in state.weights.items()}
    tensors |= {f"optimizer/{name}": array for name, array in state.optimizer.items()}
    tensors |= {f"best/{name}": array for name, array in checkpoint.best.items()}
    notes = _NOTES.dump_json((checkpoint.history, checkpoint.environments)).decode()
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "epochs": str(len(checkpoint.history)),
        "notes": notes,
        "checksum": _checksum(tensors, notes),
    }
    if checkpoint.behaviour:
        metadata["behaviour"] = _BEHAVIOUR.dump_json(checkpoint.behaviour).decode()
    return safetensors.numpy.save(tensors, metadata)


def furthest_checkpoint(
    store: RunStore, run: PlannedRun, by_lineage: Mapping[str, list[str]]
) -> Checkpoint | None:
    """The most advanced state of its lineage that a run can go on from."""
    relatives = dict.fromkeys([run.id, *by_lineage.get(lineage_in(run.id), ())])
    paths = (store.folder(relative) / CHECKPOINT for relative in relatives)
    found = (_read(path) for path in paths if path.exists())
    usable = (checkpoint for checkpoint in found if checkpoint and checkpoint.suits(run.spec))
    return max(usable, key=lambda checkpoint: len(checkpoint.history), default=None)


def epochs_saved(store: RunStore, run: str) -> int:
    """How far a run has come, from the header of its checkpoint. 0 if that does not tell."""
    try:
        with safe_open(store.folder(run) / CHECKPOINT, framework="numpy") as file:
            return int(file.metadata()["epochs"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return 0


def _read(path: Path) -> Checkpoint | None:
    try:
        with safe_open(path, framework="numpy") as file:
            metadata, tensors = file.metadata(), file.get_tensors()
        sound = metadata["checksum"] == _checksum(tensors, metadata["notes"])
        behaviour = _BEHAVIOUR.validate_json(metadata.get("behaviour", "null"))
    except FileNotFoundError:  # A trial's checkpoint is removed as soon as the trial is stored.
        return None
    except (SafetensorError, KeyError, TypeError, ValueError):
        sound = False
    if not sound:
        print(f"{path} is damaged and is not used")
        return None

    def part(prefix: str) -> Arrays:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    history, environments = _NOTES.validate_json(metadata["notes"])
    state = State(part("weights/"), part("optimizer/"))
    return Checkpoint(history, state, environments, behaviour, part("best/"))


def _checksum(tensors: Arrays, notes: str) -> str:
    digest = hashlib.sha256(notes.encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {_type_name(array.dtype)} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
