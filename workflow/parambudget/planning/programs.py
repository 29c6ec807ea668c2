"""Running a module of the package in a process of its own, to keep its imports out of this one."""

import os
import subprocess
import sys

from parambudget.layout import PACKAGE


def run_module(name: str, *arguments: str, given: str = "") -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [sys.executable, "-P", "-m", name, *arguments],
        env=os.environ | {"PYTHONPATH": str(PACKAGE.parent)},
        input=given,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
