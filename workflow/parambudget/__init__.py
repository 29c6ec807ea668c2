"""Does the shape of a network matter at a fixed parameter count?

`load`, what it returns, and `SNAKEFILE` are the public interface. Every module is private.
"""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from parambudget.system import VERSION, layout

if TYPE_CHECKING:
    from parambudget.results import Results

__version__ = VERSION
__all__ = ["SNAKEFILE", "load"]

SNAKEFILE = str(layout.PROJECT / "Snakefile")
"""For the `snakefile:` of a Snakemake module."""


def load(folder: str | PathLike[str]) -> Results:
    """Open a study's folder, such as "results/paper", for its tables and trained networks."""
    # Imported late: the Snakefile imports this package and must not pay for pandas.
    from parambudget.results import open_results

    return open_results(Path(folder))
