"""Does the shape of a network matter at a fixed parameter count?

The names in `__all__`, and what they return, are the public interface. Every module is private.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from parambudget.system import VERSION, layout
from parambudget.system.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

    from parambudget.results import Results

__version__ = VERSION
__all__ = ["SNAKEFILE", "InputError", "load", "plan", "run"]

if sys.platform == "win32":
    # Python prints a SystemExit without a traceback, and Jupyter survives one.
    raise SystemExit(
        "Error: parambudget needs Linux, which on Windows means WSL. Run `wsl --install` in "
        "PowerShell, open the Ubuntu terminal, and install parambudget there."
    )

SNAKEFILE = str(layout.PROJECT / "Snakefile")
"""For the `snakefile:` of a Snakemake module."""

# The functions import late: the Snakefile imports this package, and must not pay for pandas.


def load(folder: str | PathLike[str]) -> Results:
    """Open a study's folder, such as "results/paper", for its tables and trained networks."""
    from parambudget.results import open_results

    return open_results(Path(folder))


def run(
    study: Mapping[str, object] | str | PathLike[str],
    directory: str | PathLike[str] = ".",
    cores: int | str = "all",
) -> Results:
    """Run a study, given as a dictionary or the path of its YAML file, and return its results.

    The paths in the study start in `directory`, and its results go to `results/` there. Only the
    runs that are not stored yet are trained, so the same call carries on after an interrupt. Bad
    input and a failed job raise `InputError`.
    """
    from parambudget.cli import notebook

    return notebook.run(study, Path(directory).expanduser(), cores)


def plan(
    study: Mapping[str, object] | str | PathLike[str], directory: str | PathLike[str] = "."
) -> DataFrame:
    """Show what `run` would train: a row for each architecture, dataset and condition."""
    from parambudget.cli import notebook

    return notebook.plan(study, Path(directory).expanduser())
