"""What the report says about counts, budgets and learning rates."""

import math

import pytest

from parambudget.composition import read_inputs
from parambudget.report.contents import Report
from parambudget.report.sections.interactions import across_conditions
from parambudget.report.sections.learning import accuracy_by_seed
from parambudget.report.sections.parameters import accuracy_against_budget, parameters_overview
from parambudget.report.sections.scores import captioned_results, results_table
from parambudget.report.sections.tuning import choices_table, learning_rate_sweep, tuning_progress
from tests.samples import dataset_of, opening


def test_counts_are_shown_by_part_with_their_residual(study):
    architectures = {"a": {"depth": 1, "budget": 8000}, "b": [10, 20]}
    folder = study({"a": [0.9], "b": [0.9]}, architectures=architectures)
    assert parameters_overview(dataset_of(folder).parameters).rows == [
        [
            "a",
            "10",
            "7,960",
            "–",
            "−40 (0.50%)",
            f"{7850 / 7960:.1%}",
            "–",
            f"{110 / 7960:.1%}",
            "–",
            "15,880",
        ],
        [
            "b",
            "10,\u00a020",
            "8,280",
            "–",
            "–",
            *(f"{n / 8280:.1%}" for n in (7850, 220, 210)),
            "–",
            "16,480",
        ],
    ]


def test_unequal_compute_and_a_missed_budget_are_named(study):
    architectures = {"a": [1], "b": {"family": "cnn", "depth": 1, "budget": 900}}
    text = " ".join(
        opening(read_inputs(study({"a": [0.9], "b": [0.9]}, architectures=architectures)))
    )
    # Five channels: 14 × 14 places of 9 taps, and 4 × 4 places into 10 outputs.
    assert f"b takes {5 * (196 * 9 + 160) / 794:.1f} times the FLOPs of a." in text
    assert "leave b more than 1% off budget" in text


@pytest.mark.parametrize(("width", "warned"), [(101, False), (102, True)])
def test_counts_more_than_one_percent_apart_are_warned_of(study, width, warned):
    folder = study({"a": [0.9], "b": [0.9]}, architectures={"a": [100], "b": [width]})
    assert ("size varies here" in " ".join(opening(read_inputs(folder)))) == warned


def test_accuracy_is_drawn_at_each_networks_real_count(study):
    folder = study(
        {"a": lambda spec: [spec.widths[0] / 100] * 2},
        architectures={"a": {"depth": 1}},
        seeds=2,
        vary={"budget": ["16k", "8k"]},
    )
    (parts,) = dataset_of(folder).series_over("budget").values()
    line = accuracy_against_budget(parts).axes[0].lines[0]
    assert line.get_xydata().ravel() == pytest.approx([7960, 10, 15_910, 20])


def test_equal_counts_do_not_hide_each_others_intervals(study):
    architectures = {"a": {"depth": 3}, "b": {"depth": 3}}
    folder = study(
        {"a": [0.8, 0.9], "b": [0.8, 0.9]},
        architectures=architectures,
        vary={"budget": ["8k", "16k"]},
    )
    (parts,) = dataset_of(folder).series_over("budget").values()
    bars = accuracy_against_budget(parts).axes[0].collections
    places = {round(bar.get_transform().transform(bar.get_segments()[0])[0, 0]) for bar in bars}
    assert len(places) == len(bars) == 4


@pytest.mark.parametrize("subset", [None, 50])
def test_the_methods_say_what_the_tuned_runs_train_on(study, subset):
    training, tuning = {"epochs": 2, "subset": subset}, {"learning_rate": [0.1, 1]}
    folder = study({"a": [0.9, 0.8]}, training=training, tuning=tuning)
    text = repr(Report(read_inputs(folder)).method())
    assert ("then train on the whole training part" in text) == (subset is None)


