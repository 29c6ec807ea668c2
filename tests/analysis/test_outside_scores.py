"""`parambudget compare`, and through it the tests over splits and over datasets."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from parambudget.analysis.csv_files import read_table
from parambudget.report.forests import ranks_on_datasets

A = [0.81, 0.84, 0.79, 0.86, 0.83, 0.80, 0.85, 0.82, 0.84, 0.78]
B = [0.80, 0.81, 0.79, 0.82, 0.82, 0.77, 0.84, 0.78, 0.83, 0.79]


def long(over, **scores):
    rows = [(name, n, value) for name, own in scores.items() for n, value in enumerate(own)]
    return pd.DataFrame(rows, columns=["architecture", over, "accuracy"])


def on_datasets(**errors):
    """Two seeds for each architecture and dataset, around these mean errors."""
    rows = [
        (f"d{dataset}", name, seed, error * (0.99 + 0.02 * seed))
        for name, own in errors.items()
        for dataset, error in enumerate(own)
        for seed in (0, 1)
    ]
    return pd.DataFrame(rows, columns=["dataset", "architecture", "seed", "rmse"])


def overall():
    return read_table(Path("out/overall.csv"))


# From baycomp 1.0.3: the variance of `CorrelatedTTest.compute_statistics`, the smaller tail of
# `two_on_single`, and its larger tail with a rope of 0.04. It is no test dependency, since it
# installs a package called `tests`.
@pytest.mark.parametrize(
    ("splits", "share", "variance", "tail", "beyond_the_margin"),
    [
        (10, "0.2", 1.015e-4, 0.0629005557682154, 0.024164707930297347),
        (10, "10%", 6.122222222222214e-05, 0.02893051365305299, 0.008250087066176581),
        (4, "1/4", 1.9444444444444435e-4, 0.12348325204181232, 0.12348325204181221),
    ],
)
def test_the_test_over_splits_is_baycomps(
    compare, splits, share, variance, tail, beyond_the_margin
):
    scores = long("split", a=A[:splits], b=B[:splits]).sample(frac=1, random_state=1)
    scores = scores.sort_values("architecture", kind="stable")  # pairs go by split, not by row
    (row,) = compare(scores, "--test-share", share, "--margin", 0.04).itertuples()
    assert (row.p, row.p_equivalence) == pytest.approx((2 * tail, beyond_the_margin))
    half = stats.t.ppf(0.975, splits - 1) * variance**0.5
    assert (row.low, row.high) == pytest.approx((row.difference - half, row.difference + half))
    assert row.verdict == ("equivalent" if beyond_the_margin < 0.05 else "inconclusive")


def test_the_seeds_of_a_split_count_as_their_mean(compare):
    once = long("split", a=A, b=B)
    seeds = (once.assign(seed=n, accuracy=once["accuracy"] + d) for n, d in enumerate([-0.1, 0.1]))
    one, two = (compare(s, "--test-share", 0.2).loc[0] for s in (once, pd.concat(seeds)))
    assert (two["p"], two["low"]) == pytest.approx((one["p"], one["low"]))


@pytest.mark.parametrize(
    ("splits", "gain", "noise", "of_seeds", "remedy"),
    [
        (4, 0.03, 0.012, 0, "more splits"),
        (4, 0.003, 0.03, 0.035, "more runs or more data"),
    ],
)
def test_an_inconclusive_verdict_names_what_would_settle_it(
    compare, splits, gain, noise, of_seeds, remedy
):
    means = 0.8 + gain + noise * np.resize([1, -1], splits)
    seeds = (long("split", a=means + side * of_seeds, b=[0.8] * splits) for side in (-1, 1))
    scores = pd.concat(each.assign(seed=seed) for seed, each in enumerate(seeds))
    row = compare(scores, "--test-share", 0.2).loc[0]
    assert (row["verdict"], row["settled_by"]) == ("inconclusive", remedy)


def test_a_margin_that_no_number_of_seeds_could_show_names_none(compare):
    row = compare(long("seed", a=A, b=B), "--margin", "1e-12").loc[0]
    assert (row["verdict"], pd.isna(row["seeds_needed"])) == ("inconclusive", True)


def test_seeds_alone_get_welchs_test_and_errors_are_better_when_lower(compare):
    scores = long("seed", a=A, b=np.array(B[:7]) - 0.05)
    row = compare(scores).loc[0]
    assert row["p"] == pytest.approx(stats.ttest_ind(A, np.array(B[:7]) - 0.05, equal_var=False)[1])
    loss = scores.rename(columns={"accuracy": "ValLoss"})
    verdicts = [
        compare(scores, "--lower-is-better"),
        compare(loss, metric="ValLoss"),
        compare(loss, "--higher-is-better", metric="ValLoss"),
    ]
    assert [row["verdict"], *(v["verdict"][0] for v in verdicts)] == [
        *("better", "worse", "worse", "better")
    ]


def test_over_datasets_the_ratio_and_the_test_are_scipys_whatever_the_units(compare):
    random = np.random.default_rng(0)
    units = 10.0 ** random.integers(-3, 6, 9)
    errors = {
        n: units * f * random.uniform(0.9, 1.1, 9) for n, f in [("a", 1), ("b", 1.3), ("c", 1)]
    }
    pairs = compare(on_datasets(**errors), metric="rmse").groupby(["a", "b"])["verdict"]
    table = overall()
    for row in table.itertuples():
        logs, own = np.log(errors[row.a] / errors[row.b]), pairs.get_group((row.a, row.b))
        assert row.p == pytest.approx(stats.wilcoxon(logs).pvalue)
        interval = np.exp(stats.ttest_1samp(logs, 0).confidence_interval())
        ratio = stats.gmean(errors[row.a] / errors[row.b])
        assert (row.error_ratio, row.low, row.high) == pytest.approx((ratio, *interval))
        counts = [(own == "better").sum(), (own == "worse").sum()]
        assert [row.wins, row.losses, row.undecided] == [*counts, 9 - sum(counts)]
    assert table["verdict"].tolist() == ["better", "inconclusive", "worse"]
    assert table["p_adjusted"][0] == pytest.approx(3 * 2 / 2**9)


@pytest.mark.parametrize(("datasets", "verdict"), [(5, "inconclusive"), (6, "better")])
def test_too_few_datasets_are_named_and_an_error_of_zero_breaks_nothing(
    compare, capsys, datasets, verdict
):
    compare(on_datasets(a=np.arange(datasets), b=np.arange(datasets) + 2), metric="rmse")
    row = overall().fillna("").loc[0]
    assert (row["verdict"], 0 < row["low"] < row["error_ratio"] < 1) == (verdict, True)
    assert ("too few datasets for a winner; it takes 6" in row["note"]) == (datasets == 5)
    assert "nan" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("metric", "a", "b", "ratio"),
    [
        ("reward", 200, 250, 250 / 200),
        ("psnr", 25, 30, 30 / 25),
        ("top1_acc", 80, 90, 20 / 10),
        ("f1", 0.7, 0.9, 0.3 / 0.1),
        ("r2", -0.5, -0.2, 1.5 / 1.2),
        ("neg_mean_squared_error", -6, -2, 6 / 2),
        ("val_rmsle", 6, 2, 6 / 2),
    ],
)
def test_one_score_for_each_dataset_is_enough_whatever_its_scale(compare, metric, a, b, ratio):
    compare(
        long("dataset", a=[a] * 6, b=[b] * 6).rename(columns={"accuracy": metric}), metric=metric
    )
    assert (overall()["verdict"][0], overall()["error_ratio"][0]) == ("worse", pytest.approx(ratio))


@pytest.mark.parametrize(("flag", "verdict"), [("higher", "better"), ("lower", "worse")])
def test_scores_of_either_sign_get_the_sign_test(compare, capsys, flag, verdict):
    b = np.array([-900, -80, -1, 0, 2, 7, 40, 300, 5000, 6000, 1])
    scores = long("dataset", a=[*(b[:-2] + 0.5), 10, 1], b=b).rename(columns={"accuracy": "gain"})
    compare(scores, f"--{flag}-is-better", metric="gain")
    row = overall().loc[0]
    assert (row["verdict"], row["p"]) == (verdict, pytest.approx(stats.binomtest(9, 10).pvalue))
    assert pd.isna(row["error_ratio"])
    assert "(by the sign test)" in capsys.readouterr().out
    assert "Mean rank" in Path("out/table1.md").read_text()


NAMED = long("seed", **{"NA": A, "=b & <c>": B}).to_csv(index=False)


@pytest.mark.parametrize(
    ("saved", "flags"),
    [
        (NAMED.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"), []),
        (NAMED.replace(",", "\t").encode("utf-16"), []),
        (f"Results of May,,\n\n{NAMED.replace('architecture,seed', 'Architecture, Seed')},,\n", []),
        (NAMED.replace("architecture,seed", "net,rep"), ["--architecture", "net", "--seed", "rep"]),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_verdicts(compare, saved, flags):
    clean = compare(NAMED)
    assert (clean["a"][0], clean["b"][0]) == ("NA", "=b & <c>")
    pd.testing.assert_frame_equal(compare(saved, *flags), clean)
    assert r"=b \& \textless{}c" in Path("out/table1.tex").read_text()


BY_SPLIT = NAMED.replace("seed", "split")


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (f"{NAMED}NA,1,0.5\n", [], "line 22 repeats line 3 (architecture NA, seed 1)"),
        (
            f"{BY_SPLIT}NA,10,0.5\n",
            ["--test-share", 0.2],
            "=b & <c> lacks split 10",
        ),
        (NAMED, ["--test-share", 0.2], "has no column `split`, so --test-share has no use"),
        (BY_SPLIT, [], "such as `--test-share 0.2`"),
        (f"{NAMED}NA,10,failed\n", [], "line 22, column `accuracy`: “failed” is no number"),
        (f"{NAMED}NA,10,\n", [], "there is no score on line 22"),
        (f"{NAMED},10,0.5\n", [], "line 22 has no architecture"),
        (NAMED.replace("architecture", "net"), [], "--architecture: scores.csv has no column"),
        (NAMED, ["--seed", "rep"], "--seed: scores.csv has no column `rep`"),
        (NAMED.replace("accuracy", "acc"), [], "--metric: scores.csv has no column `accuracy`"),
        (long("seed", a=A).to_csv(index=False), [], "has 1 architectures"),
        ("architecture,seed,accuracy\n", [], "fewer than two rows"),
    ],
)
def test_bad_scores_are_refused_by_line_and_in_the_commands_own_terms(compare, text, flags, words):
    with pytest.raises(SystemExit, match=re.escape(words)) as refusal:
        compare(text, *flags)
    assert not re.search("`dataset|`target", str(refusal.value))
    assert not Path("out").exists()


def test_the_command_draws_its_plot_without_torch(tmp_path):
    (tmp_path / "s.csv").write_text(NAMED)
    script = "import sys, parambudget.cli as c; c.main(); assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", script, "compare", "s.csv", "--metric", "accuracy"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "comparison/forest_plot.pdf").read_bytes().startswith(b"%PDF")


def test_the_mean_rank_in_a_figure_is_over_the_datasets_without_a_row_too():
    ranks = [{"a": 1, "b": 2}, *[{"a": 2, "b": 1}] * 3]
    datasets = {
        str(n): SimpleNamespace(ranks=own.copy, is_trivial=False) for n, own in enumerate(ranks)
    }
    (axes,) = ranks_on_datasets(datasets, 1, "").axes
    assert axes.lines[0].get_xdata().tolist() == [1, 1.75]
