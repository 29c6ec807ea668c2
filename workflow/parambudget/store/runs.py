"""The folder of runs: how a run is named and recorded, whether it is sound, and who writes it.

A run is a folder with a record. A trial has a folder only while it trains, and then becomes one
NPZ file that holds its record and its outputs.
"""

import hashlib
import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter
from pydantic_core import from_json

from parambudget.records.datasets import Description
from parambudget.records.histories import Epoch, kept_epoch
from parambudget.records.specs import MLP, STEPS_IN_AN_EPOCH, Purpose, RunSpec
from parambudget.system.errors import InputError
from parambudget.system.files import (
    DAMAGED_ZIP,
    file_checksum,
    locked,
    names_in,
    unzipped,
    value_checksum,
    write_json,
    write_together,
    zipped,
)
from parambudget.tasks.metrics import Scores

RECORD = "run.json"
WEIGHTS = "weights.safetensors"
PREDICTIONS = "predictions.npz"
CHECKPOINT = "checkpoint.safetensors"
_MEASURES = "measures.json"  # Releases of format 4 wrote it beside runs of earlier formats.
_TRIAL_SUFFIX = ".npz"
_TRIAL_DRAFT = f"trial{_TRIAL_SUFFIX}"
# How the mark of a training job that succeeded begins. It lies in the folder of the job's first run
# so that it goes with that run, and cannot stand in for one that was deleted.
RECEIPT = ".trained"

FORMAT_VERSION = 5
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
    parameters: int | None  # An estimator has no count.
    status: Literal["ok", "diverged", "not fitted"]
    history: tuple[Epoch, ...]
    environments: tuple[Environment, ...]  # several if the run was resumed elsewhere
    finished_at: str
    purpose: Purpose = "result"
    validation_examples: int | None = None
    note: str = ""  # Why an estimator's fit is rough or missing.
    fit_seconds: float | None = None  # of an estimator
    rounds: int | None = None  # of boosting, that were kept
    format_version: int = FORMAT_VERSION
    measures: Scores | None = None  # Format 4 stored these metrics in place of the outputs.

    @property
    def kept(self) -> Epoch | None:
        """The epoch whose weights were kept. None if the run diverged, or has no epochs."""
        if self.status != "ok" or not self.history:
            return None
        return self.history[kept_epoch(self.history) - 1]


@dataclass(frozen=True)
class FinishedRun:
    """A run that is yet to be written."""

    id: str
    record: RunRecord
    files: Mapping[str, bytes] = field(default_factory=dict)  # besides the record, by name


class DamagedRunError(InputError):
    def __init__(self, path: Path) -> None:
        problem = "is damaged" if path.exists() else "is missing"
        whole = "it" if RUN_ID.fullmatch(path.stem) else f"the folder {path.parent}"
        super().__init__(
            f"{path} {problem}. Delete {whole} and run the study again, which retrains just this "
            "run."
        )


