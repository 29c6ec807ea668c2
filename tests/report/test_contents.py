import math
import re

import pandas as pd
import pytest

from parambudget.claims.paper.stated import WIDTHS
from parambudget.claims.sections.readings import readings_section
from parambudget.claims.sections.tutorial import remedy_sentences, risk_sentences
from parambudget.claims.tutorial.risk import examine_risk
from parambudget.composition import read_inputs
from parambudget.report.contents import Report
from parambudget.report.markup import Table, table
from parambudget.report.sections import comparisons, learning
from parambudget.report.sections.interactions import changes_table
from parambudget.report.sections.scores import results_table
from parambudget.report.wording import percent, rough_spread, significant
from parambudget.study.model import Tutorial
from tests.samples import dataset_of

DIVERGED = math.nan


def test_the_readings_name_the_activation_that_was_trained(study):
    folder = study({"a": [0.9]}, training={"epochs": 2, "activation": "tanh"}, claims="paper")
    readings = readings_section(read_inputs(folder))
    assert "tanh" in readings
    assert "relu" not in readings.lower()


def test_the_papers_verdicts_are_folded_away_only_if_none_is_tested(study):
    own = Report(read_inputs(study({"a": [0.9]}, claims="paper"))).paper_verdicts()._repr_html_()
    assert re.search("<details><summary>None of its claims is tested.*seed_sd", own)
    folder = study({name: [0.9] for name in WIDTHS}, claims="paper", architectures=WIDTHS)
    assert "None of its claims" not in Report(read_inputs(folder)).paper_verdicts()._repr_html_()


def test_the_risk_sentences_list_every_amplitude_and_round_no_chance_to_zero():
    settings = Tutorial(probability=0.9, sample_size=400, amplitudes=[*range(1, 9)], bounds=1000)
    chance, risks, beaten = risk_sentences(examine_risk(settings)[0])
    assert "with probability 1e-400." in chance
    assert risks.endswith("44.1 at A = 7 and 57.6 at A = 8.")
    assert beaten.endswith("A = 34 (bound 1,000).")


def test_the_full_table_is_in_percent_and_counts_diverged_runs(study):
    folder = study({"a": [0.9, 0.92, DIVERGED]})
    assert results_table(dataset_of(folder)).rows == [
        [
            "a",
            "4",
            "1,000",
            "2 (+1 diverged)",
            "91.00 ± 1.41",
            "99.00 ± 0.00",
            "8.00 ± 1.41",
            "1,876 ± 0",
            "2.0",
            "4.0",
        ]
    ]


def test_what_rounds_to_zero_has_a_sign_only_if_it_is_a_difference():
    assert (percent(-1e-9), significant(-1e-9, like=5)) == ("0.00", "0.000")
    assert (percent(-1e-9, "+"), percent(-0.01)) == ("−0.00", "−1.00")


@pytest.mark.parametrize(("conditions", "unfolded"), [(4, 4), (5, 1)])
def test_of_many_conditions_only_the_first_figure_is_unfolded(study, conditions, unfolded):
    folder = study({"a": [0.9]}, vary={"weight_decay": [i / 10 for i in range(conditions)]})
    page = Report(read_inputs(folder)).accuracy_by_seed()._repr_html_()
    assert page.partition("<details>")[0].count("<img") == unfolded
    assert page.count("<img") == len(list(folder.figures.glob("*.pdf"))) == conditions


def test_the_forest_plot_shows_the_tables_differences_and_both_intervals(study):
    inputs = dataset_of(study({"a": [0.9, 0.901], "b": [0.95, 0.951]}))
    row, axes = inputs.comparisons.iloc[0], comparisons.forest_plot(inputs).axes[0]
    ends = [x for bars in axes.collections for x, _ in bars.get_segments()[0]]
    assert ends == pytest.approx([100 * row[n] for n in ("low", "high", "joint_low", "joint_high")])
    (point,) = (line for line in axes.lines[1:] if len(line.get_xdata()))
    assert (point.get_xdata()[0], point.get_markerfacecolor()) == (pytest.approx(-5), "black")


