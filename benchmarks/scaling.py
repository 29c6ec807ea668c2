"""Which scaling of the inputs gives the lowest errors on real tables: `make bench-scaling`.

Each table is scored by its mean test error over two networks and ten splits.
"""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from tabulate import tabulate

from benchmarks.samples import train_here
from benchmarks.workspace import CHECKOUT, scratch_folder
from parambudget.analysis.statistics import sum_of_means
from parambudget.data.reading import read_planned
from parambudget.planning.planner import make_plan
from parambudget.store.runs import RunStore
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.study.reading import read_study
from parambudget.system.layout import STORE

_SCALINGS = ("standard", "quantile", "robust")
_STUDY = {
    "name": "scaling",
    "architectures": {"wide": {"depth": 1, "budget": 3000}, "deep": {"depth": 3, "budget": 3000}},
    "splits": 10,
    "seeds": 2,
    "training": {"epochs": 60, "patience": 8, "learning_rate": 3e-3},
}


def mean_error(settings: OwnData) -> float:
    dataset = settings.model_copy(update={"path": str(CHECKOUT / settings.path)})
    with scratch_folder():
        (plan,) = make_plan(Study.model_validate(_STUDY | {"dataset": dataset})).datasets
        train_here(
            plan.runs, plan.data_by_identity, read_planned(plan.data), store := RunStore(STORE)
        )
        epochs = (store.record(run.id).kept for run in plan.runs)
        return float(np.mean([epoch.test.loss for epoch in epochs if epoch]))


def main() -> None:
    tables = read_study([CHECKOUT / "config/studies/tables.yaml"], {}).datasets
    errors = pd.DataFrame(index=list(tables))
    with ProcessPoolExecutor() as pool:
        for scaling in _SCALINGS:
            own = [t for t in tables.values() if isinstance(t, OwnData)]
            scaled = [table.model_copy(update={"scaling": scaling}) for table in own]
            errors[scaling] = list(pool.map(mean_error, scaled))
    print(tabulate(errors.to_records().tolist(), ["table", *_SCALINGS], "github", floatfmt=".4g"))
    for other in _SCALINGS[:-1]:
        logs = np.log((errors["robust"] / errors[other]).to_numpy())
        estimate = sum_of_means([logs])
        assert estimate
        ratio, low, high = np.exp([estimate.value, *estimate.interval()])
        print(
            f"robust ÷ {other}: {ratio:.3f} ({low:.3f} to {high:.3f}), "
            f"lower on {(logs < 0).sum()} of {len(logs)}"
        )


if __name__ == "__main__":
    main()
