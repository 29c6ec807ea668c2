"""How near the default search comes to a much larger one: `make bench-default_search`.

On each table of config/studies/tables.yaml, two networks try every combination of the large search
on three splits. A search chooses by its trials, and is scored by a run with another seed.
"""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import yaml
from tabulate import tabulate

from benchmarks.samples import train_here
from benchmarks.workspace import CHECKOUT, scratch_folder
from parambudget.analysis.statistics import sum_of_means
from parambudget.data.reading import read_planned
from parambudget.planning.defaults import EPOCHS, PATIENCE, RATES
from parambudget.planning.planner import make_plan
from parambudget.planning.tuning import as_chosen
from parambudget.store.outputs import scores_of
from parambudget.store.runs import RunStore
from parambudget.study.model import Study
from parambudget.system.layout import STORE

_TABLES = yaml.safe_load((CHECKOUT / "config/studies/tables.yaml").read_text())["datasets"]
_STUDY = {
    "name": "search",
    "architectures": {"wide": {"depth": 1, "budget": 3000}, "deep": {"depth": 4, "budget": 3000}},
    "splits": 3,
    "seeds": 1,
    "training": {"epochs": EPOCHS, "patience": PATIENCE},
    "tuning": {
        "learning_rate": [3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1, 3e-1],
        "dropout": [0, 0.1, 0.3],
        "weight_decay": [0, 1e-3],
        "seeds": 1,
    },
}


def every_combination(table: str) -> pd.DataFrame:
    """Each combination's loss on the validation part, and the scores of its reported run."""
    dataset = _TABLES[table] | {"path": str(CHECKOUT / _TABLES[table]["path"])}
    del dataset["scaling"]
    with scratch_folder():
        (plan,) = make_plan(Study.model_validate(_STUDY | {"dataset": dataset})).datasets
        tried = [
            (each, as_chosen(run, each))
            for run in plan.runs
            if run.sweep
            for each in run.sweep.combinations
        ]
        store, runs = RunStore(STORE), [*plan.trials, *(run for _, run in tried)]
        train_here(runs, plan.data_by_identity, read_planned(plan.data), store)
        return pd.DataFrame(
            {"table": table, "architecture": run.architecture, "split": run.spec.split}
            | dict(each.settings)
            | {"validation": scores_of(store, each.trials[0].id).get("loss")}
            | scores_of(store, run.id)
            for each, run in tried
        )


def summary(tried: pd.DataFrame) -> str:
    """The error is the default primary metric: the RMSE, or else the log loss."""
    tried = tried.assign(error=tried["rmse"].fillna(tried["loss"]))
    plain = tried[(tried["dropout"] == 0) & (tried["weight_decay"] == 0)]

    def chosen(some: pd.DataFrame) -> pd.DataFrame:
        best = some.sort_values("validation", kind="stable")
        return best.drop_duplicates(["table", "architecture", "split"])

    def row(name: str, rates: tuple[float, ...]) -> list[object]:
        own = chosen(plain[plain["learning_rate"].isin(rates)])
        ours, large = (each.groupby("table")["error"].mean() for each in (own, chosen(tried)))
        logs = np.log((ours / large).to_numpy())
        estimate = sum_of_means([logs])
        assert estimate
        at_an_edge = pd.DataFrame(
            {end: own["learning_rate"] == end for end in (rates[0], rates[-1])}
        )
        shares = at_an_edge.groupby([own["table"], own["architecture"]]).mean()
        cautions = (shares > 0.5).any(axis=1).groupby("table").any().sum()
        return [name, *np.exp([estimate.value, *estimate.interval(), logs.max()]), cautions]

    rows = [row("the default", RATES), row("0.001 alone", (1e-3,)), row("0.01 alone", (1e-2,))]
    headers = ["search", "error ÷ the large search's", "low", "high", "worst", "tables at an edge"]
    return tabulate(rows, headers, "github", floatfmt=".3f")


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        print(summary(pd.concat(pool.map(every_combination, _TABLES), ignore_index=True)))
