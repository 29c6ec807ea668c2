"""What the store says about a run, and how a run is named."""

import math
import re
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from parambudget.data.dataset import Description
from parambudget.errors import InputError
from parambudget.families.spec import FamilySpec
from parambudget.files import value_checksum
from parambudget.training.history import Epoch, Score
from parambudget.training.spec import RunSpec

FORMAT_VERSION = 3
RUN_ID = re.compile(r"[0-9a-f]{16}-e[0-9]+")
_IMPLIED = {field.name: field.default for field in fields(RunSpec)}


@dataclass(frozen=True)
class Environment:
    device: str
    torch: str  # as installed, whether or not the engine uses it
    commit: str | None
    engine: str | None = None  # with its libraries; a record without it is the reference engine's


@dataclass(frozen=True)
class RunRecord:
    spec: Annotated[FamilySpec | RunSpec, Field(union_mode="left_to_right")]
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


def lineage(spec: RunSpec) -> str:
    """Shared by the runs that differ in their number of epochs alone."""
    settings = {k: v for k in _IMPLIED if k != "epochs" and (v := vars(spec)[k]) != _IMPLIED[k]}
    if isinstance(spec, FamilySpec):
        settings["model"] = asdict(spec.model)
    return value_checksum(settings)[:16]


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
