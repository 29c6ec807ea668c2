"""Control characters in a user's files, and the report's kernel."""

import re
from pathlib import Path

import numpy as np
import pytest
from nbformat import v4

import parambudget
from parambudget.cli import main
from parambudget.composition import read_inputs
from parambudget.report.notebook import execute_notebook
from parambudget.report.render import write_manuscript
from parambudget.system.layout import StudyFolder
from tests.data.own.tables import planks
from tests.in_process import page_of, trained_study, without_child_processes
from tests.samples import UNTUNED_ONCE

ODD = "\x1b[2J\x07\x9b\u202e"
SPELLED = r"\x1b[2J\x07\x9b\u202e"
RAW = re.compile("[\x1b\x07\x9b\u202e]")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)


def test_no_control_character_of_a_table_reaches_a_terminal_a_page_or_a_paper(capsys):
    table = planks(120)
    table[f"same{ODD}"], table[f"site{ODD}"] = 1, np.resize(["a", "a", "b", f"c{ODD}"], 120)
    table[f"class{ODD}"] = np.where(table.pop("kind") > 6.5, "yes", f"no{ODD}")
    table.to_parquet(f"planks{ODD}.parquet")
    dataset = {"path": f"planks{ODD}.parquet", "target": f"class{ODD}"}
    plan = trained_study(
        dataset=dataset, architectures={"a": [4], "b": [5]}, seeds=2, **UNTUNED_ONCE
    )
    capsys.readouterr()
    with without_child_processes():
        main(["plan", str(plan.folder.config)])
    results = parambudget.load(plan.folder.path)
    with pytest.raises(parambudget.InputError) as refusal:
        trained_study(dataset=dataset | {"target": "other"}, architectures={"a": [4]})
    write_manuscript(read_inputs(plan.folder), Path("paper"))

    shown = [capsys.readouterr().out, repr(results), results._repr_html_(), str(refusal.value)]
    shown.append(page_of(Path.cwd(), "trained"))
    assert all(SPELLED in text for text in shown)
    assert not RAW.search("".join([*shown, *map(Path.read_text, Path("paper").iterdir())]))


def test_nor_does_one_of_outside_scores(capsys):
    rows = (f"{name},{n},{0.8 + n / 100}" for name in ("a", f"b{ODD}") for n in range(3))
    Path("scores.csv").write_text("\n".join(["model,seed,accuracy", *rows]))
    main(["compare", "scores.csv", "--metric", "accuracy"])
    shown = capsys.readouterr().out + Path("comparison/table1.md").read_text()
    assert (r"\x1b[2J" in shown, RAW.search(shown)) == (True, None)


def test_the_kernel_listens_on_no_port_for_which_another_report_could_race(tmp_path):
    cell = v4.new_code_cell("import psutil; len(psutil.Process().net_connections('inet'))")
    notebook = v4.new_notebook(cells=[cell], metadata={"language_info": {"name": "python"}})
    executed = execute_notebook(notebook, StudyFolder(tmp_path))
    # Its one port is for the output of child processes, and the system picks that as it is bound.
    assert int(executed.cells[-1].outputs[0]["data"]["text/plain"]) <= 1
