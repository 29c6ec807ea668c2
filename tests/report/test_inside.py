"""The figures of runs that leave little to draw. tests/workflow/test_families.py has the rest."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from parambudget.analysis.csv_files import write_table
from parambudget.inside.representations import Representation, similarity_table
from parambudget.inside.sections import layers, norms, similarity
from parambudget.inside.sections.method import inside_paragraph
from parambudget.inside.sections.replays import inexact_replays, replay_sentence
from parambudget.report.style import draw_runs, figure_style, make_logarithmic, new_panels
from tests.samples import dataset_of


@pytest.fixture
def inputs(study):
    inputs = dataset_of(study({"a": [0.9, 0.8], "b": [float("nan")] * 2}))
    rows = inputs.runs[["architecture", "seed", "run"]].assign(layer=1)
    tables = {
        "gradients": rows.assign(
            epoch=0,
            gradient_norm=[0.02, 0.04, 9, 9],
            update_ratio=0.0,
            exact_replay=[True, False, True, True],
        ),
        "units": rows[:2]
        .assign(effective_rank=[2.0, 4.0], relu_units=pd.NA, dead_units=pd.NA)
        .astype({"relu_units": "Int64", "dead_units": "Int64"}),
        "similarity": similarity_table([]),
    }
    for name, table in tables.items():
        write_table(table, inputs.folder.table(name))
    return replace(inputs, study=inputs.study.model_copy(update={"inside": tuple(tables)}))


def drawn(draw, inputs):
    with figure_style():
        figure = draw(inputs)
        figure.draw_without_rendering()
    return figure.axes[0]


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (layers.update_sizes, "Nothing above zero"),
        (layers.dead_units, "No finished run has a layer with this measure"),
        (similarity.similarity_of_layers, "No finished run has two hidden layers to compare"),
        (similarity.similarity_of_networks, "There are no two finished runs to compare"),
    ],
)
def test_an_empty_figure_says_why(inputs, draw, words):
    assert [text.get_text().replace("\n", " ") for text in drawn(draw, inputs).texts] == [words]


def test_a_gradient_is_the_median_over_seeds_on_an_axis_of_plain_numbers(inputs):
    axes = drawn(layers.gradient_norms, inputs)
    assert [line.get_ydata().tolist() for line in axes.lines] == [[pytest.approx(0.03)]]
    assert {"0.02", "0.05"} <= {label.get_text() for label in axes.get_yticklabels()}


@pytest.mark.parametrize(
    ("values", "ticks"),
    [([50, 3e5], {"100", "100,000"}), ([50, 3e7], {"1e+02", "1e+05", "1e+07"})],
)
def test_a_logarithmic_axis_keeps_to_one_notation(values, ticks):
    def draw(values):
        figure, panels = new_panels("", "", ["a"], shared=False)
        draw_runs(panels["a"], [0, 1], values, 0)
        make_logarithmic(panels["a"])
        return figure

    assert ticks <= {label.get_text() for label in drawn(draw, values).get_yticklabels()}


def test_a_replay_that_ended_elsewhere_is_not_passed_off_as_the_run(inputs):
    assert replay_sentence(inputs).startswith("3 of 4 replays ended at the stored weights")
    (caution,) = inexact_replays(inputs)
    assert caution.text.startswith("1 of 4 replays ended at other weights")


def test_an_earlier_layer_never_stands_in_for_a_last_one_that_is_constant(inputs):
    vectors = {("a", 1): [1, 0], ("a", 2): [np.nan] * 2, ("b", 1): [0.6, 0.8]}
    table = similarity_table(
        [
            Representation(*place, place[0] + run, np.array(v))
            for place, v in vectors.items()
            for run in "01"
        ]
    )
    rows = similarity.last_layers_table(replace(inputs, table=lambda _: table)).rows
    assert rows == [["a", "b", "–", "–", "1.00 (1.00 to 1.00)"]]


def test_an_architecture_without_runs_leaves_the_panels_their_room():
    def places(*runs):
        with figure_style():
            figure, panels = new_panels("?", "", ["a", "b"], shared=False)
            for x in runs:
                draw_runs(panels["b"], x, x, 0)
            figure.draw_without_rendering()
        return [axes.get_position().bounds for axes in panels.values()]

    assert places([1, 2], []) == places([1, 2])


def test_without_a_plain_mlp_the_report_says_that_nothing_was_rescaled(inputs):
    columns = ["run", "factor", *norms.NORM_NAMES, "changed_predictions", "largest_output_change"]
    write_table(pd.DataFrame(columns=columns), inputs.folder.table("rescaling"))
    assert norms.rescaling_sentence(inputs).endswith("so none was rescaled.")


def test_the_method_describes_only_the_measures_that_were_taken(inputs):
    paragraph = inside_paragraph(inputs)
    assert "linear CKA" in paragraph
    assert "over the first 2 seeds." in paragraph
    assert "path norm" not in paragraph
