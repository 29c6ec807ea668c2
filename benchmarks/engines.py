"""One epoch of `normal` on one CPU thread: the fast engine beside its peers, taking turns.

Each way has a process of its own, so that it has its own peak memory and floating-point flags.
Times are medians over the rounds, and the memory includes the libraries and the data.
"""

import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name

from tabulate import tabulate

from benchmarks.ways import ENSEMBLE, NextEpoch
from benchmarks.workspace import NORMAL, paper_plan, prepare_mnist, repeated, scratch_folder
from parambudget.data.prepared import map_prepared

ROUNDS = 9


@dataclass(frozen=True)
class Way:
    name: str
    function: str
    runs: int = 1
    data_times: int = 1


FAST = Way("fast engine", "fast:fast_engine")
WAYS = (
    Way("PyTorch, DataLoader with transforms", "pytorch:data_loader"),
    Way("PyTorch, tensors in memory", "pytorch:in_memory"),
    Way(f"torch.func.vmap, {ENSEMBLE} runs at once", "pytorch:vmap_ensemble", runs=ENSEMBLE),
    Way("scikit-learn MLPClassifier", "scikit:mlp_classifier"),
    Way("written out in NumPy, fused Adam", "uncompiled:written_out"),
    FAST,
    Way("fast engine, 10 times the data", FAST.function, data_times=10),
)


@dataclass(frozen=True)
class Sample:
    seconds: float
    loss: float
    peak_bytes: int


@cache
def started(way: Way, prepared: Path) -> NextEpoch:
    spec = paper_plan(architectures=NORMAL).runs[0].spec
    data = repeated(map_prepared(prepared).data, way.data_times)
    next_epoch: NextEpoch = resolve_name(f"benchmarks.ways.{way.function}")(spec, data)
    return next_epoch


def time_epoch(way: Way, prepared: Path) -> Sample:
    next_epoch = started(way, prepared)
    began = time.process_time()
    loss = next_epoch()
    elapsed = time.process_time() - began
    # Not getrusage, whose peak a new process inherits from its parent.
    (peak,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return Sample(elapsed / way.runs, loss, 1024 * int(peak))


def take_turns(prepared: Path) -> Iterator[dict[Way, Sample]]:
    with ExitStack() as stack:
        workers = {
            way: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for way in WAYS
        }
        for _ in range(ROUNDS):
            yield {way: workers[way].submit(time_epoch, way, prepared).result() for way in WAYS}


def row(way: Way, rounds: list[dict[Way, Sample]]) -> dict[str, str]:
    ratios = [samples[way].seconds / samples[FAST].seconds for samples in rounds]
    return {
        "way": way.name,
        "CPU seconds": f"{statistics.median(samples[way].seconds for samples in rounds):.2f}",
        "÷ fast engine": f"{statistics.median(ratios):.2f}",
        "range": f"{min(ratios):.2f} to {max(ratios):.2f}",
        "peak GB": f"{rounds[-1][way].peak_bytes / 1e9:.2f}",
        "last loss": f"{rounds[-1][way].loss:.3f}",
    }


def main() -> None:
    with scratch_folder():
        rounds = list(take_turns(prepare_mnist()))
    print(f"\nOne epoch of one run of `normal`, medians of {ROUNDS} rounds:")
    print(tabulate([row(way, rounds) for way in WAYS], "keys", "github", disable_numparse=True))


if __name__ == "__main__":
    main()
