"""How long `parambudget compare` takes on large files of scores: `make bench-compare`."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd

from benchmarks.workspace import scratch_folder

# Datasets, architectures, folds and seeds.
_SHAPES = [(1, 10, 100, 100), (100, 10, 10, 1), (100, 10, 10, 10), (1000, 10, 10, 1)]


def main() -> None:
    with scratch_folder():
        for shape in _SHAPES:
            runs = pd.DataFrame(
                np.indices(shape).reshape(4, -1).T, columns=["task", "model", "fold", "seed"]
            )
            runs["auc"] = np.random.default_rng(0).uniform(0.7, 0.9, len(runs))
            runs.to_csv("scores.csv", index=False)
            command = ["compare", "scores.csv", "--metric=auc", "--test-share=0.1"]
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "parambudget.cli", *command], check=True, capture_output=True
            )
            print(f"{len(runs):,} rows, {shape[0]:,} datasets: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main()
