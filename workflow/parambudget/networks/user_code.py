"""Importing a user's model: where from, which files are theirs, and what to say if it fails."""

import importlib
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from parambudget.records.specs import Model
from parambudget.system.errors import InputError
from parambudget.system.fingerprints import code_checksum
from parambudget.system.layout import PACKAGE, WORKFLOW

_CHECKED: dict[ModuleType, str] = {}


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
