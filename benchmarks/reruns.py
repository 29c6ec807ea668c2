"""What a rerun, a dry run and the aggregation cost as a study grows.

One run is really trained. The others are copies of its record over hard links to its
files, so that thousands of runs take no time to make and as long as real ones to check.
"""

import os
import shutil
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from benchmarks.workspace import paper_plan, scratch_folder, seconds
from parambudget.claims.paper.stated import PARAMETERS
from parambudget.store.runs import CHECKPOINT, PREDICTIONS, WEIGHTS, FinishedRun, RunStore
from parambudget.system.layout import CACHE, STORE

SEEDS = (100, 500, 1000)


def median_of(count: int, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(count))


def fill_store(seeds: int, template: str) -> None:
    store = RunStore(STORE)
    record = store.record(template)
    names = WEIGHTS, PREDICTIONS, CHECKPOINT
    files = {name: (store.folder(template) / name).read_bytes() for name in names}
    plan = paper_plan(seeds=seeds)
    for run in plan.runs:
        if not store.has(run.id):
            with store.writing(run.id):
                own = replace(record, spec=run.spec, parameters=PARAMETERS[run.architecture])
                store.finish([FinishedRun(run.id, own, files)])
                for name in files:  # Links spare the disk 10 GB.
                    (store.folder(run.id) / name).unlink()
                    os.link(store.folder(template) / name, store.folder(run.id) / name)
    time.sleep(3)  # until the checksum cache accepts the files


def train_template() -> str:
    one_run = ["name=template", "seeds=1", "architectures={a: [127]}"]
    seconds("tables", "--config", *one_run, "claims=[]")
    return RunStore(STORE).ids()[0]


def compare_with_empty_snakefile(template: str) -> None:
    fill_store(3, template)
    seconds()
    Path("empty").touch()
    pairs = [(seconds(snakefile=Path("empty")), seconds(says="Nothing to be")) for _ in range(9)]
    empty, rerun = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"Empty Snakefile: {empty:.2f} s")
    print(f"The paper's study, with nothing to do: {rerun:.2f} s ({rerun / empty:.2f}×)")


def measure_growth(seeds: int, template: str) -> dict[str, float]:
    study = ["--config", f"seeds={seeds}", "claims=[]"]
    shutil.rmtree(CACHE, ignore_errors=True)
    # Another learning rate, so that the store has none of these runs.
    untrained = [*study, "training={learning_rate: 0.5}"]
    times = {"dry run, nothing stored": median_of(3, lambda: seconds("-n", *untrained))}
    fill_store(seeds, template)
    times["dry run, all stored, first check"] = seconds("-n", *study)
    seconds("tables", *study, says="Runs aggregated")
    times["nothing to do"] = median_of(3, lambda: seconds("tables", *study, says="Nothing to be"))
    times["aggregating again"] = median_of(
        3, lambda: seconds("aggregate", "--force", *study, says="Runs aggregated")
    )
    return times


def main() -> None:
    with scratch_folder():
        template = train_template()
        compare_with_empty_snakefile(template)
        largest = median_of(
            3, lambda: seconds("-n", "--config", "seeds=10000", "training={epochs: 21}")
        )
        print(f"A dry run of 50,000 runs, with nothing stored: {largest:.1f} s")
        rows = [{"runs": 5 * seeds} | measure_growth(seeds, template) for seeds in SEEDS]
    print("\nSeconds:\n" + tabulate(rows, "keys", floatfmt=".1f", tablefmt="github"))


if __name__ == "__main__":
    main()
