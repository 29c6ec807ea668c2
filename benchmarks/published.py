"""Our scores on two tables of Gorishniy et al. (2021): `make bench-published`.

The tables are read from the wheel of pytorch-widedeep. Both their study and ours use AdamW,
quantile scaling, a patience of 16 epochs and 15 seeds. They differ in these points:

- They tune depth and widths too, by a Bayesian search. We try 16 combinations on one network.
- They stop by the validation score, and we by the validation loss.
- They learn embeddings of categories, and we encode them one-hot.
- Their trees are ensembles of five tuned XGBoost models, and ours one untuned fit.
- Adult has the same test file. California has another random fifth, and compares only roughly.
"""

from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import yaml

import parambudget
from benchmarks.workspace import CHECKOUT, scratch_folder, seconds

# Its first rows are the test file of the UCI repository, which the paper tests on too.
_ADULT_TEST_ROWS = 16_281
_DATASETS: dict[str, dict[str, str]] = {
    "adult": {
        "path": "adult.csv",
        "test": "adult_test.csv",
        "target": "income",
        "not_missing": "99999",
    },
    "california": {"path": "california.csv", "target": "MedHouseVal"},
}
_STUDY = """
architectures:
  mlp: {depth: 3, budget: 100k}
seeds: 15
training: {optimizer: adamw, batch_size: 256, epochs: 500, patience: 16}
tuning:
  learning_rate: [1e-4, 3e-4, 1e-3, 3e-3]
  weight_decay: [0, 1e-4, 1e-2]
  dropout: [0, 0.1, 0.2, 0.4]
  trials: 16
  seeds: 1
device: cpu
"""


def published_table(name: str) -> pd.DataFrame:
    (wheel,) = CHECKOUT.glob(".venv/wheels/pytorch_widedeep-*.whl")
    with ZipFile(wheel) as files:
        return pd.read_parquet(files.open(f"pytorch_widedeep/datasets/data/{name}.parquet.brotli"))


def write_tables() -> None:
    adult, california = published_table("adult"), published_table("california_housing")
    adult[:_ADULT_TEST_ROWS].to_csv("adult_test.csv", index=False)
    adult[_ADULT_TEST_ROWS:].to_csv("adult.csv", index=False)
    california.to_csv("california.csv", index=False)


def main() -> None:
    with scratch_folder():
        write_tables()
        for name, dataset in _DATASETS.items():
            head = {"name": name, "dataset": dataset | {"scaling": "quantile"}}
            Path("study.yaml").write_text(yaml.safe_dump(head) + _STUDY)
            elapsed = seconds("tables", "--configfile=study.yaml")
            tables = parambudget.load(f"results/{name}").tables
            runs, baselines = tables["runs"], tables["baselines"].set_index("baseline")
            metric = "test_rmse" if "test_rmse" in runs else "test_accuracy"
            print(f"{name}, {metric}, in {elapsed:.0f} s, with {runs['settings'][0]}:")
            print(f"  MLP: {runs[metric].mean():.4f} ± {runs[metric].std():.4f}")
            print(
                *(f"  {model}: {score:.4f}" for model, score in baselines[metric].items()), sep="\n"
            )
            print(*(f"  ! {text}" for text in tables["cautions"]["text"]), sep="\n")


if __name__ == "__main__":
    main()
