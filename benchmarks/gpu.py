"""Runs of `normal` per hour on the first GPU: stacks into the store, beside two PyTorch loops."""

import gc
import io
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import torch
from tabulate import tabulate

from benchmarks.ways import NextEpoch
from benchmarks.ways.pytorch import in_memory, vmap_ensemble
from benchmarks.workspace import NORMAL, paper_plan, prepare_mnist, repeated, scratch_folder
from parambudget.data.prepared import map_prepared
from parambudget.records.datasets import Dataset
from parambudget.records.specs import PlannedRun
from parambudget.store.runs import RunStore
from parambudget.system.errors import plain_errors
from parambudget.training.gpu import Gpu
from parambudget.training.job import train_into_store

DEVICE = "cuda:0"

Case = tuple[str, int, Callable[[], float]]  # a name, its runs, and training that gives a loss


def stacked(runs: Sequence[PlannedRun], data: Dataset) -> float:
    """As a job does it: with every evaluation, and the runs stored in the working directory."""
    with redirect_stdout(io.StringIO()):
        store = RunStore(Path(tempfile.mkdtemp(dir=".")))
        train_into_store(runs, lambda _: data, store, Gpu(DEVICE))
        return store.record(runs[-1].id).history[-1].running.loss


def plainly(start: Callable[[], NextEpoch], epochs: int) -> float:
    next_epoch = start()
    return [next_epoch() for _ in range(epochs)][-1]


def cases(data: Dataset, seeds: int, epochs: int) -> Iterator[Case]:
    runs = paper_plan(architectures=NORMAL, seeds=10 * seeds, training={"epochs": epochs}).runs
    loop = partial(in_memory, runs[0].spec, data, torch.device(DEVICE))
    ensemble = partial(vmap_ensemble, runs[0].spec, data, torch.device(DEVICE), seeds)
    yield "PyTorch, tensors in memory", 1, partial(plainly, loop, epochs)
    yield "torch.func.vmap", seeds, partial(plainly, ensemble, epochs)
    for count in (3, seeds, 10 * seeds):
        yield "stacked engine", count, partial(stacked, runs[:count], data)
    tenfold = repeated(data, 10)
    yield "stacked engine, 10 times the data", seeds, partial(stacked, runs[:seeds], tenfold)


def measure(data: Dataset, seeds: int = 100, epochs: int = 20) -> list[dict[str, object]]:
    for _, _, warm_up in cases(data, seeds=1, epochs=1):
        warm_up()
    rows: list[dict[str, object]] = []
    rates = []
    for name, runs, train in cases(data, seeds, epochs):
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        began = time.perf_counter()
        loss = train()
        elapsed = time.perf_counter() - began
        rates.append(3600 * runs / elapsed)
        rows.append(
            {
                "way": name,
                "runs": runs,
                "seconds": elapsed,
                "runs per hour": round(rates[-1]),
                "÷ first row": rates[-1] / rates[0],
                "peak GB": torch.cuda.max_memory_reserved() / 1e9,
                "last loss": loss,
            }
        )
    return rows


def main() -> None:
    with plain_errors(), scratch_folder():
        print(Gpu(DEVICE).name)
        print(tabulate(measure(map_prepared(prepare_mnist()).data), "keys", "github", ".3f"))


if __name__ == "__main__":
    main()
