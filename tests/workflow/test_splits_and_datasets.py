"""A tuned study over several splits of a classification and a regression."""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from matplotlib.figure import Figure
from scipy import stats
from sklearn.linear_model import Ridge

import parambudget
from parambudget.analysis.csv_files import read_table
from parambudget.cli import main
from parambudget.planning.planner import make_plan
from parambudget.study.model import Study
from parambudget.system.errors import InputError
from tests.data.own.tables import fruit, planks
from tests.in_process import page_of, trained_study, without_child_processes
from tests.workflow.project import Project
from tests.workflow.test_tuned_and_stopped import MODEL

FRUIT, PLANKS = ({"path": f"{name}.csv", "target": "kind"} for name in ("fruit", "planks"))
COMMON = {
    "name": "trial",
    "architectures": {"wide": {"depth": 1, "budget": 200}, "deep": {"depth": 2, "budget": 200}},
    "seeds": 2,
    "training": {"epochs": 8, "patience": 2},
    "tuning": {"learning_rate": [0.01, 0.1], "seeds": 1},
}
STUDY = COMMON | {"datasets": {"fruit": FRUIT, "=planks & <b>": PLANKS}, "splits": 3}


def write_tables(folder):
    fruit().to_csv(folder / "fruit.csv", index=False)
    planks(100).to_csv(folder / "planks.csv", index=False)


@pytest.fixture(scope="session")
def study(once):
    def run(project):
        write_tables(project.root)
        (project.root / "study.yaml").write_text(yaml.safe_dump(STUDY, sort_keys=False))
        output = project.run().output
        assert output.index("can name no winner over the datasets") < output.index("too few")

    return once("splits and datasets", run)


@pytest.fixture
def here(study, tmp_path, monkeypatch):
    """A folder with the study's tables and stored runs."""
    write_tables(tmp_path)
    shutil.copytree(study.root / "results/runs", tmp_path / "results/runs")
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


def test_each_dataset_has_its_widths_its_metric_and_one_copy(study):
    runs, pairs = study.table("runs"), study.table("comparisons").query("role == 'primary'")
    assert len(runs) == runs["run"].nunique() == 2 * 2 * 3 * 2
    assert runs["parameters"].between(190, 210).all()
    assert runs.query("architecture == 'wide'")["widths"].nunique() == 2
    assert pairs["metric"].tolist() == ["test_loss", "test_rmse"]
    assert study.table("tuning")["chosen"].sum() == 2 * 2 * 3
    assert len([*study.root.glob("results/_data/**/manifest.json")]) == 2
    page = (study.folder / "report.html").read_text()
    assert "=planks &amp; &lt;b&gt;" in page
    assert "planks & <b>" not in page


def test_a_splits_scores_baselines_and_verdict_follow_from_its_data(study):
    results, name = parambudget.load(study.folder), "=planks & <b>"
    runs, baselines, pairs = (
        results.tables[table].query("dataset == @name", local_dict={"name": name})
        for table in ("runs", "baselines", "comparisons")
    )
    for split in range(3):
        data = results.data(name, split)

        def rmse(outputs, data=data):
            return data.target.sd * np.sqrt(np.mean((outputs.ravel() - data.y_test) ** 2))

        for run in runs[runs["split"] == split].itertuples():
            outputs = results.model(run.run)(torch.from_numpy(data.x_test)).detach().numpy()
            assert run.test_rmse == pytest.approx(rmse(outputs), 1e-4)
        ridge = Ridge().fit(data.x_train, data.y_train).predict(data.x_test)
        linear = baselines.set_index(["split", "baseline"])["test_rmse"][split, "linear"]
        assert linear == pytest.approx(rmse(ridge), 1e-4)
    means = runs.pivot_table("test_rmse", "split", "architecture")
    differences, row = means["wide"] - means["deep"], pairs.set_index("metric").loc["test_rmse"]
    t = differences.mean() / np.sqrt((1 / 3 + 20 / 80) * differences.var())
    assert (row["p"], row["over"]) == (pytest.approx(2 * stats.t.sf(abs(t), 2)), "splits")


