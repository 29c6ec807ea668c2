"""Whole studies on two cores: the paper's beside a plain loop, and one at ten times the seeds."""

import json
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.workspace import NORMAL, paper_plan, prepare_mnist, scratch_folder, seconds
from parambudget.data.prepared import map_prepared
from parambudget.records.specs import RunSpec


def study_seconds(*config: str) -> float:
    """From an empty folder to the report."""
    with scratch_folder():
        return seconds("--config", "device=cpu", *config, says="Report:")


def train_plainly(prepared: Path, spec: RunSpec) -> None:
    from benchmarks.ways.pytorch import in_memory

    next_epoch = in_memory(spec, map_prepared(prepared).data)
    for _ in range(spec.epochs):
        next_epoch()


def plain_loop_seconds() -> float:
    """The updates alone: the data is ready, and nothing is evaluated, stored or reported."""
    with scratch_folder():
        train = partial(train_plainly, prepare_mnist())
        began = time.perf_counter()
        with ProcessPoolExecutor(2, get_context("spawn")) as workers:
            list(workers.map(train, [run.spec for run in paper_plan().runs]))
        return time.perf_counter() - began


def main() -> None:
    before, plain, after = study_seconds(), plain_loop_seconds(), study_seconds()
    print(f"\nThe paper's runs in two processes of the in-memory loop: {plain:.0f} s")
    for when, ours in (("before", before), ("after", after)):
        print(f"The paper's whole study, {when} that: {ours:.0f} s ({ours / plain:.2f} of it)")
    for seeds in (3, 30):
        ours = study_seconds(f"architectures={json.dumps(NORMAL)}", f"seeds={seeds}", "claims=[]")
        print(f"A study of `normal` with {seeds} seeds: {ours:.0f} s")


if __name__ == "__main__":
    main()
