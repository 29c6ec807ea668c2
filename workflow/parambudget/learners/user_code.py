"""Importing a user's model, and hashing exactly the code that was imported."""

import importlib
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import chdir, contextmanager, suppress
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from parambudget.records.specs import Model
from parambudget.system.errors import InputError
from parambudget.system.fingerprints import code_checksum
from parambudget.system.layout import PACKAGE, WORKFLOW

_BY_PATH = "file "  # Begins the name of a source that is run by its path, and not imported.


class _HashingLoader(SourceFileLoader):
    """Hashes the source that it compiles. It ignores .pyc files, which can miss a quick edit."""

    checksum = ""

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        self.checksum = code_checksum(Path(self.path), source)
        return compile(source, self.path, "exec", dont_inherit=True)


class _Finder(MetaPathFinder):
    """Finds modules as Python does, and has those of the user loaded by `_HashingLoader`."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if not isinstance(finder, _Finder))
        spec = next(filter(None, (f.find_spec(fullname, path, target) for f in others)), None)
        if spec and isinstance(spec.loader, SourceFileLoader):
            file = Path(spec.loader.path).absolute()
            if _belongs_to(self._model, fullname, file):
                spec.loader = _HashingLoader(fullname, str(file))
        return spec


@contextmanager
def importing(model: Model, folder: Path = Path()) -> Iterator[None]:
    """Work in a model's folder, so that its imports and the paths that it adds start there."""
    place, finder = str(folder.absolute()), _Finder(model)
    sys.path.insert(0, place)
    sys.meta_path.insert(0, finder)
    # Files that are run by their path bypass `_HashingLoader`, and must not leave .pyc files.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    # Otherwise a relative entry of `sys.path` still means the folder where it was first used.
    importlib.invalidate_caches()
    try:
        with chdir(place):
            yield
    finally:
        sys.meta_path.remove(finder)
        sys.dont_write_bytecode = before
        with suppress(ValueError):  # The user's code may have replaced `sys.path`.
            sys.path.remove(place)


def function_of(model: Model) -> Callable[..., Any]:
    """The function or class behind an import path."""
    module, _, name = model.family.partition(":")
    function: Callable[..., Any] = getattr(importlib.import_module(module), name)
    return function


def given_arguments(model: Model) -> dict[str, Any]:
    """Those that the study gives, with its lists as lists again."""
    return {name: list(v) if isinstance(v, tuple) else v for name, v in model.options}


def imported_sources(
    model: Model, earlier: Set[str], run: Mapping[Path, str]
) -> dict[str, tuple[Path, str]]:
    """The file and checksum of each part of a model's code, under its name.

    Those are the newly imported modules, and any other of the user's files that were `run`.
    """
    files = {name: _file_of(sys.modules[name]) for name in sorted(sys.modules.keys() - earlier)}
    modules = {
        name: (file, _checksum_of(sys.modules[name]))
        for name, file in files.items()
        if file.is_absolute() and _belongs_to(model, name, file)
    }
    imported = {file.resolve() for file, _ in modules.values()}
    others = sorted(file for file in run if file.resolve() not in imported)
    return modules | {f"{_BY_PATH}{os.path.relpath(file)}": (file, run[file]) for file in others}


def forget(model: Model) -> dict[str, ModuleType]:
    """Remove a model's modules from `sys.modules`, so they are imported anew, and return them."""
    held = (name for name, _ in model.sources if name in sys.modules)
    return {name: sys.modules.pop(name) for name in held if is_users(_file_of(sys.modules[name]))}


def import_same_code(model: Model) -> bool:
    """Import the code that a run was trained with, and say whether all of it could be found.

    A module that is not found may lie on a path that the model adds only when it is built.
    """
    modules = {name: own for name, own in model.sources if not name.startswith(_BY_PATH)}
    held = modules.keys() & sys.modules.keys()
    # A notebook may still hold an older version of the code. For a file that is run by its path,
    # there is no way to tell.
    if len(modules) < len(model.sources) or any(
        _loaded_checksum(sys.modules[name]) != modules[name] for name in held
    ):
        forget(model)
    importlib.import_module(model.family.partition(":")[0])
    for name in modules:
        with suppress(ModuleNotFoundError):
            importlib.import_module(name)
    require_same_code(model)
    return modules.keys() <= sys.modules.keys()


def require_same_code(model: Model) -> None:
    for name, checksum in model.sources:
        if name.startswith(_BY_PATH):
            file = Path(name.removeprefix(_BY_PATH))
            is_same = code_checksum(file) == checksum
        elif name in sys.modules:
            file, is_same = _file_of(sys.modules[name]), _checksum_of(sys.modules[name]) == checksum
        else:
            continue
        if not is_same:
            raise InputError(
                f"{file} is no longer the code of this run. Restore it, or run the study again."
            )


def failure_of(function: str, error: BaseException) -> str:
    """Describe an error, with the last line of the user's code that was reached."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_users(Path(f.filename))]
    place = f" in {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
    text = str(error).strip().partition("\n")[0].rstrip(".")
    failure = f"{function} fails{place} with {type(error).__name__}"
    return f"{failure}: {text}" if text else failure


@contextmanager
def naming_failures(model: Model) -> Iterator[None]:
    """Turn an error of a user's model into a message that names the line."""
    try:
        yield
    except (InputError, OSError):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{failure_of(model.family, error)}. Mend that, and repeat the command."
        ) from error


def not_importable(family: str, error: BaseException) -> InputError:
    return InputError(
        f"{failure_of(family, error)}. Mend that. Modules are looked for in {Path.cwd()}, on "
        "PYTHONPATH, and among the installed ones."
    )


def is_users(file: Path) -> bool:
    """Whether a file belongs to neither Python, an installed library nor parambudget."""
    ours = (PACKAGE, WORKFLOW / "scripts", Path(sysconfig.get_path("stdlib")))
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    return not installed and file.is_file() and not any(map(file.is_relative_to, ours))


def _belongs_to(model: Model, module: str, file: Path) -> bool:
    """A model's code is its function's package, and all that it imports apart from libraries.

    An estimator's package is a whole library, such as scikit-learn, and does not count.
    """
    if model.is_estimator:
        return is_users(file)
    package = model.family.partition(":")[0].partition(".")[0]
    return (module.partition(".")[0] == package and file.is_file()) or is_users(file)


def _file_of(module: ModuleType) -> Path:
    return Path(getattr(module, "__dict__", {}).get("__file__") or "")


def _loaded_checksum(module: ModuleType) -> str:
    loader = vars(module).get("__loader__")
    return loader.checksum if isinstance(loader, _HashingLoader) else ""


def _checksum_of(module: ModuleType) -> str:
    """The checksum from the import. If another loader did that, the checksum of the file now."""
    return _loaded_checksum(module) or code_checksum(_file_of(module))
