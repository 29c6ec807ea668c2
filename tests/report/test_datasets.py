"""A study of several datasets is described by all of them, and not by its first."""

import re
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

from parambudget.composition import read_inputs
from parambudget.report.contents import Report
from parambudget.report.render import write_manuscript
from tests.in_process import trained_study


def write_table(path, columns, target, **further):
    inputs = np.random.default_rng(columns).normal(size=(200, columns)).round(3)
    table = pd.DataFrame(inputs).add_prefix("x").assign(**further)
    path.parent.mkdir()
    table.assign(y=target(inputs.sum(axis=1))).to_csv(path, index=False)
    return {"path": str(path.relative_to(path.parents[1])), "target": "y"}


def reported(folder, **settings):
    """The texts of a study's report, by piece, and its methods for a paper."""
    with chdir(folder):
        inputs = read_inputs(
            trained_study(seeds=1, training={"epochs": 3, "learning_rate": 0.03}, **settings).folder
        )
        report = Report(inputs)
        pieces = ("subtitle", "table_one", "further_findings", "method", "provenance", "datasets")
        texts = {name: repr(getattr(report, name)()) for name in pieces}
        write_manuscript(inputs, folder)
    return texts | {"paper": (folder / "methods.md").read_text()}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """The first is a regression with three groups, and so with fewer splits than the second."""
    folder = tmp_path_factory.mktemp("tables")
    sites = write_table(folder / "a/data.csv", 2, np.sin, site=np.resize(["p", "q", "r"], 200))
    signs = write_table(
        folder / "b/data.csv", 5, lambda sums: np.where(sums > 0, "up", "down"), constant=1
    )
    return reported(
        folder,
        datasets={"sites": sites | {"group": "site"}, "signs": signs},
        architectures={"wide": [8], "deep": [4, 4]},
        splits=4,
        analysis={"primary": ["test_accuracy", "test_rmse"]},
    )


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("subtitle", "3 to 4 splits"),
        ("table_one", "Test RMSE or accuracy (%) on 2 datasets: mean over 3 to 4 splits"),
        ("method", "sites (200 examples; regression) and signs (200 examples; 2 classes)"),
        ("method", "For sites: The rows form only 3 groups"),
        ("method", "For signs: The test part is about 20% of the examples, drawn at random"),
        ("method", "trained on squared error or cross-entropy"),
        ("method", "ridge regression, logistic regression and histogram-based boosted trees"),
        ("datasets", "standard deviation over 3 splits"),
        ("datasets", "standard deviation over 4 splits"),
        ("paper", "The datasets were sites (200 examples, target “y”) and signs (200 examples,"),
        ("paper", "The inputs left out the column “constant” of signs."),
        ("paper", "testing on one group at a time (by “site”)."),
        ("paper", "On sites, each network ran with 1 seed on each of 3 grouped splits, testing on"),
        ("paper", "On signs, each network ran with 1 seed on each of 4 random splits."),
    ],
)
def test_the_set_up_covers_each_dataset(tables, where, words):
    assert words in tables[where]


def test_the_methods_name_holms_correction_over_the_datasets(tables):
    assert "Across datasets, Wilcoxon's test with Holm's correction (Holm, 1979)" in tables["paper"]


def test_files_of_one_name_each_have_their_checksum(tables):
    assert tables["provenance"].count("SHA-256") == 2


def test_a_count_of_runs_stays_whole_beside_a_regression(tables):
    assert re.search(r"\(\d of 4 reached\)", tables["datasets"])


def test_the_shapes_of_the_examples_are_those_of_every_dataset(tmp_path):
    def parity(bits):
        sizes = {"train_examples": 40, "test_examples": 20}
        return {"name": "sparse_parity", "bits": bits} | sizes

    texts = reported(
        tmp_path,
        datasets={"short": parity(8), "long": parity(12)},
        architectures={"mlp": [4], "cnn": {"family": "cnn", "depth": 1, "budget": 300}},
        vary={"difficulty": [2, 3]},
    )
    shapes = texts["method"].partition("For all but MLPs, an example is")[2].partition(".")[0]
    assert ("8" in shapes, "12" in shapes) == (True, True)
    assert "on 2 datasets at difficulty 2 or 3." in texts["paper"]
