import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from parambudget.analysis.csv_files import write_table
from parambudget.analysis.statistics import is_far_from_normal
from parambudget.composition import read_inputs
from parambudget.store.runs import Environment
from tests.samples import ONE_CPU, dataset_of, opening

DIVERGED = math.nan


@pytest.mark.parametrize(
    ("accuracies", "sentence"),
    [
        ({"a": [0.9, 0.92], "b": [0.93, 0.91]}, "runs from 91.00% (a) to 92.00% (b)"),
        ({"a": [1.0], "b": [0.9], "c": [1.0]}, "runs from 90.00% (b) to 100.00% (a and c)"),
        ({"a": [0.90001], "b": [0.90002]}, "is 90.00% (a and b)"),
        ({"a": [0.9, 0.92], "b": [0.93, 0.91]}, "at most 7.1 points (89% of the error) worse"),
        ({"a": [0.9, 0.901], "b": [0.95, 0.951]}, "b beats a"),
        ({"a": [0.95, 0.951], "b": [0.9, 0.901]}, "a beats b"),
        ({"a": [0.9], "b": [0.95]}, "No pair could be tested: one seed gives no measure of noise"),
        ({"a": [0.9, 0.91]}, "compares nothing"),
        ({"a": [0.9, DIVERGED], "b": [0.5, 0.6]}, "1 of 4 runs diverged (1 of a)"),
        ({"a": [0.9, DIVERGED]}, "of the runs that did not diverge is 90.00%"),
        ({"a": [DIVERGED]}, "No run finished"),
    ],
)
def test_the_findings_follow_the_results(study, accuracies, sentence):
    text = " ".join(opening(read_inputs(study(accuracies))))
    assert sentence in text
    assert ("beats" in text) == ("beats" in sentence)
    assert "mix" not in text


def test_the_findings_say_when_runs_mix_devices_or_libraries(study):
    later = Environment("cuda (H100)", "2.15.0", None, "reference (torch 2.15.0)")
    text = " ".join(opening(read_inputs(study({"a": [0.9]}, environments=(*ONE_CPU, later)))))
    assert "mix devices: cpu (test) and cuda (H100); and engines: " in text
    assert "engines: reference (torch 2.14.1) and reference (torch 2.15.0)." in text


def test_two_engines_on_one_machine_are_no_reason_for_doubt(study):
    fast = replace(ONE_CPU[0], engine="fast (numpy 2)")
    assert "mix" not in " ".join(
        opening(read_inputs(study({"a": [0.9]}, environments=(*ONE_CPU, fast))))
    )


def test_the_findings_say_when_a_verdict_hangs_on_a_reading(study):
    claims = pd.DataFrame(
        {
            "claim": ["gap_range", "seed_sd", "lowest_variance"],
            "text": "paper",
            "three_seed_studies": None,
            "verdict": "reproduced",
            "other_verdict": ["reproduced", "not reproduced", None],
            "other_reading": ["Any prose", "Any other prose", None],
        }
    )
    folder = study({"a": [0.9]}, claims="paper")
    write_table(claims, folder.table("claims"))
    assert opening(read_inputs(folder))[-1].endswith(
        "the pair that varies least). If the paper's SD divides by n, the small spread over seeds "
        "is not reproduced."
    )


def test_the_findings_say_when_two_names_are_one_network(study):
    twins = {"a": [4], "b": [5], "c": [4]}
    folder = study(dict.fromkeys(twins, (0.9,)), architectures=twins)
    assert "a and c are one network, and share their runs." in findings(folder)


def findings(folder):
    return " ".join(opening(read_inputs(folder)))


@pytest.mark.parametrize(
    ("b", "margin", "sentence"),
    [
        (0.9, "1%", "a and b are equivalent within 1 point of test accuracy;"),
        (0.905, "1%", "). That difference is real, but inside the margin of 1 point."),
        (0.905, "0.55%", "That difference is estimated to lie inside the margin of 0.55 points."),
        (
            0.901,
            "0.15%",
            "would need about 9 seeds to show in an inconclusive pair. Fix the number",
        ),
    ],
)
def test_the_findings_state_the_margin(study, b, margin, sentence):
    accuracies = {"a": [0.899, 0.9, 0.901], "b": [b - 0.001, b, b + 0.001]}
    assert sentence in findings(study(accuracies, analysis={"margins": {"test_accuracy": margin}}))


def test_the_findings_say_when_another_test_set_might_undo_a_win(study):
    text = findings(study({"a": [0.9] * 9 + [0.9001], "b": [0.9002] * 9 + [0.9003]}))
    assert "b beats a" in text
    assert "within the noise once that of the test set counts too" in text


