"""The folder of runs: which are finished, whether they are sound, and who may write them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from parambudget.store.format import (
    FORMAT_VERSION,
    RUN_ID,
    RunRecord,
    as_document,
    require_known_format,
)
from parambudget.system.errors import InputError
from parambudget.system.files import (
    UNFINISHED_SUFFIX,
    file_checksum,
    take_lock,
    value_checksum,
    write_json,
)

RECORD = "run.json"
WEIGHTS = "weights.safetensors"
PREDICTIONS = "predictions.npz"
CHECKPOINT = "checkpoint.safetensors"
# How the mark of a training job that succeeded begins. It lies in the folder of the job's first run
# so that it goes with that run, and cannot stand in for one that was deleted.
RECEIPT = ".trained"
_LOCK = ".lock"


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
        folder = self.folder(run)
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / _LOCK).open("w") as lock:
            if not take_lock(lock.fileno(), wait=False):
                print(f"Waiting for another process that writes {folder}")
                take_lock(lock.fileno(), wait=True)
            for leftover in folder.glob(f".*{UNFINISHED_SUFFIX}"):
                leftover.unlink()
            yield folder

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
def _record_reader() -> TypeAdapter[RunRecord]:
    return TypeAdapter(RunRecord)
