"""A user's own model: importing it, and having a child process fit its width to the budget."""

from __future__ import annotations

import importlib
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from pydantic import BaseModel

from parambudget.data.source import DataSource
from parambudget.networks.interface import Family, Network
from parambudget.records.datasets import Description, Grid
from parambudget.records.specs import Model, RunSpec
from parambudget.study.architectures import OwnModel
from parambudget.study.model import Training
from parambudget.system.errors import InputError
from parambudget.system.files import value_checksum, write_atomically
from parambudget.system.fingerprints import code_checksum, fingerprint
from parambudget.system.layout import CACHE, PACKAGE, WORKFLOW
from parambudget.system.processes import ask, python_path

if TYPE_CHECKING:
    from torch import nn


_CHECKED: dict[ModuleType, str] = {}


class Request(BaseModel):
    """What planning asks the child process that fits a width."""

    model: Model
    budget: int
    inputs: int
    outputs: int


class Fit(BaseModel):
    network: Network
    files: tuple[str, ...]  # of its model's sources


class UsersModel(Family):
    title = "own model"
    unused_settings = ("init", "activation", "dropout", "residual", "layer_norm")

    def design(self, architecture: OwnModel, data: DataSource, training: Training) -> Network:
        options = (("depth", architecture.depth),) if architecture.depth else ()
        model, budget = Model(architecture.family, data.grid, options), architecture.budget or 0
        request = Request(model=model, budget=budget, inputs=data.inputs, outputs=data.outputs)
        return _fit(request).network

    def build(self, spec: RunSpec, data: Description) -> nn.Module:
        from parambudget.networks.builders.own import build

        return build(spec, data)

    def initial_network(
        self, spec: RunSpec, data: Description, code_folder: Path = Path()
    ) -> nn.Module:
        with importing_from(code_folder):
            try:
                # Before the seeding, since a module may seed or draw when it is first imported.
                import_same_code(spec.model)
            except (ImportError, SyntaxError) as error:
                raise InputError(
                    f"{failure_of(spec.model.family, error)}. Put the run's code into "
                    f"{code_folder.absolute()}."
                ) from error
            return super().initial_network(spec, data)

    @contextmanager
    def running(self, spec: RunSpec) -> Iterator[None]:
        """Let the model import while it runs, and name the user's line if it fails."""
        try:
            with importing_from(Path()):
                yield
        except (InputError, OSError):
            raise
        except Exception as error:
            raise InputError(
                f"{failure_of(spec.model.family, error)}. Mend that, and repeat the command."
            ) from error

    def widths_in_words(self, widths: Sequence[str]) -> str:
        return f"width {widths[0]}"

    def methods_text(self, grids: Sequence[Grid]) -> str:
        return (
            "A model that is named by its function has the initial weights and the layers that "
            "this function gives it, whatever is said here of the others."
        )


def _fit(request: Request) -> Fit:
    question, family = request.model_dump_json(), request.model.family
    # With the folders, since a copy of them has files of its own.
    folders = [str(Path.cwd()), python_path()]
    key = value_checksum([question, folders, fingerprint(PACKAGE / "networks/builders/fitting.py")])
    cache_file = CACHE / "models" / f"{key[:16]}.json"
    if fit := _still_valid(cache_file):
        return fit
    try:
        reply = ask(
            "parambudget.networks.builders.fitting", question.encode(), f"building {family}"
        )
    except InputError as error:
        raise InputError(f"cannot be built: {error}") from error
    with suppress(OSError):
        write_atomically(cache_file, reply)
    return Fit.model_validate_json(reply)


def _still_valid(cache_file: Path) -> Fit | None:
    with suppress(OSError, ValueError, SyntaxError):
        fit = Fit.model_validate_json(cache_file.read_bytes())
        checksums = [checksum for _, checksum in fit.network.model.sources]
        if [code_checksum(Path(file)) for file in fit.files] == checksums:
            return fit
    return None


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Put a folder on the import path. No bytecode is kept, which could outlive a quick edit."""
    place, before = str(folder.absolute()), sys.dont_write_bytecode
    sys.path.insert(0, place)
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.path.remove(place)
        sys.dont_write_bytecode = before


def imported_files(function: str, earlier: Set[str]) -> dict[str, Path]:
    """The files of newly imported modules: the function's package, and all but libraries."""
    package, files = function.partition(":")[0].partition(".")[0], {}
    for name in sorted(sys.modules.keys() - earlier):
        file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")
        in_package = name.partition(".")[0] == package and file.is_file()
        if file.is_absolute() and (in_package or _is_users(file)):
            files[name] = file
    return files


def import_same_code(model: Model) -> None:
    """Import the very code that a run was trained with. A notebook may hold an older version."""
    held = {name: checksum for name, checksum in model.sources if name in sys.modules}
    if any(_CHECKED.get(sys.modules[name]) != checksum for name, checksum in held.items()):
        for name in held:
            if _is_users(Path(sys.modules[name].__file__ or "")):
                del sys.modules[name]
    importlib.invalidate_caches()
    for name, checksum in model.sources:
        module = importlib.import_module(name)
        if code_checksum(Path(module.__file__ or "")) != checksum:
            raise InputError(
                f"{module.__file__} is no longer the code of this run. Restore it, or run the "
                "study again."
            )
        _CHECKED[module] = checksum


def failure_of(function: str, error: BaseException) -> str:
    """Describe an error, with the last line of the user's code that was reached."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if _is_users(Path(f.filename))]
    place = f" in {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
    text = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{function} fails{place} with {type(error).__name__}: {text}"


def _is_users(file: Path) -> bool:
    ours = (PACKAGE, WORKFLOW / "scripts", Path(sysconfig.get_path("stdlib")))
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    return file.is_file() and not installed and not any(map(file.is_relative_to, ours))
