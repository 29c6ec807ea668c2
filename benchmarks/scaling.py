"""Which scaling of the inputs gives the lowest errors on real tables: `make bench-scaling`.

Each table is scored by its mean test error over two networks and ten splits.
"""

from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir

import numpy as np
import pandas as pd
from tabulate import tabulate

from benchmarks.real_calibration import trained_scores
from benchmarks.workspace import CHECKOUT
from parambudget.analysis.statistics import sum_of_means
from parambudget.study.own_data import OwnData
from parambudget.study.reading import read_study

_SCALINGS = ("standard", "quantile", "robust")


def mean_error(settings: OwnData) -> float:
    with chdir(CHECKOUT):
        runs = trained_scores(settings, lambda split: range(2))
    return float(runs["loss"].mean())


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
