"""Outside the checkout: from a wheel and from git, in folders whose paths hold a space."""

import json
import re
import shlex
import shutil

import pytest
import yaml

import parambudget
from tests.manual import code_blocks
from tests.workflow.installed import Installed, build_wheel, commit_sources
from tests.workflow.project import Outcome


def test_an_install_runs_the_first_study_and_the_walk_and_serves_another_workflow(tmp_path):
    """All on one install, since each install compiles the engine anew."""
    commit = commit_sources(tmp_path / "sources")
    installed = Installed.create(tmp_path / "my env", f"git+{(tmp_path / 'sources').as_uri()}")
    wheel = Installed.create(tmp_path / "other env", build_wheel(tmp_path / "sources", tmp_path))
    shutil.rmtree(tmp_path / "sources")
    assert wheel.files() == installed.files() != set()
    asked = "python -c 'from parambudget.system import machine; print(machine.commit())'"
    assert wheel.run(asked, tmp_path).output == "None\n"

    checks = {"my study": the_first_study_reports, "host": the_module_serves, "my walk": walk}
    for name, check in checks.items():
        (tmp_path / name).mkdir()
        check(installed, tmp_path / name)
    provenance = tmp_path / "my walk/results/first/provenance.json"
    assert json.loads(provenance.read_text())["commit"] == commit


def the_first_study_reports(installed, folder):
    (commands,) = (code for _, code in code_blocks("install.md") if "parambudget init" in code)
    shortened = "init; sed -i 's/^splits: 10/splits: 2/; s/trials: 6/trials: 2/' config/config.yaml"
    outcome = installed.run(commands.replace("init", shortened), folder)
    assert f"Report: {folder / 'results/first/report.html'}" in outcome.output
    runs = parambudget.load(folder / "results/first").tables["runs"]
    assert len(runs) == 8
    assert runs["test_accuracy"].between(0.9, 1).all()

    again = installed.run("snakemake --report study.html; parambudget --help", folder).output
    assert "Job stats" not in again
    assert str(installed.environment) in again.partition("The manual:")[2]
    page = (folder / "study.html").read_text()
    for words in ("learning_curves.png", "Scores after each epoch", "summary.csv", "table1.tex"):
        assert words in page


def the_module_serves(installed, folder):
    (snakefile,) = (code for kind, code in code_blocks("install.md") if kind == "python")
    (folder / "Snakefile").write_text(snakefile)
    outcome = installed.run("snakemake --cores 2", folder)
    assert (outcome.runs, outcome.trained) == (2, set())  # the epochs go to the logs
    logs = "".join(path.read_text() for path in folder.glob("results/shapes/logs/train/*"))
    assert Outcome(0, logs).trained == {("wide", 0), ("deep", 0)}
    assert "2 of 2 runs trained (100%)" in outcome.output
    counts = {"wide": 785 * 24 + 25 * 10, "deep": 785 * 23 + 24 * 23 + 24 * 10}
    rows = ["architecture,parameters", *(f"{name},{count}" for name, count in counts.items())]
    assert (folder / "counts.csv").read_text().split() == rows

    (folder / "Snakefile").write_text(snakefile.replace('"wide": [24], ', ""))
    assert installed.run("snakemake --cores 2", folder).runs == 0
    assert (folder / "counts.csv").read_text().split() == [rows[0], rows[2]]

    (folder / "Snakefile").write_text(snakefile.replace("config: STUDY", 'prefix: "elsewhere"'))
    refused = installed.attempt("snakemake --cores 2", folder)
    assert (refused.status, "Remove the module's prefix" in refused.output) == (1, True)


def walk(installed, folder):
    outcomes = []
    for kind, code in code_blocks("walk.md"):
        if kind == "yaml":
            assert yaml.safe_load(code) == yaml.safe_load(
                (folder / "config/config.yaml").read_text()
            )
        else:
            commands = code if kind == "sh" else f"python -c {shlex.quote(code)}"
            # The plan is that of the whole study. Two of its splits are enough to run.
            commands = commands.replace(
                "parambudget run", "parambudget run --cores 1 --config splits=2"
            )
            outcomes.append(installed.run(commands, folder))

    _, plan, run, table, own_table = outcomes
    assert "Trials: 120 to train" in plan.output
    assert run.output.startswith(f"Training {2 * 2 * (6 + 2)} runs\n")
    assert len(run.output.splitlines()) < 40
    tables = parambudget.load(folder / "results/first").tables
    means = 100 * tables["summary"]["test_accuracy_mean"]
    assert means.min() > 90
    for text in (run.output, table.output):
        shown = map(float, re.findall(r"([\d.]+) ± ", text)[:2])
        assert list(shown) == pytest.approx(means.tolist(), abs=0.051)
    means = tables["runs"].groupby(["split", "architecture"])["test_accuracy"].mean()
    assert all(f"{value:.6f}" in own_table.output for value in means)
