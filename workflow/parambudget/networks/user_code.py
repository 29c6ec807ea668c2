"""Importing a user's model, and knowing the very code that was imported."""

import importlib
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Sequence, Set
from contextlib import chdir, contextmanager, suppress
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from parambudget.records.specs import Model
from parambudget.system.errors import InputError
from parambudget.system.fingerprints import code_checksum
from parambudget.system.layout import PACKAGE, WORKFLOW


class _HashingLoader(SourceFileLoader):
    """Hashes the bytes that it compiles. It uses no bytecode, which can outlive a quick edit."""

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
    importlib.invalidate_caches()  # or a relative entry of the path stays where it was first used
    try:
        with chdir(place):
            yield
    finally:
        sys.meta_path.remove(finder)
        with suppress(ValueError):  # the user's code may have replaced the list
            sys.path.remove(place)


def imported_sources(model: Model, earlier: Set[str]) -> dict[str, tuple[Path, str]]:
    """The file and checksum of each newly imported module that is part of a model's code."""
    files = {name: _file_of(sys.modules[name]) for name in sorted(sys.modules.keys() - earlier)}
    return {
        name: (file, _checksum_of(sys.modules[name]))
        for name, file in files.items()
        if file.is_absolute() and _belongs_to(model, name, file)
    }


def import_same_code(model: Model) -> bool:
    """Import the code that a run was trained with, and say whether all of it could be found.

    The rest lies on a path that the model adds only when it is built.
    """
    held = {name: checksum for name, checksum in model.sources if name in sys.modules}
    if any(_loaded_checksum(sys.modules[name]) != checksum for name, checksum in held.items()):
        for name in held:  # a notebook may hold an older version
            if is_users(_file_of(sys.modules[name])):
                del sys.modules[name]
    importlib.import_module(model.family.partition(":")[0])
    for name, _ in model.sources:
        with suppress(ModuleNotFoundError):
            importlib.import_module(name)
    require_same_code(model)
    return all(name in sys.modules for name, _ in model.sources)


def require_same_code(model: Model) -> None:
    for name, checksum in model.sources:
        if name in sys.modules and _checksum_of(sys.modules[name]) != checksum:
            raise InputError(
                f"{_file_of(sys.modules[name])} is no longer the code of this run. Restore it, or "
                "run the study again."
            )


def failure_of(function: str, error: BaseException) -> str:
    """Describe an error, with the last line of the user's code that was reached."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_users(Path(f.filename))]
    place = f" in {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
    text = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{function} fails{place} with {type(error).__name__}{': ' * bool(text)}{text}"


def is_users(file: Path) -> bool:
    ours = (PACKAGE, WORKFLOW / "scripts", Path(sysconfig.get_path("stdlib")))
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    return not installed and file.is_file() and not any(map(file.is_relative_to, ours))


def _belongs_to(model: Model, module: str, file: Path) -> bool:
    """A model's code is its function's package, and all that it imports apart from libraries."""
    package = model.family.partition(":")[0].partition(".")[0]
    return (module.partition(".")[0] == package and file.is_file()) or is_users(file)


def _file_of(module: ModuleType) -> Path:
    return Path(getattr(module, "__dict__", {}).get("__file__") or "")


def _loaded_checksum(module: ModuleType) -> str:
    loader = vars(module).get("__loader__")
    return loader.checksum if isinstance(loader, _HashingLoader) else ""


def _checksum_of(module: ModuleType) -> str:
    """That of the file as it is now stands in for a module that was loaded in another way."""
    return _loaded_checksum(module) or code_checksum(_file_of(module))