def test_the_sweep_shows_each_choice_and_warns_of_an_edge(study):
    def by_rate(*accuracies):
        return lambda spec: [accuracies[(0.001, 0.01, 0.1).index(spec.learning_rate)]] * 2

    accuracies = {
        "inside": by_rate(0.8, 0.9, math.nan),
        "low": by_rate(0.9, 0.8, 0.7),
        "high": by_rate(0.7, 0.8, 0.95),
    }
    folder = study(accuracies, seeds=2, tuning={"learning_rate": [0.1, 0.001, 0.01]})
    inputs = dataset_of(folder)
    assert inputs.summary["learning_rate"].tolist() == [0.01, 0.001, 0.1]
    edge = "the learning rate is the {} that was tried"
    assert choices_table(inputs).rows == [
        ["inside", "learning_rate=0.01", "", "90.00", "3", "2 of 6"],
        ["low", "learning_rate=0.001", edge.format("lowest"), "90.00", "3", "0 of 6"],
        ["high", "learning_rate=0.1", edge.format("highest"), "95.00", "3", "0 of 6"],
    ]
    (caution,) = (text for text in opening(read_inputs(folder)) if "edge of the grid" in text)
    assert (
        "of low is the lowest that was tried. The learning rate of high is the highest" in caution
    )
    # The rates are drawn in one order for all, and a line follows the best so far.
    order = inputs.tuning.sort_values("trial")["learning_rate"].unique().tolist()
    scores = [{0.001: 70, 0.01: 80, 0.1: 95}[rate] for rate in order]
    best = tuning_progress(inputs).axes[0].lines[-3].get_ydata()
    assert best.tolist() == [max(scores[:n]) for n in (1, 2, 3)]
    _, means, chosen, _ = learning_rate_sweep(inputs).axes[2].lines
    assert (means.get_ydata().tolist(), chosen.get_xdata()[0]) == ([70, 80, 95], 2)


@pytest.mark.parametrize(("budget", "warned"), [(7000, True), (8100, False)])
def test_a_solved_layer_narrower_than_the_output_is_warned_of(study, budget, warned):
    architectures = {"solved": {"depth": 2, "budget": budget}, "chosen": [10, 2]}
    folder = study({"solved": [0.9], "chosen": [0.9]}, architectures=architectures)
    cautions = [text for text in opening(read_inputs(folder)) if "So narrow" in text]
    assert [("solved" in text, "chosen" in text) for text in cautions] == [(True, False)] * warned


@pytest.mark.parametrize(("vary", "training", "gap"), [({}, 92, 2), ({"dropout": [0, 0.5]}, 99, 9)])
def test_what_dropout_costs_the_running_accuracy_is_no_part_of_the_gap(study, vary, training, gap):
    folder = study({"a": [0.9, 0.9]}, lambda run: [0.8, 0.92], full=[0.9, 0.99], vary=vary)
    for part in dataset_of(folder).by_condition():
        table = results_table(part)
        cells = dict(zip(table.headers, table.rows[0], strict=True))
        assert part.runs["gap"].tolist() == pytest.approx([gap / 100] * 2)
        assert cells["Training accuracy (%)"].startswith(f"{training}.00")
        assert ("without dropout" in captioned_results(read_inputs(folder), part)) == bool(vary)


def test_networks_that_are_set_apart_keep_the_order_of_their_counts(study):
    architectures = {"large": [11, 12], "middle": [11, 11], "small": [11, 10], "any": {"depth": 1}}
    accuracies = dict.fromkeys(architectures, (0.8, 0.9))
    folder = study(accuracies, architectures=architectures, vary={"budget": ["2k", "90k"]})
    (parts,) = dataset_of(folder).series_over("budget").values()
    axes = accuracy_against_budget(parts).axes[0]
    large, middle, small = (
        line.get_transform().transform(line.get_xydata())[0, 0] for line in axes.lines[:3]
    )
    assert small + 3 < middle < large - 3


@pytest.mark.parametrize(
    ("accuracies", "ends"), [((0.9, 1.0), (31.47, 100)), ((0, 0.1), (0, 68.53))]
)
def test_no_interval_of_an_accuracy_is_drawn_beyond_what_can_be(study, accuracies, ends):
    folder = study(
        {"a": accuracies}, architectures={"a": {"depth": 1}}, vary={"budget": ["8k", "9k"]}
    )
    inputs = dataset_of(folder)
    parts = inputs.by_condition()
    figures = [
        accuracy_by_seed(parts[0]),
        across_conditions(inputs),
        accuracy_against_budget(parts),
    ]
    for figure, axis in zip(figures, (0, 0, 1), strict=True):
        (segment,) = figure.axes[0].collections[0].get_segments()
        assert segment[:, axis] == pytest.approx(ends, abs=0.01)