@dataclass(frozen=True)
class RunStore:
    root: Path

    def folder(self, run: str) -> Path:
        return self.root / run

    def trial_file(self, run: str) -> Path:
        return self.root / f"{run}{_TRIAL_SUFFIX}"

    def is_one_file(self, run: str) -> bool:
        """Whether it is a finished trial. Those of formats before 5 are folders."""
        return os.path.isfile(f"{self.root}/{run}{_TRIAL_SUFFIX}")  # noqa: PTH113 (it is quicker)

    def place(self, run: str) -> Path:
        """Where a run is stored: in its one file if it is a finished trial, or else its folder."""
        return self.trial_file(run) if self.is_one_file(run) else self.folder(run)

    def ids(self) -> list[str]:
        """The ids of all runs in the store, unfinished ones included."""
        names = {name.removesuffix(_TRIAL_SUFFIX) for name in names_in(self.root)}
        return sorted(filter(RUN_ID.fullmatch, names))

    def has(self, run: str) -> bool:
        """Whether the run was ever finished; `verify` tells whether it is still whole."""
        names = names_in(f"{self.root}/{run}")
        return any(n == RECORD or n.startswith(RECEIPT) for n in names) or self.is_one_file(run)

    def verify(self, run: str) -> None:
        for name, expected in self._document(run)["files"].items():
            if hashlib.sha256(self._read(run, name)).hexdigest() != expected:
                raise DamagedRunError(self._path(run, name))

    def record(self, run: str) -> RunRecord:
        document = self._document(run)
        if document["format_version"] < 4:
            document["measures"] = (self.attachment(run, _MEASURES) or {}).get("measures")
        if document["format_version"] < 5 and document["spec"]["seed"] < 0:
            document["purpose"] = "trial"
        return _record_reader().validate_python(document)

    def spec(self, run: str) -> RunSpec:
        """Quicker than `record`, since it leaves the history unchecked."""
        return _spec_reader().validate_python(self._document(run)["spec"])

    def checksum(self, run: str) -> str:
        """The checksum of the record's file, which holds those of the run's other files."""
        return file_checksum(self._path(run, RECORD))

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
            if document["format_version"] > FORMAT_VERSION:
                raise _unknown_format(document["format_version"], path)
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
        trials = []

        def files_of(run: FinishedRun) -> dict[Path, bytes]:
            files = self._files(run)
            if run.record.purpose == "trial":
                # In its folder first, where the next holder clears up after a kill.
                trials.append(run.id)
                files = {_TRIAL_DRAFT: zipped(files)}
            folder = self.folder(run.id)
            return {folder / name: content for name, content in files.items()}

        try:
            write_together(map(files_of, runs))
        finally:
            for trial in trials:
                if (draft := self.folder(trial) / _TRIAL_DRAFT).exists():
                    draft.replace(self.trial_file(trial))

    @contextmanager
    def writing(
        self, run: str, before_waiting: Callable[[], None] = lambda: None
    ) -> Iterator[None]:
        """Hold the run's folder. A job that outlived a killed workflow may still have it."""
        try:
            with locked(self.folder(run), before_waiting):
                yield
        finally:
            if self.is_one_file(run):
                shutil.rmtree(self.folder(run), ignore_errors=True)

    def _files(self, run: FinishedRun) -> dict[str, bytes]:
        checksums = {name: hashlib.sha256(own).hexdigest() for name, own in run.files.items()}
        # A diverged run keeps the last checkpoint that it wrote.
        if run.record.purpose != "trial" and CHECKPOINT not in checksums:
            with suppress(FileNotFoundError):
                checksums[CHECKPOINT] = file_checksum(self.folder(run.id) / CHECKPOINT)
        document = {"run": run.id, **as_document(run.record), "files": checksums}
        return {**run.files, RECORD: _with_checksum(document)}

    def _path(self, run: str, name: str) -> Path:
        """The file on the disk that is, or holds, one of a run's files."""
        return self.trial_file(run) if self.is_one_file(run) else self.root.joinpath(run, name)

    def _read(self, run: str, name: str) -> bytes:
        path = self._path(run, name)
        try:
            content = path.read_bytes()
            return content if path.name == name else unzipped(content, [name])[0]
        except (FileNotFoundError, IsADirectoryError, *DAMAGED_ZIP) as error:
            raise DamagedRunError(path) from error

    def _document(self, run: str) -> dict[str, Any]:
        text = self._read(run, RECORD)
        try:
            document: dict[str, Any] = dict(from_json(text))
            if document["format_version"] > FORMAT_VERSION:
                raise _unknown_format(document["format_version"], self._path(run, RECORD))
            checksum = document.pop("checksum")
            sound = _matches_checksum(document, checksum, text) and document["run"] == run
        except (ValueError, TypeError, KeyError):
            sound = False
        if not sound:
            raise DamagedRunError(self._path(run, RECORD))
        return document


def _with_checksum(document: Mapping[str, object]) -> bytes:
    """The very text that `value_checksum` hashes, with that checksum as a last entry."""
    text = json.dumps(document, sort_keys=True, allow_nan=False, check_circular=False).encode()
    return text[:-1] + _ending(hashlib.sha256(text).hexdigest())


def _ending(checksum: str) -> bytes:
    return f', "checksum": "{checksum}"}}\n'.encode()


def _matches_checksum(document: Mapping[str, object], checksum: str, text: bytes) -> bool:
    """Hashing the text is enough, unless its entries are in another order, as they once were."""
    hashed = text.removesuffix(_ending(checksum)) + b"}"
    return hashlib.sha256(hashed).hexdigest() == checksum or value_checksum(document) == checksum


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
    del document["spec"]["obstacles"]
    for name in ("measures", "fit_seconds", "rounds"):
        if document[name] is None:
            del document[name]
    for name in ("behaviour", "keeps_state"):
        if not document["spec"][name]:
            del document["spec"][name]
    return document


def lineage(spec: RunSpec) -> str:
    """The part of an id that runs share if a longer one can go on from a shorter one."""
    names = {*_REQUIRED, *spec.extras}
    if spec.is_scheduled:
        names.add("epochs")
    settings = {name: getattr(spec, name) for name in names}
    if spec.steps and not (spec.is_scheduled or spec.steps % STEPS_IN_AN_EPOCH):
        settings["steps"] = "whole epochs"
    if "model" in settings:
        settings["model"] = spec.model.as_document()
    return value_checksum(settings)[:16]


def run_id(spec: RunSpec) -> str:
    return f"{lineage(spec)}-e{spec.epochs}"


def lineage_in(run: str) -> str:
    return run.partition("-")[0]


def _unknown_format(version: int, path: Path) -> InputError:
    return InputError(
        f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
        "Update parambudget."
    )
