"""What the store says about a run, and how a run is named."""

import math
import re
from dataclasses import MISSING, asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal

from parambudget.records.datasets import Description
from parambudget.records.histories import Epoch, Score
from parambudget.records.specs import MLP, RunSpec
from parambudget.system.errors import InputError
from parambudget.system.files import value_checksum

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
