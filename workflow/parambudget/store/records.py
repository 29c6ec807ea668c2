"""What the store says about a run, and how a run is named."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from parambudget.data.dataset import Description
from parambudget.errors import InputError
from parambudget.files import value_checksum
from parambudget.training.history import Epoch
from parambudget.training.spec import RunSpec

FORMAT_VERSION = 1
RUN_ID = re.compile(r"[0-9a-f]{16}-e[0-9]+")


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


def lineage(spec: RunSpec) -> str:
    """Shared by the runs that differ in their number of epochs alone."""
    return value_checksum({k: v for k, v in vars(spec).items() if k != "epochs"})[:16]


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
