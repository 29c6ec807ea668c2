"""Many runs on a small table: the whole command's CPU seconds, beside loops in one process.

The rivals train a sample of the runs, right after each study, and are scaled up from
those. Their imports count once. All work on one core, since two may be threads of one, whose
CPU seconds are then longer.
"""

import resource
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from tabulate import tabulate

from benchmarks.workspace import CHECKOUT, scratch_folder, seconds
from parambudget import load
from parambudget.system.processes import run_module

ROWS, COLUMNS, BUDGET, EPOCHS = 1000, 20, 2000, 50
_SAMPLED_RUNS = 6  # of each architecture
_MLPS = {"wide": {"depth": 1, "budget": BUDGET}, "deep": {"depth": 3, "budget": BUDGET}}
_MODEL = """
from torch import nn

class Gated(nn.Module):
    def __init__(self, width, inputs, outputs):
        super().__init__()
        self.value, self.gate = nn.Linear(inputs, width), nn.Linear(inputs, width)
        self.output = nn.Linear(width, outputs)

    def forward(self, x):
        return self.output(self.value(x) * self.gate(x).sigmoid())
"""


@dataclass(frozen=True)
class Case:
    runs: int
    rounds: int = field(default=3, kw_only=True)
    architectures: dict[str, Any] = field(default_factory=lambda: _MLPS)
    training: dict[str, Any] = field(default_factory=dict)


CASES = {
    "20 runs": Case(20),
    "400 runs": Case(400),
    "400 runs, with dropout and layer norm": Case(
        400, training={"dropout": 0.1, "layer_norm": True}
    ),
    "4,000 runs": Case(4000, rounds=2),
    "100 runs of a user's model": Case(100, {"gated": {"family": "mine:Gated", "budget": BUDGET}}),
}


def write_study(case: Case) -> None:
    random = np.random.default_rng(0)
    inputs = random.normal(size=(ROWS, COLUMNS))
    scores = inputs[:, 0] * inputs[:, 1] + inputs[:, 2] + random.normal(0, 0.3, ROWS)
    table = pd.DataFrame(inputs.round(4)).add_prefix("x").assign(y=(scores > 0).astype(int))
    table.to_csv("table.csv", index=False)
    Path("mine.py").write_text(_MODEL)
    study = {
        "name": "small",
        "dataset": {"path": "table.csv", "target": "y"},
        "architectures": case.architectures,
        "seeds": case.runs // len(case.architectures),
        "training": {"epochs": EPOCHS, **case.training},
        "device": "cpu",
    }
    Path("study.yaml").write_text(yaml.safe_dump(study))


def cpu_seconds(command: Callable[[], object]) -> float:
    def so_far() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = so_far()
    command()
    return so_far() - before


def rival(way: str, case: Case, widths: list[str]) -> float:
    """The CPU seconds that a script would take for all of a case's runs."""
    script = [sys.executable, str(CHECKOUT / "benchmarks/ways/small_script.py"), way]
    settings = {"epochs": EPOCHS, "seeds": _SAMPLED_RUNS, "widths": widths, **case.training}
    settings["is_own"] = case.architectures is not _MLPS
    each: list[float] = []
    whole = cpu_seconds(
        lambda: each.append(float(subprocess.check_output([*script, yaml.safe_dump(settings)])))
    )
    return whole + each[0] * (case.runs - _SAMPLED_RUNS * len(widths))


def one_round(case: Case) -> dict[str, float]:
    with scratch_folder():
        write_study(case)
        ours = cpu_seconds(lambda: seconds("tables", "--configfile", "study.yaml", cores=1))
        tables = load("results/small").tables
        assert (tables["runs"]["status"] == "ok").sum() == case.runs
        is_plain = case.architectures is _MLPS and not case.training
        ways = ["DataLoader", "bare loop", *["scikit-learn"] * is_plain]
        widths = tables["summary"]["widths"].tolist()
        return {"parambudget": ours, **{way: rival(way, case, widths) for way in ways}}


def measure(name: str, case: Case) -> dict[str, str]:
    rounds = pd.DataFrame(one_round(case) for _ in range(case.rounds))
    cells = {"study": name, "parambudget": f"{rounds['parambudget'].median():.1f}"}
    for way in rounds.columns[1:]:
        ratios = rounds[way] / rounds["parambudget"]
        spread = f", {ratios.min():.1f} to {ratios.max():.1f}" * (case.rounds > 1)
        cells[way] = f"{rounds[way].median():,.0f} (**{ratios.median():.1f}×**{spread})"
    print(*cells.values(), sep="; ", file=sys.stderr)
    return cells


def main() -> None:
    run_module("parambudget.training.fast.engine")  # compiled once for each install
    rows = [measure(name, case) for name, case in CASES.items() if name in (sys.argv[1:] or CASES)]
    print("CPU seconds:\n" + tabulate(rows, "keys", tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
