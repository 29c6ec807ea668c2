"""Embeddings of numbers, TabM and tuned trees on California Housing: `make bench-embeddings`.

The published figures are those of Gorishniy et al. (2021, 2022), who test on one other fifth of the
rows and tune each model over 100 trials. We run one round of five folds, with TabM's default
optimiser. The MLPs and the trees get six trials. TabM takes ten times as long, and gets none.
"""

import shutil
from pathlib import Path

import parambudget
from benchmarks.published import published_table
from benchmarks.workspace import CHECKOUT, scratch_folder, seconds

_STUDY = """
name: embeddings
dataset: {path: california.csv, target: MedHouseVal, scaling: quantile}
architectures:
  mlp:
    depth: 3
    budget: 60k
    tuning: {learning_rate: [5e-4, 2e-3], dropout: [0.1, 0.2, 0.3], seeds: 1}
  embedded:
    family: embeddings:mlp
    label: MLP with embedded numbers
    depth: 3
    budget: 60k
    tuning: {learning_rate: [5e-4, 2e-3], arguments: {dropout: [0.1, 0.2, 0.3]}, seeds: 1}
  tabm: {family: embeddings:TabM, depth: 2, budget: 60k, arguments: {members: 16}, label: TabM}
  trees: {family: boosted_trees, tuning: {trials: 6, seeds: 1}}
splits: 5
training: {optimizer: adamw, learning_rate: 2e-3, weight_decay: 3e-4, batch_size: 256}
analysis: {against: mlp}
device: cpu
"""


def main() -> None:
    with scratch_folder():
        published_table("california_housing").to_csv("california.csv", index=False)
        shutil.copy(CHECKOUT / "config/studies/embeddings.py", ".")
        Path("study.yaml").write_text(_STUDY)
        elapsed = seconds("tables", "--configfile=study.yaml")
        results = parambudget.load("results/embeddings")
        print(results, f"\n\nIn {elapsed:.0f} s.")


if __name__ == "__main__":
    main()