def test_of_changes_with_equal_p_the_clearest_comes_first(study):
    def scores(gain):
        return lambda spec: [x + gain * (spec.init == "pytorch") for x in (0.5, 0.7, 0.9)]

    noisy = {"a": lambda spec: [0.5, 0.7, 0.9][:: 1 if spec.init == "pytorch" else -1]}
    accuracies = noisy | {"b": scores(0.01), "c": scores(0.02)}
    folder = study(accuracies, seeds=3, vary={"init": ["pytorch", "he_uniform"]})
    inputs = dataset_of(folder)
    rows = changes_table(inputs, inputs.task.test).rows
    assert [row[:2] for row in rows if row[-1] == "1.000"] == [["a", "c"], ["a", "b"]]


def test_the_methods_follow_the_study(study):
    analysis = {"primary": "gap", "margins": {"gap": "0.4%"}, "threshold": 0.8}
    folder = study(
        {"a": [0.9] * 5, "b": [0.8] * 5}, vary={"optimizer": ["adam", "sgd"]}, analysis=analysis
    )
    text = repr(Report(read_inputs(folder)).method())
    for words in (
        "optimiser: Adam or SGD",
        "Seeds: 0 to 4",
        "reaches 80%",
        "±0.4 points (overfitting gap)",
        "interaction",
    ):
        assert words in text
    assert "Welch" not in repr(Report(read_inputs(study({"a": [0.9], "b": [0.8]}))).method())


def test_the_figure_shows_each_seed_and_the_mean(study):
    figure = learning.accuracy_by_seed(dataset_of(study({"a": [0.9, 0.92]})))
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
    vary = {"learning_rate": [0.001, 0.002]} if len(next(iter(accuracies.values()))) > 1 else {}
    folder = study(accuracies, vary=vary)
    report = Report(read_inputs(folder))
    pieces = ["findings", "results_table", "comparisons", "early_curves"]
    pieces += ["forest_plot", "method", "question", "table_one", "further_findings"]
    pieces += (
        ["across_conditions", "interactions"]
        if vary
        else ["main_result", "learning_curves", "overfitting_gap"]
    )
    html = "".join(getattr(report, piece)()._repr_html_() for piece in pieces)
    assert "&lt;script&gt;x&lt;/script&gt;" in html
    assert "<script>" not in html
    assert not re.search(r"\bnan\b", re.sub(r'src=".*?"', "", html))
    assert len(list(folder.figures.glob("forest_plot*.pdf"))) == 1 + len(vary)


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ([10.5, 10.6, 10.7], "10.6 ± 0.1"),
        ([-3, -2, -1], "−2.00 ± 1.00"),
        ([1900, 2000, 2100], "2,000 ± 100"),
        ([1e9, 2e9, 3e9], "2e+09 ± 1e+09"),
        ([0, 0], "0 ± 0"),
        ([0.5], "0.5"),
    ],
)
def test_a_mean_and_its_sd_end_at_the_same_place(values, text):
    assert rough_spread(pd.Series(values)) == text


def test_a_column_that_says_nothing_is_left_out():
    full = Table(["a", "b", "c", "d"], [["x", "", "–", "1"], ["y", "", "–", "–"]], text_columns=2)
    assert full.without_empty_columns() == Table(["a", "d"], [["x", "1"], ["y", "–"]], 1)


def test_a_remark_goes_under_its_number_but_a_name_stays_whole():
    html = table(Table(["name", "steps"], [["a (b)", "≥ 9 (<1 reached)"]]))
    assert "<td>a (b)</td>" in html
    assert '≥ 9 <div class="note">(&lt;1 reached)</div>' in html


def test_a_high_chance_is_not_rounded_up_to_certainty():
    sentences = remedy_sentences(examine_risk(Tutorial())[0].remedy)
    assert "with probability above 0.9999, and did in 100,000 of 100,000" in sentences[1]
