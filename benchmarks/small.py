"""Many runs on a small table: the whole command's CPU seconds, beside a plain PyTorch loop.

The loop indexes its tensors directly, scores the held-out rows after each epoch, and stores
nothing. It trains a sample of the runs, right after each study, and is scaled up to the number of
epochs that the study has trained. Its imports count once. Both work on one core, since two may be
threads of one, whose CPU seconds are then longer. Name cases as arguments to run only those.
"""

import resource
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from tabulate import tabulate

from benchmarks.workspace import CHECKOUT, scratch_folder, seconds
from parambudget import load
from parambudget.store.runs import RunStore
from parambudget.system.layout import STORE
from parambudget.system.processes import run_module

ROWS, COLUMNS, BUDGET, EPOCHS = 1000, 20, 2000, 50
_ROUNDS = 3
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
    architectures: dict[str, Any] = field(default_factory=lambda: _MLPS)
    training: dict[str, Any] = field(default_factory=dict)
    more: dict[str, Any] = field(default_factory=dict)  # further keys of the study


_TUNED = {
    "splits": 40,
    "seeds": 1,
    "tuning": {
        "learning_rate": [3e-4, 6e-4, 1e-3, 2e-3, 3e-3, 6e-3, 1e-2],
        "weight_decay": [0, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3],
        "trials": 49,
        "seeds": 1,
    },
}
CASES = {
    "20 runs": Case(20),
    "400 runs": Case(400),
    "400 runs with dropout and layer norm": Case(
        400, training={"dropout": 0.1, "layer_norm": True}
    ),
    "4,000 runs": Case(4000),
    "4,000 runs as 40 splits × tuning": Case(
        4000, training={"epochs": 300, "patience": 16}, more=_TUNED
    ),
    "400 runs of a user's model": Case(400, {"gated": {"family": "mine:Gated", "budget": BUDGET}}),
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
        "splits": 1,
        "training": {"epochs": EPOCHS, **case.training},
        "tuning": None,
        "analysis": {"primary": "test_accuracy"},
        "device": "cpu",
    }
    Path("study.yaml").write_text(yaml.safe_dump(study | case.more))


def cpu_seconds(command: Callable[[], object]) -> float:
    def so_far() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = so_far()
    command()
    return so_far() - before


def the_loop(case: Case, widths: list[str], epochs: int) -> float:
    """The CPU seconds that a script would take for so many epochs."""
    script = [sys.executable, str(CHECKOUT / "benchmarks/ways/small_script.py")]
    settings = case.training | {"epochs": EPOCHS, "seeds": _SAMPLED_RUNS, "widths": widths}
    settings["is_own"] = case.architectures is not _MLPS
    each: list[float] = []
    whole = cpu_seconds(
        lambda: each.append(float(subprocess.check_output([*script, yaml.safe_dump(settings)])))
    )
    return whole + each[0] * (epochs / EPOCHS - _SAMPLED_RUNS * len(widths))


def one_round(name: str) -> dict[str, float]:
    case = CASES[name]
    with scratch_folder():
        write_study(case)
        ours = cpu_seconds(lambda: seconds("tables", "--configfile", "study.yaml", cores=1))
        kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        records = map(RunStore(STORE).record, RunStore(STORE).ids())
        epochs = [len(each.history) for each in records if each.kept]
        assert len(epochs) == case.runs
        widths = load("results/small").tables["summary"]["widths"].tolist()
        return {"ours": ours, "loop": the_loop(case, widths, sum(epochs)), "MB": kilobytes / 1000}


def measure(name: str) -> dict[str, str]:
    # Each round has a new process, which then knows the peak memory of just that command.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rounds = pd.DataFrame(pool.map(one_round, [name] * _ROUNDS))
    ratios, medians = rounds["loop"] / rounds["ours"], rounds.median()
    cells = {
        "study": name,
        "parambudget": f"{medians['ours']:.1f}",
        "the loop": f"{medians['loop']:,.0f}",
        "times as fast": f"{ratios.median():.1f} ({ratios.min():.1f} to {ratios.max():.1f})",
        "largest process, MB": f"{medians['MB']:,.0f}",
    }
    print(*cells.values(), sep="; ", file=sys.stderr)
    return cells


def main() -> None:
    for module in ("engine", "lanes"):  # They are compiled once for each install.
        run_module(f"parambudget.training.fast.{module}")
    rows = list(map(measure, sys.argv[1:] or CASES))
    print("CPU seconds:\n" + tabulate(rows, "keys", tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
