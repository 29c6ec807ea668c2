"""The folder of runs: how a run is named and recorded, whether it is sound, and who writes it."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import MISSING, asdict, dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from parambudget.records.datasets import Description
from parambudget.records.histories import Epoch, kept_epoch
from parambudget.records.measures import Measures, plain_measures
from parambudget.records.specs import MLP, RunSpec
from parambudget.system.errors import InputError
from parambudget.system.files import (
    file_checksum,
    locked,
    value_checksum,
    write_json,
    write_together,
)

RECORD = "run.json"
WEIGHTS = "weights.safetensors"
PREDICTIONS = "predictions.npz"
CHECKPOINT = "checkpoint.safetensors"
MEASURES = "measures.json"  # beside a record that has none
# How the mark of a training job that succeeded begins. It lies in the folder of the job's first run
# so that it goes with that run, and cannot stand in for one that was deleted.
RECEIPT = ".trained"

FORMAT_VERSION = 4
RUN_ID = re.compile(r"[0-9a-f]{16}-e[0-9]+")
_REQUIRED = {each.name for each in fields(RunSpec) if each.default is MISSING} - {"epochs"}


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
    # Formats before 4 have neither.
    measures: Measures | None = None  # on the test part, beyond those of the kept epoch
    validation_examples: int | None = None

    @property
    def kept(self) -> Epoch | None:
        """The epoch whose weights were kept. None if the run diverged."""
        return self.history[kept_epoch(self.history) - 1] if self.status == "ok" else None

    @property
    def scores(self) -> Measures:
        """Every measure of the kept weights on the test part. Empty if the run diverged."""
        return (
            {**plain_measures(self.kept.test, self.data), **(self.measures or {})}
            if self.kept
            else {}
        )

    @property
    def lacks_measures(self) -> bool:
        return self.status == "ok" and self.measures is None


@dataclass(frozen=True)
class FinishedRun:
    """A run that is yet to be written."""

    id: str
    record: RunRecord
    files: Mapping[str, bytes] = field(default_factory=dict)  # besides the record, by name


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
        return sorted(filter(RUN_ID.fullmatch, _names_in(self.root)))

    def has(self, run: str) -> bool:
        """Whether the run was ever finished; `verify` tells whether it is still whole."""
        names = _names_in(f"{self.root}/{run}")
        return any(name == RECORD or name.startswith(RECEIPT) for name in names)

    def verify(self, run: str) -> None:
        for name, expected in self._document(run)["files"].items():
            path = self.folder(run) / name
            if not path.is_file() or file_checksum(path) != expected:
                raise DamagedRunError(path)

    def record(self, run: str) -> RunRecord:
        document = self._document(run)
        if "measures" not in document:
            document["measures"] = (self.attachment(run, MEASURES) or {}).get("measures")
        return _record_reader().validate_python(document)

    def spec(self, run: str) -> RunSpec:
        """Quicker than `record`, since it leaves the history unchecked."""
        return _spec_reader().validate_python(self._document(run)["spec"])

    def checksum(self, run: str) -> str:
        """The checksum of run.json, which holds those of the run's other files."""
        return file_checksum(self.folder(run) / RECORD)

    def attach(self, run: str, name: str, content: Mapping[str, object]) -> None:
        """Keep something that was worked out from a finished run in a JSON file beside it."""
        document = {"format_version": FORMAT_VERSION, **content}
        checksum = value_checksum([document, self.checksum(run)])
        write_json(self.folder(run) / name, document | {"checksum": checksum})

    def attachment(self, run: str, name: str) -> dict[str, Any] | None:
        """None if it is missing or damaged, or a copy from elsewhere has replaced the run."""
        path = self.folder(run) / name
        try:
            document = dict(json.loads(path.read_bytes()))
            require_known_format(document["format_version"], path)
            sound = document.pop("checksum") == value_checksum([document, self.checksum(run)])
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None
        return document if sound else None

    def by_lineage(self) -> dict[str, list[str]]:
        """The ids of all runs, under the part that those of any length share."""
        relatives = defaultdict(list)
        for run in self.ids():
            relatives[lineage_in(run)].append(run)
        return relatives

    def finish(self, runs: Iterable[FinishedRun]) -> None:
        """Write the files of runs. A record comes last, since a run without it is unfinished."""
        write_together(map(self._files, runs))

    def writing(
        self, run: str, before_waiting: Callable[[], None] = lambda: None
    ) -> AbstractContextManager[None]:
        """Hold the run's folder. A job that outlived a killed workflow may still have it."""
        return locked(self.folder(run), before_waiting)

    def _files(self, run: FinishedRun) -> dict[Path, bytes]:
        folder = self.folder(run.id)
        paths = (folder / name for name in (WEIGHTS, PREDICTIONS, CHECKPOINT))
        earlier = {
            p.name: file_checksum(p) for p in paths if p.name not in run.files and p.exists()
        }
        document = {
            "format_version": FORMAT_VERSION,
            "run": run.id,
            **as_document(run.record),
            "files": earlier | {n: hashlib.sha256(b).hexdigest() for n, b in run.files.items()},
        }
        record = json.dumps(document | {"checksum": value_checksum(document)}, allow_nan=False)
        files = {**run.files, RECORD: f"{record}\n".encode()}
        return {folder / name: content for name, content in files.items()}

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


def _names_in(folder: Path | str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (a path for each of 50,000 runs takes seconds)
    except (FileNotFoundError, NotADirectoryError):
        return []


@cache
def _spec_reader() -> TypeAdapter[RunSpec]:
    return TypeAdapter(RunSpec)


@cache
def _record_reader() -> TypeAdapter[RunRecord]:
    return TypeAdapter(RunRecord)


def as_document(record: RunRecord) -> dict[str, Any]:
    """A record as run.json holds it. For an MLP, it has neither the model nor its size."""
    document: dict[str, Any] = _record_reader().dump_python(record, mode="json")
    if record.spec.model == MLP:
        del document["spec"]["model"], document["spec"]["size"]
    for name in ("behaviour", "keeps_state"):
        if not document["spec"][name]:
            del document["spec"][name]
    return document


def lineage(spec: RunSpec) -> str:
    """The part of an id that runs share if a longer one can go on from a shorter one."""
    names = (*_REQUIRED, *spec.extras, *["epochs"] * spec.is_scheduled)
    settings = {name: getattr(spec, name) for name in names}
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
