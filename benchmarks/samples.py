"""Studies of samples from large real tables, which stand for populations, trained as any study is.

`real_calibration.py` judges them, and `default_search.py` trains in the same way.
"""

import io
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cautions import tables
from benchmarks.published import published_table
from benchmarks.workspace import scratch_folder
from parambudget.data.account import LoadedData
from parambudget.data.own.tabular import read_sheet
from parambudget.data.prepared import data_for
from parambudget.data.reading import read_planned
from parambudget.data.source import DataSource
from parambudget.data.splitting import Numbers
from parambudget.planning.planner import make_plan
from parambudget.planning.tuning import with_choices
from parambudget.records.datasets import Description, HeldOut
from parambudget.records.specs import PlannedRun
from parambudget.store.outputs import read_outputs
from parambudget.store.runs import RunStore
from parambudget.study.model import Study
from parambudget.system.layout import STORE
from parambudget.training.devices import Cpu
from parambudget.training.job import train_into_store

SPLITS, SEEDS_ON_ONE_SPLIT = 40, 5
GROUP = "group"
_WIDE = {"depth": 1, "budget": 3000}
_ARCHITECTURES = {
    "wide": _WIDE,
    "deep": {"depth": 3, "budget": 3000},
    # It starts from the weights of `wide`, and sees the same batches.
    "twin": _WIDE | {"training": {"weight_decay": 1e-3}},
}
_UNTUNED = {"epochs": 500, "patience": 16, "learning_rate": 1e-2}


def _table(name: str) -> pd.DataFrame:
    settings = tables()[name]
    sheet = read_sheet(Path(settings.path), settings)
    return pd.DataFrame({c: sheet.cells(n).to_pylist() for n, c in enumerate(sheet.names)})


def _districts() -> pd.DataFrame:
    """Blocks of California, in squares of a tenth of a degree. Their sizes have a long tail."""
    table = published_table("california_housing")
    squares = table.groupby([table["Latitude"].round(1), table["Longitude"].round(1)])
    return table.assign(**{GROUP: squares.ngroup()})


def _ratings() -> pd.DataFrame:
    """An eighth of each MovieLens user's ratings, with the user's age and the film's genres."""
    ratings, films, users = (
        published_table(f"MovieLens100k_{part}") for part in ("data", "items", "users")
    )
    films["year"] = pd.to_datetime(films["release_date"]).dt.year
    table = ratings.groupby("user_id").sample(frac=1 / 8, random_state=0)
    table = table.merge(users[["user_id", "age", "gender"]]).merge(films.select_dtypes("number"))
    table = table.drop(columns=["movie_id", "timestamp", "video_release_date"], errors="ignore")
    return table.rename(columns={"user_id": GROUP})


def _accidents() -> pd.DataFrame:
    """Without the columns of many categories, which would take most of the time."""
    table = _table("fars.dat")
    return table[["AGE", *table.columns[table.nunique() <= 10]]]


# Each with its target and its task.
POPULATIONS: dict[str, tuple[Callable[[], pd.DataFrame], str, str]] = {
    "adult": (lambda: published_table("adult"), "income", "classification"),
    "california": (lambda: published_table("california_housing"), "MedHouseVal", "regression"),
    "casp": (lambda: _table("CASP.csv"), "RMSD", "regression"),
    "chess": (lambda: _table("kr-vs-k.dat"), "Game", "classification"),
    "districts": (_districts, "MedHouseVal", "regression"),
    "ratings": (_ratings, "rating", "regression"),
    "accidents": (_accidents, "INJURY_SEVERITY", "classification"),
    "grid": (lambda: _table("Data_for_UCI_named.csv").drop(columns="stabf"), "stab", "regression"),
}


@dataclass(frozen=True)
class Case:
    population: str
    size: int  # in rows, or in groups if the population has them
    is_tuned: bool = False


@dataclass(frozen=True)
class Run:
    learner: str
    split: int
    seed: int  # counted from 0
    held_out: HeldOut | None  # None if it diverged
    data: Description


@dataclass(frozen=True)
class Sample:
    source: DataSource
    groups: Numbers | None
    runs: list[Run]


@cache
def _population(name: str) -> pd.DataFrame:
    return POPULATIONS[name][0]()


def _drawn(case: Case, number: int) -> pd.DataFrame:
    table, random = _population(case.population), np.random.default_rng([case.size, number])
    if GROUP not in table:
        return table.sample(case.size, random_state=random)
    return table[table[GROUP].isin(random.choice(table[GROUP].unique(), case.size, replace=False))]


def trained_sample(case: Case, number: int) -> Sample | None:
    """Each network on every split with one seed, and on the first with several.

    `again` is `wide` under other seeds, and `linear` is the baseline. None if the sample allows no
    rounds, since one group is most of it.
    """
    table, (_, target, task) = _drawn(case, number), POPULATIONS[case.population]
    dataset: dict[str, Any] = {"path": "sample.csv", "target": target, "task": task}
    dataset |= {"group": GROUP} if GROUP in table else {}
    first = 2 * SEEDS_ON_ONE_SPLIT * number
    study = {
        "name": "sample",
        "dataset": dataset | {"split_seed": number, "independent_rows": True},
        "architectures": _ARCHITECTURES,
        "splits": SPLITS,
        "seeds": list(range(first, first + 2 * SEEDS_ON_ONE_SPLIT)),
        "training": {} if case.is_tuned else _UNTUNED,
    }
    with scratch_folder():
        table.to_csv("sample.csv", index=False)
        (plan,) = make_plan(Study.model_validate(study)).datasets
        if not plan.data.folds:
            return None
        places, planned = [], []
        for run in plan.runs:
            is_again, seed = divmod(run.spec.seed - first, SEEDS_ON_ONE_SPLIT)
            if not (seed and run.spec.split) and (run.architecture == "wide" or not is_again):
                places.append(("again" if is_again else run.architecture, run.spec.split, seed))
                planned.append(run)
        for cell in plan.cells:
            places.append(("linear", cell.split, 0))
            planned += (run for run in plan.baselines_of(cell) if run.architecture == "linear")
        loaded, store = read_planned(plan.data), RunStore(STORE)
        train_here(plan.trials, plan.data_by_identity, loaded, store)
        planned = with_choices(planned, store)
        train_here(planned, plan.data_by_identity, loaded, store)
        runs = []
        for place, run in zip(places, planned, strict=True):
            record = store.record(run.id)
            runs.append(Run(*place, read_outputs(store, run.id, record), record.data))
    assert loaded.pool
    return Sample(replace(plan.data, settings=None), loaded.pool.groups, runs)


def train_here(
    runs: Sequence[PlannedRun], sources: dict[str, DataSource], loaded: LoadedData, store: RunStore
) -> None:
    made = cache(lambda identity: data_for(sources[identity], loaded))
    with redirect_stdout(io.StringIO()):
        if runs:
            train_into_store(runs, lambda spec: made(spec.data), store, Cpu())
