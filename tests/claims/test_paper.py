"""The rules, on made-up studies whose truth is known."""

import re

import numpy as np
import pytest
from scipy import stats

from parambudget.analysis.tables import epochs_table, runs_table
from parambudget.claims.paper import rules, stated
from parambudget.claims.paper.judge import judge_paper
from tests.samples import made_up_record, mnist_plan, scored

# In percent, for the five architectures from wide to deep: a world in which the paper is right.
TRUE = {
    "test": [97.87, 97.8, 97.7, 97.65, 97.52],
    "sd": [0.01, 0.05, 0.05, 0.01, 0.05],
    "gap": [1.984, 1.9, 1.85, 1.665, 1.8],
    "first": [92, 91.5, 90.5, 89, 88],
    "second": [96, 96, 96, 96, 95],
    "full_first": [92, 91.5, 90.5, 89, 88],
    "parameters": list(stated.PARAMETERS.values()),
}


def judge(seeds=12, diverged=False, study=None, **changes):
    world = TRUE | changes
    architectures = {f"my {name}": widths for name, widths in stated.WIDTHS.items()}
    plan = mnist_plan(**{"architectures": architectures, "seeds": seeds} | (study or {}))
    noise = stats.zscore(np.arange(seeds), ddof=1) if seeds > 1 else [0]
    records = {}
    for position, run in enumerate(plan.runs):
        mean = {key: values[position // seeds] for key, values in world.items()}
        shift = mean["sd"] * noise[run.spec.seed]
        later = [mean["second"]] + [mean["test"] + mean["gap"]] * (run.spec.epochs - 2)
        running, full = (
            [(a + shift / 2) / 100 for a in [mean[k], *later]] for k in ("first", "full_first")
        )
        if diverged and position == 0:
            running = full = []
        test = (mean["test"] + shift) / 100
        records[run.id] = scored(made_up_record(run.spec, test, running, full, mean["parameters"]))
    tables = runs_table(plan.runs, records, 0.9), epochs_table(plan.runs, records)
    return {claim.claim: claim for claim in judge_paper(plan.study, *tables)}


def verdicts(claims):
    return [claim.verdict for claim in claims.values()]


def test_a_world_in_which_the_paper_is_right_reproduces_it():
    claims = judge()
    assert verdicts(claims) == ["verified"] + ["reproduced"] * 9
    assert claims["accuracy_range"].measured == "from 97.52% to 97.87%"
    assert claims["gap_range"].measured == "from 1.665 to 1.984 points"
    assert claims["parameter_counts"].measured.endswith("86,780; 14.1% below")


@pytest.mark.parametrize(
    ("claim", "changes"),
    [
        ("accuracy_range", {"test": [97.87, 97.8, 97.7, 97.65, 97.0]}),
        ("accuracy_range", {"test": [97.3] * 5}),
        ("accuracy_spread", {"test": [97.7] * 5}),
        ("accuracy_spread", {"test": [98.2, 97.8, 97.7, 97.65, 97.52]}),
        ("early_convergence", {"first": [92] * 5}),
        ("early_convergence", {"first": [88] * 5}),
        ("early_convergence", {"second": [96, 96, 96, 96, 89]}),
        ("seed_sd", {"sd": [0.01, 0.05, 0.6, 0.01, 0.05]}),
        ("lowest_variance", {"sd": [0.01, 0.05, 0.01, 0.05, 0.05]}),
        ("gap_range", {"gap": [2.5, 1.9, 1.85, 1.665, 1.8]}),
        ("smallest_gap", {"gap": [1.984, 1.9, 1.85, 1.8, 1.665]}),
        ("no_gain_from_depth", {"test": [97.87, 97.8, 97.7, 97.65, 98.2]}),
        ("dynamics_over_accuracy", {"first": [91] * 5}),
    ],
)
def test_each_claim_can_come_out_not_reproduced(claim, changes):
    assert judge(**changes)[claim].verdict == "not reproduced"


def test_a_figure_is_judged_by_where_three_seed_studies_fall_and_not_by_the_truth():
    claim = judge(seeds=30, test=[97.7] * 5, sd=[0.24] * 5)["accuracy_spread"]
    assert (claim.measured, claim.verdict) == ("0.00 points", "reproduced")
    assert (
        "(0.35 is inside); equally good networks would show about 0.32" in claim.three_seed_studies
    )


def test_few_seeds_can_refute_a_figure_but_not_confirm_it():
    assert [judge(seeds=n)["gap_range"].verdict for n in (9, 10)] == ["inconclusive", "reproduced"]
    claim = judge(seeds=3, gap=[2.5, 1.9, 1.85, 1.665, 1.8])["gap_range"]
    assert claim.verdict == "not reproduced"
    assert re.search(r"\(1\.665 is inside\).*\(1\.984 is outside\)", claim.three_seed_studies)


@pytest.mark.parametrize(
    ("claim", "changes", "share"),
    [
        ("smallest_gap", {"gap": [1.8] * 5}, 1 / 5),
        ("lowest_variance", {}, 1 / 10),
        ("seed_sd", {}, stats.chi2.cdf(2 * 0.25**2 / 0.2**2, 2) ** 5),
        ("early_convergence", {"first": [92, 92, 92, 90, 90]}, 1 / 4),
        ("no_gain_from_depth", {"test": [97.7, 90, 90, 90, 97.85]}, 1 / 2),
        (
            "dynamics_over_accuracy",
            {"test": [93, 95, 95, 95, 97], "first": [90, 92, 92, 92, 94]},
            1 / 2,
        ),
    ],
)
def test_how_often_three_seeds_find_a_ranking_is_what_symmetry_says(claim, changes, share):
    found = judge(seeds=100, sd=[0.2] * 5, **changes)[claim].three_seed_studies
    assert int(re.match(r"about (\d+)% find it", found)[1]) == pytest.approx(100 * share, abs=2)


def test_two_seeds_predict_no_accuracy_above_100_percent():
    predicted = judge(seeds=2, sd=[0.1, 0.1, 0.1, 0.1, 1])["accuracy_range"].three_seed_studies
    assert max(map(float, re.findall(r"\d+\.\d+", predicted))) == 100


def test_a_ranking_says_whether_all_our_seeds_find_it():
    assert (
        judge()["smallest_gap"].three_seed_studies == "over 99% find it; our 12 seeds find it too"
    )
    claim = judge(gap=[1.984, 1.9, 1.85, 1.8, 1.665])["smallest_gap"]
    assert claim.three_seed_studies == "under 1% find it; our 12 seeds do not"


def test_a_verdict_says_which_of_the_studys_networks_the_papers_names_mean():
    def measured(names):
        architectures = dict(zip(names, stated.WIDTHS.values(), strict=True))
        return judge(seeds=2, study={"architectures": architectures})["smallest_gap"].measured

    assert "names" not in measured(stated.WIDTHS)
    swapped = measured(["ultra_wide", "wide", "normal", "L4", "deep"])
    assert swapped.endswith("(the paper's names; here deep is L4, ultra_deep is deep)")


def test_a_wrong_count_fails():
    assert (
        judge(parameters=[100_976, *TRUE["parameters"][1:]])["parameter_counts"].verdict == "failed"
    )


def test_the_papers_very_means_are_inconclusive_if_three_seeds_are_noisy():
    claims = judge(seeds=3, sd=[0.2, 0.24, 0.24, 0.2, 0.24])
    clear = {name for name, claim in claims.items() if claim.verdict != "inconclusive"}
    assert clear == {"parameter_counts", "early_convergence", "dynamics_over_accuracy"}


@pytest.mark.parametrize("case", [{"seeds": 1}, {"diverged": True}, {"sd": [0] * 5}])
def test_without_a_fair_measure_of_noise_all_is_inconclusive(case):
    claims = judge(**case)
    assert verdicts(claims) == ["verified"] + ["inconclusive"] * 9
    assert not any("nan" in claim.measured for claim in claims.values())


@pytest.mark.parametrize(
    ("study", "counts", "reason"),
    [
        ({"training": {"epochs": 5}}, "verified", "epochs is 5"),
        ({"training": {"learning_rate": 0.01}}, "verified", "learning_rate is 0.01"),
        ({"tuning": {"learning_rate": [0.001, 0.01]}}, "verified", "tuned"),
        ({"training": {"dropout": 0.1}}, "verified", "dropout is 0.1"),
        ({"architectures": {"ultra_wide": [127]}}, "not tested", "1 of the five"),
        ({"dataset": {"path": "mine"}}, "not tested", "dataset"),
    ],
)
def test_another_set_up_is_not_tested(study, counts, reason):
    claims = judge(seeds=2, study=study)
    assert verdicts(claims) == [counts] + ["not tested"] * 9
    assert reason in claims["seed_sd"].measured


def test_either_initialisation_is_the_papers_set_up():
    assert "not tested" not in verdicts(judge(study={"training": {"init": "he_uniform"}}))


def test_the_other_reading_of_training_accuracy_is_shown():
    claim = judge(full_first=[96] * 5)["early_convergence"]
    assert claim.verdict == "reproduced"
    assert claim.other_verdict == "not reproduced"
    assert "full pass: epoch 1: ultra_wide 96.00%" in claim.other_reading


def test_the_other_reading_of_the_sd_is_shown():
    claim = judge(sd=[0.18] * 5)["seed_sd"]
    assert claim.verdict == "inconclusive"
    assert claim.other_verdict == "reproduced"


def test_the_one_sided_test_is_scipys():
    a, b = np.array([1.0, 2.5, 2.0]), np.array([0.0, 0.4, 1.1, 0.2])
    expected = stats.ttest_ind(a - 0.5, b, equal_var=False, alternative="greater").pvalue
    assert rules.above([a, -b], 0.5).p_for == pytest.approx(expected)


@pytest.mark.parametrize(
    "on_the_edge",
    [
        lambda samples: rules.any_of(rules.above([s], 0) for s in samples),
        lambda samples: rules.all_of(rules.sd_below(s, 1) for s in samples),
        lambda samples: rules.varies_less(samples[0], samples[1]),
    ],
)
def test_a_claim_on_the_edge_of_truth_is_rarely_decided(on_the_edge):
    studies = np.random.default_rng(0).normal(size=(2000, 5, 3))
    found = [on_the_edge(samples).verdict for samples in studies]
    rates = [found.count(verdict) / len(found) for verdict in ("reproduced", "not reproduced")]
    assert 0.035 < max(rates) < 0.065  # 5%, within three standard errors
