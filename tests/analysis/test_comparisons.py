import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from parambudget.analysis.comparisons import comparisons_table
from parambudget.analysis.statistics import holm, is_far_from_normal
from parambudget.study.model import Analysis

NOISE = np.array([-1, 0, 1])


def compare(metric="test_accuracy", analysis=None, **samples):
    """NaN stands for a diverged run, and None for one that never reached the threshold."""
    rows = [
        {
            "architecture": name,
            "family": "cnn" if name.endswith("_cnn") else "mlp",
            "widths": name.removesuffix("_again").removesuffix("_cnn").removesuffix("_normed"),
            "options": "",
            "status": "diverged" if value is not None and math.isnan(value) else "ok",
            "steps": 300 if name.endswith("_stopped") else 1000,
            "batch_size": 32 if name.endswith("_halved") else 64,
            "run": name.removesuffix("_again"),
            **dict.fromkeys(("test_accuracy", "gap", "steps_to_threshold"), value),
        }
        for name, values in samples.items()
        for value in values
    ]
    table = comparisons_table(pd.DataFrame(rows), {}, Analysis(**analysis or {}))
    return table[table["metric"] == metric]


@given(st.integers(0, 10_000), st.integers(2, 12), st.integers(2, 12))
def test_a_pair_has_scipys_welch_tests_and_mann_whitney_share(seed, n, m):
    generator = np.random.default_rng(seed)
    a, b = generator.normal(0.97, 0.001, n), generator.normal(0.971, 0.003, m)
    row, welch = compare(a=a, b=b).iloc[0], stats.ttest_ind(a, b, equal_var=False)
    above = stats.ttest_ind(a + 0.0015, b, equal_var=False, alternative="greater")
    below = stats.ttest_ind(a - 0.0015, b, equal_var=False, alternative="less")
    expected = {
        "difference": a.mean() - b.mean(),
        "low": welch.confidence_interval().low,
        "high": welch.confidence_interval().high,
        "p": welch.pvalue,
        "p_adjusted": welch.pvalue,
        "p_equivalence": max(above.pvalue, below.pvalue),
        "probability_a_beats_b": stats.mannwhitneyu(a, b).statistic / (n * m),
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_a_tie_counts_as_half_a_win_even_if_rounding_hides_it():
    row = compare("gap", a=[0.3 - 0.1, 0.1], b=[0.2, 0.3]).iloc[0]
    assert row["probability_a_beats_b"] == 3.5 / 4


def test_holm_is_that_worked_out_by_hand():
    adjusted = holm(np.array([0.04, 0.005, 0.03, 0.01, 0.6]))
    assert adjusted.tolist() == pytest.approx([0.09, 0.025, 0.09, 0.04, 0.6])


def test_the_verdict_is_on_a_and_allows_for_the_number_of_pairs():
    noise = NOISE / 1000
    a, b = 0.9 + noise, 0.9025 + noise
    assert compare(a=a, b=b)["verdict"].tolist() == ["worse"]
    verdicts = compare(a=a, b=b, c=0.905 + noise, d=0.8 + noise)["verdict"].tolist()
    assert verdicts == ["inconclusive", "worse", "better", "inconclusive", "better", "better"]


@pytest.mark.parametrize(
    ("metric", "verdict", "beats", "role"),
    [
        ("test_accuracy", "worse", 0, "exploratory"),
        ("gap", "better", 1, "primary"),
        ("steps_to_threshold", "better", 1, "exploratory"),
    ],
)
def test_less_is_better_for_the_gap_and_for_steps(metric, verdict, beats, role):
    row = compare(metric, {"primary": "gap"}, a=100 + NOISE, b=200 + NOISE).iloc[0]
    assert row[["difference", "verdict", "probability_a_beats_b", "role"]].tolist() == [
        -100,
        verdict,
        beats,
        role,
    ]


@pytest.mark.parametrize(
    ("shift", "margin", "verdict", "note"),
    [
        (1, 10, "equivalent", ""),
        (1, 2, "inconclusive", ""),
        (5, 10, "better", "real, but inside the margin"),
        (5, 6, "better", "real; its estimate is inside the margin"),
        (5, 4, "better", ""),
    ],
)
def test_the_margin_decides_what_is_equivalent_or_small(shift, margin, verdict, note):
    analysis = {"margins": {"test_accuracy": margin / 1000}}
    a, b = 0.9 + (NOISE + shift) / 1000, 0.9 + NOISE / 1000
    row = compare(analysis=analysis, a=a, b=b).iloc[0]
    assert (row["verdict"], row["note"], row["margin"]) == (verdict, note, margin / 1000)
    assert pd.isna(row["seeds_needed"]) == (verdict != "inconclusive")


@pytest.mark.parametrize(("sds", "architectures"), [((1, 1), 2), ((2, 4), 5), ((0, 1), 3)])
def test_the_seeds_needed_find_the_margin_four_times_in_five(sds, architectures):
    samples = {str(i): 0.9 + sds[i % 2] * NOISE / 1000 for i in range(architectures)}
    seeds = compare(**samples)["seeds_needed"].iloc[0]

    def power(n):
        a, b = np.random.default_rng(0).normal(size=(2, 20_000, n))
        p = stats.ttest_ind(sds[0] * a, sds[1] * b + 1.5, axis=1, equal_var=False).pvalue
        return (p < 0.05 / math.comb(architectures, 2)).mean()

    assert power(seeds - 1) < 0.81
    assert power(seeds) > 0.79


def test_equal_widths_in_two_families_are_two_networks():
    assert compare(a=[0.5, 0.51, 0.52], a_cnn=[0.9, 0.91, 0.92])["verdict"].tolist() == ["worse"]


def test_a_network_under_a_second_name_changes_no_p_value():
    a, b = [0.970, 0.971, 0.972], [0.973, 0.974, 0.975]
    table = compare(a=a, b=b, a_again=a)
    p = stats.ttest_ind(a, b, equal_var=False).pvalue
    assert table["p_adjusted"].tolist() == pytest.approx([p, math.nan, p], nan_ok=True)
    assert table["verdict"].tolist() == ["worse", "inconclusive", "better"]


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        ({"a": [0.9], "b": [0.5]}, "one seed"),
        ({"a": [0.9] * 3, "b": [0.1] * 3}, "no variation"),
        ({"a": [0.9] * 3, "b": [0.9] * 3}, "no variation"),
        ({"a": [0.9, 0.91, math.nan], "b": [0.5, 0.51, 0.52]}, "diverged"),
        ({"a": [math.nan] * 2, "b": [0.5, 0.51]}, "diverged"),
        ({"a": [0.9, 0.91], "a_again": [0.9, 0.91]}, "one network"),
    ],
)
def test_a_pair_that_cannot_be_tested_is_inconclusive_and_says_why(samples, reason):
    row = compare(**samples).iloc[0]
    assert row["verdict"] == "inconclusive"
    assert reason in row["note"]
    assert row[["low", "high", "p_adjusted", "seeds_needed"]].isna().all()


