"""`parambudget run houses.csv --target price`, up to the start of Snakemake."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from parambudget import cli
from parambudget.planning.planner import make_plan
from parambudget.report.cautions.design import on_networks
from parambudget.study.reading import read_study
from tests.data.own.tables import planks
from tests.in_process import without_child_processes


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives the study that would be run, and Snakemake's flags."""

    def run(*words):
        cli.main(["run", *words])
        return started.pop()

    started = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(
        cli, "_run", lambda files, _, flags: started.append((read_study(files, {}), flags))
    )
    planks(100).to_csv("houses.csv", index=False)
    with without_child_processes():
        yield run


@pytest.mark.parametrize(("rows", "inputs", "classes"), [(60, 1, 2), (300, 90, 3), (3000, 7, 40)])
def test_the_budget_suits_the_table(run, rows, inputs, classes):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, inputs))).add_prefix("x")
    table.assign(y=[f"c{n % classes}" for n in range(rows)]).to_csv("t.csv", index=False)
    study, flags = run("t.csv", "--target", "y", "--dry-run")
    arms = [arm for arm in make_plan(study).arms if not arm.split]
    assert ([len(arm.network.widths) for arm in arms], flags) == ([1, 2, 4], ["--dry-run"])
    assert on_networks(arms) == []


@pytest.mark.parametrize(
    ("file", "name"),
    [("my: houses (2).csv", "my_ houses _2"), ("runs.csv", "runs_study"), ("1e3.csv.gz", "1e3")],
)
@pytest.mark.parametrize("target", ["null", "price: [€] #1", "{head}"])
def test_names_stay_text(run, file, name, target):
    planks(100).rename(columns={"kind": target}).to_csv(file, index=False)
    study, _ = run(file, f"--target={target}")
    assert (study.name, study.dataset.path, study.dataset.target) == (name, file, target)


def test_the_same_command_runs_the_edited_study_and_another_overwrites_nothing(run):
    run("houses.csv", "--target", "kind")
    Path("houses.yaml").write_text(text := Path("houses.yaml").read_text() + "splits: 10\n")
    assert run("./houses.csv", "--target", "kind")[0].splits == 10
    with pytest.raises(SystemExit, match=r"houses\.yaml is already here"):
        run("houses.csv", "--target", "depth")
    assert Path("houses.yaml").read_text() == text

    Path("results/houses").mkdir(parents=True)
    Path("houses.yaml").rename("results/houses/config.yaml")
    with pytest.raises(SystemExit, match="would overwrite it"):
        run("houses.csv", "--target", "kind")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["houses.csv", "--target", "kin"], "no column `kin`"),
        (["gone.csv", "--target", "kind"], "there is no file"),
        (["houses.csv"], "Name the column to predict with --target"),
        (["--target", "kind"], "needs a table"),
    ],
)
def test_a_mistake_in_the_command_writes_nothing(run, words, message):
    with pytest.raises(SystemExit, match=message):
        run(*words)
    assert list(Path().glob("*.yaml")) == []


def test_a_table_that_needs_a_key_gets_the_file_to_put_it_in(run):
    table = planks(100)
    table.assign(copy=table["kind"]).to_csv("houses.csv", index=False)
    with pytest.raises(SystemExit, match=r"(?s)`ignore: .*parambudget run houses\.yaml"):
        run("houses.csv", "--target", "kind")
    assert read_study([Path("houses.yaml")], {}).dataset.target == "kind"
