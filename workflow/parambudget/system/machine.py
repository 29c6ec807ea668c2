"""The machine's memory, and the versions of the software that runs on it."""

import json
import platform
import subprocess
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distributions, version
from pathlib import Path
from typing import cast

import psutil

from parambudget.system import VERSION
from parambudget.system.layout import IS_INSTALLED, PACKAGE

_LIBRARIES = ("snakemake", "torch", "numpy", "numba", "pandas", "scipy", "matplotlib", "papermill")

_CONTAINER_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")


def software_versions() -> dict[str, str]:
    versions = {"parambudget": VERSION, "python": platform.python_version()}
    return versions | {library: installed_version(library) for library in _LIBRARIES}


def installed_version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        return "not installed"


def commit() -> str | None:
    """The git commit of this code, with "-modified" if a checkout's workflow differs from it."""
    if IS_INSTALLED:
        return _installed_commit()
    try:
        # A copy may lie inside some other project's repository.
        _git("ls-files", "--error-unmatch", "__init__.py")
        modified = _git("status", "--porcelain", "..", "../../Snakefile")
        return _git("rev-parse", "HEAD") + ("-modified" if modified else "")
    except (OSError, subprocess.CalledProcessError):
        return None


def _installed_commit() -> str | None:
    """The commit that pip built from. It records one for a git URL only (PEP 610)."""
    for installed in distributions(name="parambudget", path=[str(PACKAGE.parent)]):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        return cast(str | None, origin.get("vcs_info", {}).get("commit_id"))
    return None


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(command, cwd=PACKAGE, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def machine_bytes() -> int:
    """The memory of the machine or container. Free memory would make a refusal come and go."""
    limits = [psutil.virtual_memory().total]
    for name in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def gigabytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB"
