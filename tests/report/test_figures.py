"""Which figures a study gets."""

import pytest

from parambudget.composition import read_inputs
from parambudget.report.contents import OF_A_LONE_DATASET, OF_THE_STUDY
from parambudget.report.notebook import notebook_for

BUDGETS = {"budget": ["8k", "16k"]}
SHAPES = {"a": {"depth": 1}, "b": {"depth": 2}}
FAMILIES = {"a": {"depth": 1, "budget": "9k"}, "b": {"family": "cnn", "depth": 1, "budget": "9k"}}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "main_result"),
        ({"claims": "paper"}, "main_result early_curves overfitting_gap forest_plot"),
        ({"analysis": {"primary": "gap"}}, "main_result accuracy_by_seed overfitting_gap"),
        (
            {"analysis": {"primary": "steps_to_threshold"}},
            "main_result early_curves accuracy_by_seed",
        ),
        ({"vary": {"random_labels": [0, 1]}}, "across_conditions overfitting_gap forest_plot"),
        ({"vary": BUDGETS, "architectures": SHAPES}, "exchange_rate across_conditions forest_plot"),
        (
            {"vary": BUDGETS, "architectures": {"a": {"depth": 1}}},
            "across_conditions accuracy_against_budget",
        ),
        ({"architectures": FAMILIES}, "main_result accuracy_against_compute"),
        ({"tuning": {"learning_rate": [0.1, 1]}}, "main_result learning_rate_sweep"),
        ({"tuning": {"dropout": [0, 0.1]}}, "main_result tuning_progress"),
    ],
)
def test_a_study_gets_its_learning_curves_and_the_figures_for_its_question(
    study, settings, expected
):
    inputs = read_inputs(study({"a": [0.9, 0.91], "b": [0.8, 0.81]}, **settings))
    figures = {
        f"report.{p.name}()": p.name for p in OF_THE_STUDY + OF_A_LONE_DATASET if p.is_figure
    }
    shown = [figures[cell.source] for cell in notebook_for(inputs).cells if cell.source in figures]
    shown.remove("learning_curves")
    assert shown == expected.split()
