"""The folder of runs: how a run is named and recorded, whether it is sound, and who writes it."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, asdict, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from parambudget.records.datasets import Description
from parambudget.records.histories import Epoch, Score
from parambudget.records.specs import MLP, RunSpec
from parambudget.system.errors import InputError
from parambudget.system.files import file_checksum, locked, value_checksum, write_json

RECORD = "run.json"
WEIGHTS = "weights.safetensors"
PREDICTIONS = "predictions.npz"
CHECKPOINT = "checkpoint.safetensors"
# How the mark of a training job that succeeded begins. It lies in the folder of the job's first run
# so that it goes with that run, and cannot stand in for one that was deleted.
RECEIPT = ".trained"

FORMAT_VERSION = 3
RUN_ID = re.compile(r"[0-9a-f]{16}-e[0-9]+")
_REQUIRED = {field.name for field in fields(RunSpec) if field.default is MISSING} - {"epochs"}


@dataclass(frozen=True)
class Environment:
    device: str
    torch: str  # as installed, whether or not the engine uses it
    commit: str | None
    engine: str | None = None  # with its libraries; a record without it is the reference engine's


@dataclass(frozen=True)
class RunRecord:
    spec: RunSpec
    data: Description
    parameters: int
    status: Literal["ok", "diverged"]
    history: tuple[Epoch, ...]
    environments: tuple[Environment, ...]  # several if the run was resumed elsewhere
    finished_at: str


class DamagedRunError(InputError):
    def __init__(self, path: Path) -> None:
        problem = "is damaged" if path.exists() else "is missing"
        super().__init__(
            f"{path} {problem}. Delete the folder {path.parent} and run the study again, "
            "which retrains just this run."
        )


@dataclass(frozen=True)
class RunStore:
    root: Path

    def folder(self, run: str) -> Path:
        return self.root / run

    def ids(self) -> list[str]:
        """The ids of all runs in the store, unfinished ones included."""
        return sorted(p.name for p in self.root.glob("*") if RUN_ID.fullmatch(p.name))

    def has(self, run: str) -> bool:
        """Whether the run was ever finished; `verify` tells whether it is still whole."""
        folder = self.folder(run)
        return (folder / RECORD).exists() or any(folder.glob(f"{RECEIPT}*"))

    def verify(self, run: str) -> None:
        for name, expected in self._document(run)["files"].items():
            path = self.folder(run) / name
            if not path.is_file() or file_checksum(path) != expected:
                raise DamagedRunError(path)

    def record(self, run: str) -> RunRecord:
        return _record_reader().validate_python(self._document(run))

    def spec(self, run: str) -> RunSpec:
        """Quicker than `record`, since it leaves the history unchecked."""
        return _spec_reader().validate_python(self._document(run)["spec"])

    def checksum(self, run: str) -> str:
        """The checksum of run.json, which holds those of the run's other files."""
        return file_checksum(self.folder(run) / RECORD)

    def finish(self, run: str, record: RunRecord) -> None:
        """Write the record, last of a run's files: a run without it is unfinished."""
        folder = self.folder(run)
        present = [name for name in (WEIGHTS, PREDICTIONS, CHECKPOINT) if (folder / name).exists()]
        document = {
            "format_version": FORMAT_VERSION,
            "run": run,
            **as_document(record),
            "files": {name: file_checksum(folder / name) for name in present},
        }
        write_json(folder / RECORD, document | {"checksum": value_checksum(document)})

    @contextmanager
    def writing(self, run: str) -> Iterator[Path]:
        """Hold the run's folder. A job that outlived a killed workflow may still have it."""
        with locked(self.folder(run)):
            yield self.folder(run)

    def _document(self, run: str) -> dict[str, Any]:
        path = self.folder(run) / RECORD
        try:
            document: dict[str, Any] = dict(json.loads(path.read_bytes()))
            require_known_format(document["format_version"], path)
            sound = document.pop("checksum") == value_checksum(document) and document["run"] == run
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            sound = False
        if not sound:
            raise DamagedRunError(path)
        return document


@cache
def _spec_reader() -> TypeAdapter[RunSpec]:
    return TypeAdapter(RunSpec)


@cache
def _record_reader() -> TypeAdapter[RunRecord]:
    return TypeAdapter(RunRecord)


def quality(score: Score, data: Description) -> float:
    """The accuracy or, for regression, the root mean squared error in the target's units."""
    if data.target:
        return data.target.sd * math.sqrt(score.loss)
    assert score.accuracy is not None
    return score.accuracy


def as_document(record: RunRecord) -> dict[str, Any]:
    """A record as run.json holds it. For an MLP, it has neither the model nor its size."""
    document = asdict(record)
    if record.spec.model == MLP:
        del document["spec"]["model"], document["spec"]["size"]
    if not record.spec.behaviour:
        del document["spec"]["behaviour"]
    return document


def lineage(spec: RunSpec) -> str:
    """The part of an id that runs share if they differ in their number of epochs alone."""
    settings = {name: getattr(spec, name) for name in (*_REQUIRED, *spec.extras)}
    return value_checksum({k: asdict(v) if k == "model" else v for k, v in settings.items()})[:16]


def run_id(spec: RunSpec) -> str:
    return f"{lineage(spec)}-e{spec.epochs}"


def lineage_in(run: str) -> str:
    return run.partition("-")[0]


def require_known_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Update parambudget."
        )