def test_a_run_that_never_got_there_enters_at_the_length_of_training():
    row = compare("steps_to_threshold", a=[100, 110, 120], b=[990, None, None]).iloc[0]
    welch = stats.ttest_ind([100, 110, 120], [990, 1000, 1000], equal_var=False)
    assert (row["verdict"], row["p"]) == ("better", pytest.approx(welch.pvalue))
    assert row["note"] == "never reached the threshold: 0 of 3 runs of a, 2 of 3 of b"


def test_runs_that_were_cut_off_are_not_called_equivalent():
    row = compare("steps_to_threshold", a=[999, None, None], b=[None] * 3).iloc[0]
    assert row["verdict"] == "inconclusive"
    assert compare("steps_to_threshold", a=[999, 1000, 1000], b=[1000] * 3)["verdict"].tolist() == [
        "equivalent"
    ]


@pytest.mark.parametrize("scale", [1, 1e-25, 1e25])
def test_normality_is_judged_on_any_scale_and_corrected_for_several_samples(scale):
    # The weights of eleven men in Shapiro and Wilk (1965), for which p is 0.0067.
    weights = scale * np.array([148.0, 154, 158, 160, 161, 162, 166, 170, 182, 195, 236])
    assert is_far_from_normal(weights, among=1)
    assert not is_far_from_normal(weights, among=2)


@pytest.mark.parametrize(
    ("name", "note"), [("a_stopped", "ended before the threshold"), ("a_halved", "different units")]
)
def test_stopping_sooner_or_smaller_batches_make_no_verdict_on_speed(name, note):
    row = compare("steps_to_threshold", **{name: [None, None, 290]}, b=[800, 801, 802]).iloc[0]
    assert (row["verdict"], note in row["note"]) == ("inconclusive", True)


def test_paired_runs_need_the_seeds_of_a_one_sample_test():
    a = 0.9 + NOISE / 50
    row = compare(a=a, a_normed=a + NOISE / 500).iloc[0]

    def power(seeds):
        critical = stats.t.ppf(0.975, seeds - 1)
        return stats.nct.sf(critical, seeds - 1, 0.0015 / 0.002 * math.sqrt(seeds))

    assert power(row["seeds_needed"] - 1) < 0.8 <= power(row["seeds_needed"])