def test_only_the_primary_metric_makes_the_findings(study):
    def running(run):
        return [0.95, 0.95] if run.architecture == "a" else [0.5, 0.95 - 0.1 * run.spec.seed]

    accuracies = {"a": [0.9, 0.901, 0.902], "b": [0.95, 0.951, 0.952]}
    assert "steps" not in findings(study(accuracies, running))
    text = findings(study(accuracies, running, analysis={"primary": "steps_to_threshold"}))
    assert "90% training accuracy runs from 938 steps (a) to at least 1,876 steps (b)" in text
    assert "2 of 6 runs never reached the threshold" in text
    assert not any(words in text for words in ("beats", "test accuracy"))


@pytest.mark.parametrize(
    ("gain", "sentence"),
    [
        (0, "The runs do not show that the effect of architecture on test accuracy changes"),
        (
            0.05,
            "Most clearly, a minus b moves by −5.00 points from init=pytorch to init=he_uniform",
        ),
    ],
)
def test_the_findings_go_by_condition_and_give_the_interaction(study, gain, sentence):
    def b(spec):
        return (
            [0.9, 0.901, 0.902] if spec.init == "pytorch" else gain + np.array([0.901, 0.9, 0.902])
        )

    text = findings(
        study({"a": [0.9, 0.901, 0.902], "b": b}, vary={"init": ["pytorch", "he_uniform"]})
    )
    for said in text.split("With init=")[1:]:  # in the findings, and again in the answer
        assert ("beats" in said) == (gain > 0 and said.startswith("he_uniform"))
    assert text.count("With init=") == 4
    assert sentence in text


@pytest.mark.parametrize(
    ("accuracies", "sentence"),
    [
        (
            {"a": [0.9, 0.9001] * 3, "b": [0.9005, 0.9006] * 3},
            "Beyond the noise of seeds, b beats a (4 conditions). These differences are real, but "
            "inside the margin",
        ),
        ({"a": [0.9], "b": [0.95]}, "No pair could be tested: one seed"),
    ],
)
def test_many_conditions_are_counted_and_keep_their_caveats(study, accuracies, sentence):
    folder = study(accuracies, vary={"batch_size": [1, 2, 3, 4]})
    assert findings(folder).startswith(f"Over all 4 conditions, in test accuracy: {sentence}")


def test_the_findings_keep_to_the_pairs_that_were_tested(study):
    text = findings(study({"a": [0.99] * 2, "b": [0.5] * 2, "c": [0.6, 0.9]}))
    assert "noise of seeds in the 2 pairs with a test." in text
    assert "1 pair could not be tested: no variation over seeds." in text
    twins = {"a": [4], "b": [4], "c": [5]}
    text = findings(study(dict.fromkeys(twins, (0.9,)), architectures=twins))
    assert "tested: one network under two names; one seed gives no measure of noise." in text


def test_the_advice_never_asks_for_fewer_seeds_than_there_are(study):
    noise = np.resize([-0.0014, 0.0014], 30)
    others = dict.fromkeys("cde", 0.9005 + noise)
    folder = study({"a": 0.9 + noise, "b": 0.901 + noise} | others)
    assert dataset_of(folder).comparisons["seeds_needed"][0] < 30
    assert "should show with as many seeds as these" in findings(folder)


def test_no_time_to_the_threshold_is_given_if_no_run_got_there(study):
    analysis = {"primary": "steps_to_threshold", "threshold": 0.995}
    text = findings(study({"a": [0.9, 0.91], "b": [0.9, 0.91]}, analysis=analysis))
    assert text.startswith("No run reached 99.5% training accuracy.")
    assert "1,876" not in text


def test_cautions_that_differ_in_their_figures_alone_are_given_once(study):
    shapes = {"a": [4], "b": {"depth": 1}}
    folder = study(
        {"a": [0.9], "b": [0.8]}, architectures=shapes, vary={"budget": [8e3, 16e3, 32e3, 64e3]}
    )
    (caution,) = (s for s in opening(read_inputs(folder)) if "fewer parameters" in s)
    assert caution.startswith("With budget=8000 (the figures differ under other conditions): ")


def test_the_findings_caution_when_some_seeds_solve_a_task_and_others_fail(study):
    bell = 0.9 + 0.01 * scipy.stats.norm.ppf(np.arange(0.05, 1, 0.1))
    split = [0.5, 0.501, 0.499, 0.502, 0.498, 0.503, 0.999, 1.0, 0.998, 0.997]
    text = " ".join(opening(read_inputs(study({"bell": bell, "split": split}))))
    assert "the seeds of split are far from the normal spread" in text


def test_normal_seeds_rarely_draw_that_caution():
    studies = np.random.default_rng(0).normal(0.9, 0.001, (400, 5, 10))
    cautioned = [any(is_far_from_normal(seeds, 5) for seeds in each) for each in studies]
    assert sum(cautioned) <= scipy.stats.binom.ppf(0.999, 400, 0.01)
    assert not is_far_from_normal(np.full(10, 0.5), 1)
