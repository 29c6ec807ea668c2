import math
from dataclasses import replace

import nbformat
import pandas as pd
import pytest

from parambudget.analysis.aggregate import aggregate
from parambudget.claims.table import write_claims
from parambudget.claims.tutorial.risk_claims import examine_risk
from parambudget.report import training_figures
from parambudget.report.contents import Report
from parambudget.report.findings import headline
from parambudget.report.inputs import ReportInputs
from parambudget.report.study_tables import results_table
from parambudget.report.tutorial_text import risk_sentences
from parambudget.store.records import Environment
from parambudget.store.runs import RunStore
from parambudget.study.model import Tutorial
from tests.samples import CHECKOUT, ONE_CPU, made_up_record, mnist_plan

DIVERGED = math.nan


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The folder of a study with these test accuracies for each architecture."""
    monkeypatch.chdir(tmp_path)

    def study(accuracies, environments=ONE_CPU, **training):
        widths = {name: [4 + index] for index, name in enumerate(accuracies)}
        seeds = len(next(iter(accuracies.values())))
        plan = mnist_plan(architectures=widths, seeds=seeds, training={"epochs": 2} | training)
        store = RunStore(tmp_path / "results/runs")
        for run in plan.runs:
            test = accuracies[run.architecture][run.spec.seed]
            running = [] if math.isnan(test) else [0.85, 0.99]
            store.finish(run.id, made_up_record(run.spec, test, running, None, 1000, environments))
        plan.write(plan.folder.plan)
        aggregate(plan, store)
        write_claims(plan)
        return plan.folder

    return study


@pytest.mark.parametrize(
    ("accuracies", "sentence"),
    [
        ({"a": [0.9, 0.92], "b": [0.93, 0.91]}, "runs from 91.00% (a) to 92.00% (b)"),
        ({"a": [0.9, 0.92], "b": [0.93, 0.91]}, "allow differences of up to 7.08 points"),
        ({"a": [0.9, 0.901], "b": [0.95, 0.951]}, "b beats a"),
        ({"a": [0.95, 0.951], "b": [0.9, 0.901]}, "a beats b"),
        ({"a": [0.9], "b": [0.95]}, "no difference can be told from chance"),
        ({"a": [0.9, 0.91]}, "compares nothing"),
        ({"a": [0.9, DIVERGED], "b": [0.5, 0.6]}, "1 of 4 runs diverged (1 of a)"),
        ({"a": [0.9, DIVERGED]}, "of the runs that did not diverge is 90.00%"),
        ({"a": [DIVERGED]}, "No run finished"),
    ],
)
def test_the_findings_follow_the_results(study, accuracies, sentence):
    text = " ".join(headline(ReportInputs.read(study(accuracies))))
    assert sentence in text
    assert ("beats" in text) == ("beats" in sentence)
    assert "mix" not in text


def test_the_readings_name_the_activation_that_was_trained(study):
    folder = study({"a": [0.9]}, activation="tanh")
    readings = repr(Report(folder.path).readings())
    assert "tanh" in readings
    assert "relu" not in readings.lower()


def test_the_findings_say_when_runs_mix_devices_or_engines(study):
    folder = study({"a": [0.9]}, (*ONE_CPU, Environment("cuda (H100)", "2.15.0", None, "stacked")))
    text = " ".join(headline(ReportInputs.read(folder)))
    assert "mix devices: cpu (test) and cuda (H100); and engines: " in text
    assert "engines: reference (torch 2.14.1) and stacked." in text


def test_the_findings_say_when_a_verdict_hangs_on_a_reading(study):
    claims = pd.DataFrame(
        {
            "claim": ["firm", "shaky", "plain"],
            "text": "paper",
            "verdict": "reproduced",
            "other_verdict": ["reproduced", "not reproduced", None],
            "other_reading": ["Read one way: 1", "Read another way: epoch 1: 2", None],
        }
    )
    inputs = replace(ReportInputs.read(study({"a": [0.9]})), claims=claims)
    assert headline(inputs)[-1].endswith("ambiguous. Read another way, shaky is not reproduced.")


def test_the_findings_say_when_two_names_are_one_network(study):
    inputs = ReportInputs.read(study({"a": [0.9], "b": [0.8], "c": [0.9]}))
    inputs.summary.loc[2, "widths"] = inputs.summary.loc[0, "widths"]
    assert "a and c are one network, and share their runs." in headline(inputs)


def test_the_risk_sentences_list_every_amplitude_and_round_no_chance_to_zero():
    settings = Tutorial(probability=0.9, sample_size=400, amplitudes=[*range(1, 9)], bounds=1000)
    chance, risks, beaten = risk_sentences(examine_risk(settings)[0])
    assert "with probability 1e-400." in chance
    assert risks.endswith("44.1 at A = 7 and 57.6 at A = 8.")
    assert beaten.endswith("A = 34 (bound 1,000).")


def test_table_1_is_in_percent_and_counts_diverged_runs(study):
    folder = study({"a": [0.9, 0.92, DIVERGED]})
    assert results_table(ReportInputs.read(folder)).rows == [
        [
            "a",
            "4",
            "1,000",
            "2 (+1 diverged)",
            "91.00 ± 1.41",
            "99.00 ± 0.00",
            "8.00 ± 1.41",
            "2.0",
            "4.0",
        ]
    ]


def test_the_figure_shows_each_seed_and_the_mean(study):
    figure = training_figures.accuracy_by_seed(ReportInputs.read(study({"a": [0.9, 0.92]})))
    seeds, mean = figure.axes[0].lines
    assert (list(seeds.get_xdata()), list(mean.get_xdata())) == ([90, 92], [91])


@pytest.mark.parametrize(
    "accuracies",
    [
        {"<script>x</script>": [0.9, 0.91], "_$\\frac{$ 深": [DIVERGED, 0.8]},
        {"<script>x</script>": [DIVERGED], "W" * 80: [DIVERGED]},
    ],
)
def test_every_piece_copes_with_odd_names_and_diverged_runs(study, accuracies):
    report = Report(str(study(accuracies).path))
    pieces = ["findings", "results_table", "comparisons", "learning_curves", "overfitting_gap"]
    html = "".join(getattr(report, piece)()._repr_html_() for piece in pieces)
    assert "&lt;script&gt;x&lt;/script&gt;" in html
    assert "<script>" not in html
    assert ">nan<" not in html


def test_the_template_holds_no_outputs():
    cells = nbformat.read(CHECKOUT / "workflow/notebooks/report.ipynb", as_version=4).cells
    assert [cell for cell in cells if cell.get("outputs") or cell.get("execution_count")] == []
