"""The answer says what the verdicts say, and no more."""

import math

import numpy as np
import pytest
from scipy import stats

import parambudget
from parambudget.composition import read_inputs
from parambudget.report.closing import closing_text, write_answer
from parambudget.report.statements import stated

DIVERGED = math.nan
NOISE = np.array([-0.001, 0, 0.001])


def answer_to(study, accuracies, **settings):
    return stated("answer.txt", read_inputs(study(accuracies, **settings)))


@pytest.mark.parametrize("order", [1, -1])
def test_a_win_comes_with_its_size_and_welchs_interval(study, order):
    scores = {"good": [0.95, 0.96, 0.97], "bad": [0.9, 0.905, 0.91]}
    low, high = stats.ttest_ind(*scores.values(), equal_var=False).confidence_interval()
    assert answer_to(study, dict(list(scores.items())[::order])) == (
        "Yes: in test accuracy, good beats bad, by 5.50 points "
        f"(95% interval {100 * low:.2f} to {100 * high:.2f})."
    )


@pytest.mark.parametrize(
    ("accuracies", "opening"),
    [
        (
            {"a": 0.9 + NOISE, "b": 0.9 + NOISE},
            "Not by much: a and b are equivalent within 1 point",
        ),
        (dict.fromkeys("abc", 0.9 + NOISE), "Not by much: all 3 architectures"),
        (dict.fromkeys("ab", 0.9 + NOISE) | {"c": 0.9 + 50 * NOISE}, "No clear winner"),
        (dict.fromkeys("ab", 0.9 + NOISE) | {"c": [0.9, 0.9, DIVERGED]}, "No clear winner"),
        ({"a": [0.5], "b": [0.9]}, "No pair could be tested: one seed"),
        ({"a": [0.5, 0.6]}, "The study has one architecture"),
    ],
)
def test_it_says_no_only_if_every_pair_is_equivalent(study, accuracies, opening):
    text = answer_to(study, accuracies, analysis={"margins": {"test_accuracy": "1%"}})
    assert text.startswith(opening)


def test_a_win_under_one_of_many_conditions_is_no_plain_yes(study):
    def b(spec):
        return 0.9 + NOISE + 0.05 * (spec.batch_size == 2)

    inputs = read_inputs(study({"a": 0.9 + NOISE, "b": b}, vary={"batch_size": [1, 2, 3]}))
    assert stated("answer.txt", inputs).startswith(
        "Under 1 of the 3 conditions, yes: in test accuracy, b beats a (1 condition)"
    )
    assert stated("scope.txt", inputs) == (
        "This rests on 3 seeds, and holds for this one split of the data. The tests do not allow "
        "for the number of conditions."
    )


def test_the_question_claims_equal_counts_only_where_they_are(study):
    scores, shapes = {"a": [0.9], "b": [0.9]}, {"a": [4], "b": [8]}
    asked = stated("question.txt", read_inputs(study(scores, architectures=shapes)))
    assert asked.startswith(f"With {785 * 4 + 5 * 10:,} to {785 * 8 + 9 * 10:,} parameters")
    shapes = {"a": {"depth": 1, "budget": "100k"}, "b": {"depth": 3, "budget": "100k"}}
    asked = stated("question.txt", read_inputs(study(scores, architectures=shapes)))
    assert asked.startswith("With about 100,000 parameters")


@pytest.mark.parametrize(("count", "has_table"), [(3, True), (20, False)])
def test_the_closing_text_stays_short_however_large_the_study(study, count, has_table):
    accuracies = {f"network_{n}": 0.5 + 0.02 * n + NOISE for n in range(count)}
    accuracies["network_0"] = [0.5, 0.5, DIVERGED]
    text = closing_text(read_inputs(study(accuracies)))
    assert len(text.splitlines()) <= 29
    assert ("Parameters" in text, "Yes: " in text, "Cautions:" in text) == (has_table, True, True)


def test_results_show_the_answer_only_of_the_tables_that_they_hold(study):
    folder = study({"<a>": 0.9 + NOISE, "b": 0.95 + NOISE})
    write_answer(read_inputs(folder))
    first = parambudget.load(folder.path)
    study({"<a>": [0.9], "b": [0.95]})
    second = parambudget.load(folder.path)
    assert "b beats <a>" in repr(first)
    assert all(words in first._repr_html_() for words in ("b beats &lt;a&gt;", "<b>95.00 ± 0.10"))
    assert (second._repr_html_(), "run the study again" in repr(second)) == (None, True)


def test_two_names_for_one_network_keep_no_answer_open(study):
    twins, margins = {"a": [4], "same": [4], "b": [5]}, {"test_accuracy": "1%"}
    accuracies = dict.fromkeys(twins, 0.9 + NOISE)
    text = answer_to(study, accuracies, architectures=twins, analysis={"margins": margins})
    assert text.startswith("Not by much: all 3")


def test_a_limit_on_the_differences_speaks_only_of_the_tested_pairs(study):
    text = answer_to(study, dict.fromkeys("ab", 0.9 + NOISE) | {"c": [0.1, 0.1, DIVERGED]})
    assert "among the pairs with a test, in test accuracy, a is at most" in text


def test_long_names_cannot_make_the_closing_text_long(study):
    accuracies = {f"{'a long name ' * 6}{n}": 0.5 + 0.05 * n + NOISE for n in range(8)}
    text = closing_text(read_inputs(study(accuracies, vary={"batch_size": [1, 2]})))
    assert (len(text.splitlines()), "Cautions:" in text) == (29, True)


def test_an_interval_on_one_side_of_zero_gives_one_bound(study):
    a = np.array([0.90, 0.92, 0.91])
    text = answer_to(study, {"a": a, "b": a + 0.025, "c": [0.1, 0.1, DIVERGED]})
    assert "a is at most 4.8 points (74% of the error) worse than b, by the 95% interval." in text


def test_without_a_winner_it_says_what_the_interval_rules_out(study):
    a, b = [0.90, 0.92, 0.91], [0.93, 0.91, 0.92]
    low, high = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    # Rounded up, and as shares of b's error of 8%.
    assert [high, high / 0.08, low, low / 0.08] == pytest.approx(
        [0.0127, 0.158, -0.0327, -0.408], 0.01
    )
    assert answer_to(study, {"a": a, "b": b}) == (
        "No clear winner: in test accuracy, a is at most 1.3 points (16% of the error) better than "
        "b, and at most 3.3 points (41% of the error) worse, by the 95% interval."
    )