def test_compare_gives_the_studys_own_verdicts_from_the_corrected_test(
    study, tmp_path, monkeypatch
):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    flags = ["--metric", "test_rmse", "--metric", "test_loss", "--test-share", "0.2"]
    with patch.object(Figure, "savefig"):
        main(["compare", str(study.folder / "tables/runs.csv"), *flags, "--out", str(tmp_path)])
    primary = study.table("comparisons").query("role == 'primary'").reset_index(drop=True)
    for name, table in (("comparisons", primary), ("overall", study.table("overall"))):
        ours = read_table(tmp_path / f"{name}.csv")
        pd.testing.assert_frame_equal(ours.astype(str), table.astype(str))


def test_one_split_of_one_dataset_is_stored_already_and_a_further_one_is_all_that_trains(here):
    stored = here.stored()
    trained_study(**COMMON, dataset=PLANKS, splits=1)
    assert here.stored() == stored
    assert "split" not in here.table("runs")
    assert re.search("hold for this one training part.*splits: 20", page_of(here.root, "trial"))

    trained_study(**COMMON, datasets={"renamed": PLANKS}, splits=4)
    runs, trials = here.table("runs"), here.table("tuning")
    added = pd.concat([runs, trials]).query("split == 3")
    assert here.stored() - stored == set(added["run"])
    assert len(added) == 2 * (2 + 2)


def test_a_fixed_test_part_stays_and_the_validation_part_is_redrawn(here):
    planks(300, seed=1).to_csv("test.csv", index=False)
    trained_study(**COMMON, dataset=PLANKS | {"test": "test.csv"}, splits=2)
    first, second = (parambudget.load(here.folder).data(split=split) for split in (0, 1))
    assert np.array_equal(first.x_test, second.x_test)
    assert first.is_validation.sum() == second.is_validation.sum() == 20
    assert (first.is_validation != second.is_validation).any()
    assert set(here.table("runs")["test_share"]) == {0.2}  # or more tests would widen the interval
    assert "validation part" in (page := page_of(here.root, "trial"))
    assert "test part is fixed" in page


def test_datasets_go_with_conditions_and_generated_data(here):
    parity = {"name": "sparse_parity", "train_examples": 60, "test_examples": 20}
    settings = {"datasets": {"fruit": FRUIT, "parity": parity}, "tuning": None, "splits": 2}
    trained_study(**COMMON | settings, vary={"activation": ["relu", "tanh"]})
    assert here.table("overall")["condition"].tolist() == ["activation=relu", "activation=tanh"]
    assert set(here.table("interactions")["dataset"]) == {"fruit", "parity"}
    assert "activation=tanh" in page_of(here.root, "trial")


def test_splits_go_with_an_own_model_a_diverged_network_and_two_readings_of_one_file(here):
    Path("gates.py").write_text(MODEL)
    architectures = {
        "own": {"family": "gates:build", "budget": 200, "arguments": {"gate": "tanh", "note": 0}},
        "boom": {"widths": [8, 8], "training": {"optimizer": "sgd", "learning_rate": 1e30}},
    }
    in_time = {"target": "length", "time": "depth", "test_share": 0.55}
    datasets = {"plain": PLANKS, "in time": PLANKS | in_time}
    settings = {"architectures": architectures, "datasets": datasets, "tuning": None, "seeds": 1}
    trained_study(**COMMON | settings, splits=3)
    assert here.table("runs")["status"].tolist() == ["ok", "diverged"] * 6
    assert here.table("comparisons")["note"].str.contains("diverged").all()
    cautions = here.table("cautions").query("kind in ['same_file', 'shrinking_splits']")
    assert cautions["dataset"].tolist() == ["in time"] * 2
    assert "the last has 20% of the examples" in page_of(here.root, "trial")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"dataset": "mnist", "splits": 2, "tuning": None, "training": {}}, "would repeat nothing"),
        ({"dataset": PLANKS | {"time": "depth"}, "splits": 40}, "Set it to at most"),
        ({"datasets": {"a": FRUIT, "b": FRUIT}}, "datasets.b: it is the same data as a"),
        (
            {"datasets": {"a": FRUIT | {"target": "kin"}, "b": PLANKS, "c": {"path": "no.csv"}}},
            r"datasets\.a\.target: .* no column `kin`.*\n  datasets\.c.*no\.csv",
        ),
    ],
)
def test_what_cannot_be_repeated_is_refused_before_anything_starts(tmp_path, changes, words):
    write_tables(tmp_path)
    with chdir(tmp_path), without_child_processes(), pytest.raises(InputError, match=words):
        make_plan(Study.model_validate(COMMON | changes))
    assert not Path(tmp_path, "results").exists()
