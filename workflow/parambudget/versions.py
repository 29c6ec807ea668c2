"""Which software is running."""

import platform
import subprocess
from importlib.metadata import PackageNotFoundError, version

import parambudget
from parambudget.layout import PACKAGE

_LIBRARIES = ("snakemake", "torch", "numpy", "numba", "pandas", "scipy", "matplotlib", "papermill")


def software_versions() -> dict[str, str]:
    versions = {"parambudget": parambudget.__version__, "python": platform.python_version()}
    return versions | {library: installed_version(library) for library in _LIBRARIES}


def installed_version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        return "not installed"


def commit() -> str | None:
    """The checkout's commit, with "-modified" if the workflow's code differs from it."""
    try:
        # An installed copy may lie inside some other project's repository.
        _git("ls-files", "--error-unmatch", "__init__.py")
        modified = _git("status", "--porcelain", "..", "../../Snakefile")
        return _git("rev-parse", "HEAD") + ("-modified" if modified else "")
    except (OSError, subprocess.CalledProcessError):
        return None


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(command, cwd=PACKAGE, capture_output=True, text=True, check=True)
    return done.stdout.strip()
