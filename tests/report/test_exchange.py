import math
import re
from itertools import pairwise

import numpy as np
import pytest

import parambudget
from parambudget.composition import read_inputs
from parambudget.report.sections.exchange import exchange_rate
from parambudget.report.statements import stated_paragraphs
from parambudget.report.wording import factor_interval
from tests.in_process import page_of

NOISE = np.array([-0.001, 0, 0.001])
SHAPES = {"deep": {"depth": 2}, "<wide>": {"depth": 1}}


def scores(handicap, slope=0.05):
    """Accuracies that rise with the logarithm of the real count."""

    def of(spec):
        sizes = [784, *spec.widths, 10]
        count = sum((n + 1) * m for n, m in pairwise(sizes))
        return 0.8 + slope * math.log(count / handicap / 1e5) + NOISE

    return of


def test_a_planted_factor_reaches_the_table_the_answer_and_the_figure(study, tmp_path):
    accuracies = {"deep": scores(1), "<wide>": scores(3)}
    vary = {"budget": ["200k", "50k", "800k"]}
    folder = study(accuracies, architectures=SHAPES, seeds=3, vary=vary)
    table = parambudget.load(folder.path).tables["exchange"].set_index(["a", "budget"])
    assert table.loc["deep", "factor"][[50_000, 200_000]].tolist() == pytest.approx([3, 3], 0.01)
    assert table.loc["<wide>", "factor"][[200_000, 800_000]].tolist() == pytest.approx(
        [1 / 3] * 2, 0.01
    )
    assert table["factor"].count() == 4

    inputs = read_inputs(folder)
    (sentence,) = stated_paragraphs("exchange.txt", inputs)
    assert re.match(
        r"To match deep with budget=\d+, <wide> needs 3.0 times the parameters", sentence
    )
    (parts,) = inputs.series_over("budget").values()
    arrow, words = exchange_rate(parts).axes[0].texts
    assert (arrow.xy[0] / arrow.xyann[0], words.get_text()) == (pytest.approx(3, 0.01), "3.0 ×")
    first_screen, _, rest = page_of(tmp_path, folder.path.name).partition("</header>")
    assert "is what &lt;wide&gt; needs to match deep" in first_screen
    assert "change between conditions?" in rest


def test_each_other_setting_has_its_own_curves(study):
    def wide(spec):
        return scores(2 if spec.activation == "relu" else 3)(spec)

    vary = {"budget": ["50k", "100k", "200k"], "activation": ["relu", "tanh"]}
    folder = study({"deep": scores(1), "<wide>": wide}, architectures=SHAPES, seeds=3, vary=vary)
    rows = parambudget.load(folder.path).tables["exchange"].query("a == 'deep' and budget == 50000")
    assert dict(zip(rows["activation"], rows["factor"].round(1), strict=True)) == {
        "relu": 2,
        "tanh": 3,
    }


@pytest.mark.parametrize(
    ("small", "large", "words"),
    [
        ([0.9, 0.9001, 0.9003], [0.9002, 0.9, 0.9001], "Size does not matter here: at all budgets"),
        ([0.9, 0.91, 0.93], [0.92, 0.9, 0.91], "The runs cannot tell how much size matters"),
        ([0.5, 0.7], [0.91, 0.89], "The runs cannot tell how much size matters"),
    ],
)
def test_size_is_said_not_to_matter_only_where_an_interval_shows_it(study, small, large, words):
    accuracies = dict.fromkeys(SHAPES, lambda spec: small if spec.widths[0] < 100 else large)
    folder = study(
        accuracies, architectures=SHAPES, seeds=len(small), vary={"budget": ["50k", "200k"]}
    )
    (sentence,) = stated_paragraphs("exchange.txt", read_inputs(folder))
    assert sentence.startswith(words)
    assert ("not matter" in folder.table("exchange").read_text()) == ("not matter" in words)


def test_a_study_of_one_budget_has_the_header_and_says_nothing(study):
    folder = study({"a": [0.9], "b": [0.8]})
    assert folder.table("exchange").read_text() == "a,b,budget,factor,low,high,note\n"
    assert stated_paragraphs("exchange.txt", read_inputs(folder)) == []


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [
        (15.98, math.nan, "more than 15"),
        (math.nan, 0.251, "less than 0.26"),
        (1.29, 4.01, "1.2 to 4.1"),
        (4.0000000001, 15.9999999999, "4.0 to 16"),
    ],
)
def test_an_interval_is_rounded_outwards(low, high, words):
    assert factor_interval(low, high) == words
