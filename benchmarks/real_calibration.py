"""How often intervals and verdicts are right on samples of real tables: `make bench-calibration`.

A large table stands for a population. Each sample of it gets one study with one split, and one with
ten. The truth for a sample is the mean difference in all the other samples.

A study compares depth 1 with depth 3 at 3,000 parameters, with early stopping and without tuning.
The tables are Adult, California Housing, CASP and the chess endgame of king and rook against king.
The aims are a coverage of at least 92% for the 95% interval, and at most 5% of false winners. A
correction of only the variance that the seeds do not explain has more power, but misses the first
aim, which is why the product does not offer it.
"""

import math
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

from benchmarks.cautions import tables
from benchmarks.published import published_tables
from benchmarks.workspace import scratch_folder
from parambudget.analysis.groups import Group, groups_of
from parambudget.analysis.statistics import Estimate
from parambudget.data.own.tabular import read_sheet
from parambudget.data.prepared import data_for
from parambudget.data.reading import read_own, source_of
from parambudget.learners.families import first_state
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.records.histories import kept_epoch
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.tasks import CLASSIFICATION
from parambudget.training.devices import Cpu
from parambudget.training.loop import Progress, train

SAMPLES, SIZES = 80, (500, 1500)
_TARGETS = {
    "adult": "income",
    "california": "MedHouseVal",
    "CASP.csv": "RMSD",
    "kr-vs-k.dat": "Game",
}
_SEEDS_ON_ONE_SPLIT, _SPLITS, _SEEDS = 10, 10, 2
_STUDY = {
    "name": "sample",
    "architectures": {"wide": {"depth": 1, "budget": 3000}, "deep": {"depth": 3, "budget": 3000}},
    "splits": _SPLITS,
    "training": {"epochs": 60, "patience": 8, "learning_rate": 3e-3},
}


@cache
def _population(name: str) -> pd.DataFrame:
    if name in (published := published_tables()):
        return published[name]
    settings = tables()[name]
    sheet = read_sheet(Path(settings.path), settings)
    return pd.DataFrame(
        {column: sheet.cells(n).to_pylist() for n, column in enumerate(sheet.names)}
    )


def trained_scores(settings: OwnData, seeds: Callable[[int], range]) -> pd.DataFrame:
    """Train as a study would, with these seeds on each split. Gives each `score` and `loss`."""
    loaded, study = read_own(settings), Study.model_validate(_STUDY | {"dataset": settings})
    plan = DatasetPlan(study=study, data=source_of(loaded, settings))
    rows, device = [], Cpu()
    for arm in plan.arms:
        data = data_for(arm.data, loaded)
        for number, seed in enumerate(seeds(arm.split)):
            spec = replace(arm.spec, seed=seed)
            engine = device.engine([spec], [first_state(spec, data.description)], [data])
            (outcome,) = train(engine, [spec], [Progress()])
            test = outcome.history[kept_epoch(outcome.history) - 1].test
            score = plan.task.reported(test, data.description)[plan.task.score]
            rows.append((arm.architecture, arm.split, number, score, test.loss))
    return pd.DataFrame(rows, columns=["architecture", "split", "seed", "score", "loss"])


def sample_runs(name: str, size: int, number: int) -> pd.DataFrame:
    def seeds(split: int) -> range:
        first = number * _SEEDS_ON_ONE_SPLIT
        return range(first, first + (_SEEDS if split else _SEEDS_ON_ONE_SPLIT))

    with scratch_folder():
        _population(name).sample(size, random_state=number).to_csv("sample.csv", index=False)
        settings = OwnData(path="sample.csv", target=_TARGETS[name], split_seed=number)
        runs = trained_scores(settings, seeds)
    unnamed = dict.fromkeys(("widths", "options", "run"), "")
    return runs.assign(family=runs["architecture"], status="ok", test_share=0.2, **unnamed)


def _groups(runs: pd.DataFrame) -> list[Group]:
    return groups_of(runs, replace(CLASSIFICATION.test, name="score"))


def _over_seeds(runs: pd.DataFrame) -> Estimate | None:
    a, b = _groups(runs[runs["split"] == 0].drop(columns="split"))
    return a.estimate([a.values, -b.values])


def _over_splits(runs: pd.DataFrame, splits: int = _SPLITS, seeds: int = _SEEDS) -> Estimate | None:
    a, b = _groups(runs[(runs["split"] < splits) & (runs["seed"] < seeds)])
    return a.estimate([a.values - b.values])


def _with_seeds_apart(runs: pd.DataFrame) -> Estimate | None:
    """Not in the product: only the variance that is not the seeds' gets the correction."""
    a, b = _groups(runs[runs["seed"] < _SEEDS])
    assert a.splits
    assert b.splits
    variance = (a.values - b.values).var(ddof=1)
    shared = max(0, variance - (a.splits.seed_variance + b.splits.seed_variance) / _SEEDS)
    return Estimate(
        a.mean - b.mean, math.sqrt(variance / _SPLITS + a.splits.overlap * shared), _SPLITS - 1
    )


WAYS: dict[str, Callable[[pd.DataFrame], Estimate | None]] = {
    "1 split × 10 seeds": _over_seeds,
    "5 × 2": lambda runs: _over_splits(runs, splits=5),
    "10 × 1": lambda runs: _over_splits(runs, seeds=1),
    "10 × 2": _over_splits,
    "10 × 2, seeds apart": _with_seeds_apart,
}


def rates(samples: list[pd.DataFrame]) -> tuple[float, dict[str, list[float]]]:
    """The mean difference, and for each way the coverage, the false winners and the power."""
    differences = np.array([a.mean - b.mean for a, b in map(_groups, samples)])
    truths = (differences.sum() - differences) / (len(samples) - 1)
    found = {}
    for way, estimate in WAYS.items():
        low, high = np.transpose(
            [e.interval() if e else (-np.inf, np.inf) for e in map(estimate, samples)]
        )
        winners = (low > 0) * 1 - (high < 0)
        outcomes = ((low <= truths) & (truths <= high), winners * truths < 0, winners * truths > 0)
        found[way] = [100 * float(each.mean()) for each in outcomes]
    return float(differences.mean()), found


def main() -> None:
    rows, everything = [], []
    with ProcessPoolExecutor() as pool:
        for name, size in product(_TARGETS, SIZES):
            samples = list(
                pool.map(sample_runs, [name] * SAMPLES, [size] * SAMPLES, range(SAMPLES))
            )
            difference, found = rates(samples)
            everything.append(list(found.values()))
            cells = (" / ".join(f"{rate:.0f}" for rate in own) for own in found.values())
            rows.append([name, f"{size:,}", f"{difference:+.4f}", *cells])
    means = (" / ".join(f"{rate:.1f}" for rate in own) for own in np.mean(everything, axis=0))
    print("Coverage / false winners / power, in percent:\n")
    headers = ["table", "rows", "wide − deep", *WAYS]
    print(tabulate([*rows, ["all", "", "", *means]], headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
