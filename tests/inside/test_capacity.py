"""Regions, norms and bounds of networks that were trained on real digits."""

import math
import re
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
import torch
from scipy import stats

import parambudget
from parambudget.composition import read_inputs
from parambudget.data.prepared import map_source
from parambudget.inside import pieces
from parambudget.inside.bounds import count_slack, held_out_bound
from parambudget.inside.norms import norms_of
from parambudget.inside.trained import TrainedRuns
from parambudget.learners.builders.mlp import build_network
from parambudget.learners.mlp import random_weights
from parambudget.records.datasets import Description
from parambudget.report.contents import Report
from parambudget.store.runs import RunStore
from parambudget.study.conditions import conditions
from parambudget.system import cache
from parambudget.system.layout import STORE
from tests.in_process import trained_study
from tests.samples import make_spec, write_mnist_part


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("digits")
    write_mnist_part(root / "digits", 400, 9)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        return root, trained_study(
            dataset={"path": "digits"},
            architectures={"<b>wide": [16], "deep": [14, 10]},
            seeds=2,
            training={"epochs": 12, "subset": 100, "batch_size": 10, "learning_rate": 0.003},
            vary={"random_labels": [0, 1]},
            inside=["regions", "norms", "bounds"],
        )


@pytest.fixture
def plan(trained, monkeypatch):
    monkeypatch.chdir(trained[0])
    return trained[1]


@pytest.fixture
def results(plan):
    return parambudget.load(plan.folder.path)


def data_of(plan, run):
    source = plan.data_of(plan.runs_by_id[run])
    return map_source(plan.prepared(source), source)


def test_regions_are_the_patterns_of_active_units_between_the_named_examples(plan, results):
    table, t = results.tables["regions"], torch.linspace(0, 1, 20_001).double()[:, None]
    assert len(table) == 8 * 4
    for row in table.itertuples():
        network, inputs = results.model(row.run).double(), data_of(plan, row.run).test.inputs
        ends = network[0](torch.from_numpy(inputs[[row.start, row.end]]).double())
        values, active = ends[0] + t * (ends[1] - ends[0]), []
        for module in list(network)[1:-1]:
            values = module(values)
            active.append(values > 0)
        assert row.regions == 1 + torch.cat(active, dim=1).diff(dim=0).any(dim=1).sum()
    assert set(table["most_regions"]) == {17, 15 * 11}
    before, after = (
        table.groupby("random_labels")[c].sum() for c in ("initial_regions", "regions")
    )
    assert before[0] == before[1] != after[0] != after[1]


def test_regions_are_counted_once_and_never_at_a_start_that_is_unknown(plan, capsys, monkeypatch):
    def table(plan):
        return pieces.regions_table(TrainedRuns(plan, conditions(plan.study)[0], RunStore(STORE)))

    monkeypatch.setattr(cache, "_YOUNG_SECONDS", 0)
    first = table(plan)
    capsys.readouterr()
    assert table(plan).equals(first)
    assert "counting" not in capsys.readouterr().out
    monkeypatch.setattr("parambudget.planning.plan.StudyPlan.has_current_code", False)
    assert table(plan)["initial_regions"].isna().all()
    assert table(plan)["regions"].equals(first["regions"])


@pytest.mark.parametrize("residual", [False, True])
def test_the_path_norm_is_the_sum_over_every_single_path(residual):
    spec, data = make_spec(widths=(3, 2, 4), residual=residual), Description(1, 1, 2, (0, 1), None)
    weights = random_weights(spec, data)
    matrices = [weights[f"{2 * n}.weight"].astype(float) for n in range(4)]
    sizes, total = (2, *spec.widths, 2), 0
    for first in range(5):
        for units in product(*map(range, sizes[first:])):
            squares = [float(weights[f"{2 * first - 2}.bias"][units[0]]) ** 2] if first else []
            for n, (a, b) in enumerate(pairwise(units), start=first):
                squares.append(matrices[n][b, a] ** 2 + (residual and n in (1, 2) and a == b))
            total += math.prod(squares)
    norms = norms_of(build_network(spec, data, weights), spec)
    assert norms.path_norm == pytest.approx(math.sqrt(total))
    stretches = np.array([np.linalg.eigvalsh(m.T @ m).max() ** 0.5 for m in matrices])
    assert norms.spectral_product == pytest.approx(
        np.add(stretches, [0, residual, residual, 0]).prod()
    )
    assert norms.l2_norm == pytest.approx(
        math.hypot(*(x for w in weights.values() for x in w.flat))
    )
    normalised = replace(spec, layer_norm=True)
    network = build_network(normalised, data, random_weights(normalised, data))
    assert math.isnan(norms_of(network, normalised).path_norm)


def test_nine_in_ten_training_examples_reach_the_margin_on_the_labels_they_had(plan, results):
    for row in results.tables["norms"].itertuples():
        train = data_of(plan, row.run).train
        outputs = results.model(row.run)(torch.from_numpy(train.inputs)).tolist()
        leads = [o[y] - max(o[:y] + o[y + 1 :]) for o, y in zip(outputs, train.labels, strict=True)]
        assert sum(lead >= row.margin for lead in leads) == 90
        assert math.isnan(row.path_norm_per_margin) == (row.margin <= 0)


def test_rescaling_keeps_every_output_and_the_path_norm_and_moves_the_other_norms(results):
    table, stored = results.tables["rescaling"], results.tables["norms"].set_index("run")
    assert len(table) == 8 * 7
    assert not table[["changed_predictions", "largest_output_change"]].any(axis=None)
    for run, own in table.set_index("factor").groupby("run"):
        assert own["path_norm"].tolist() == pytest.approx([stored["path_norm"][run]] * 7, rel=1e-12)
        for norm in ("l2_norm", "spectral_product"):
            assert own[norm][1] == stored[norm][run]
            assert own[norm][4096] / own[norm][256] == pytest.approx(16, rel=0.01)
            assert own[norm][1 / 4096] > 100 * own[norm][1]


def test_the_bounds_stand_beside_the_runs_errors(results):
    bounds, runs = results.tables["bounds"], results.tables["runs"]
    assert bounds["bits"].equals(32 * runs["parameters"])
    for part in ("train", "test"):
        np.testing.assert_allclose(bounds[f"{part}_error"], 1 - runs[f"{part}_accuracy"])
    for row in bounds.itertuples():
        log_failure = row.bits * math.log(2) - 2 * 100 * (row.count_bound - row.train_error) ** 2
        assert log_failure == pytest.approx(math.log(0.05))
        test = stats.binomtest(round(9 * row.test_error), 9, alternative="less")
        assert row.test_bound == pytest.approx(test.proportion_ci(0.95).high)
    assert bounds["count_is_vacuous"].all()
    assert bounds["note"].notna().equals(bounds["random_labels"] > 0)


@pytest.mark.parametrize("error", [0.02, 0.3, 0.9])
def test_the_test_set_bound_fails_at_most_as_often_as_it_says(error):
    fails = [k for k in range(201) if held_out_bound(k, 200, 0.95) < error]
    assert 0.01 < stats.binom.pmf(fails, 200, error).sum() <= 0.05


def test_the_count_bound_holds_for_the_best_of_many_that_all_guess():
    """The least training error among 2^10 independent classifiers whose true error is a half."""
    one_fails = stats.binom.cdf(math.ceil(400 * (0.5 - count_slack(10, 400, 0.95))) - 1, 400, 0.5)
    assert 0.001 < 1 - (1 - one_fails) ** 2**10 <= 0.05


def test_a_correlation_counts_the_pairs_of_runs_that_agree(results):
    runs = results.tables["runs"].merge(results.tables["norms"][["run", "path_norm"]])
    table = results.tables["gap_correlations"].set_index("measure")

    def tau(own):
        signs = [
            np.sign(np.subtract.outer(*[own[c].values] * 2)) for c in ("path_norm", "full_pass_gap")
        ]
        return (signs[0] * signs[1]).sum() / math.sqrt(math.prod((s**2).sum() for s in signs))

    within = (
        np.mean([tau(own) for _, own in runs.groupby(k)]) for k in ("architecture", "condition")
    )
    assert table.loc["path_norm"].tolist() == pytest.approx([8, tau(runs), *within])
    assert math.isnan(table["tau_within_architecture"]["parameters"])


def test_the_report_says_what_is_vacuous_and_how_the_data_was_changed(plan):
    report = Report(read_inputs(plan.folder))
    names = ["further_findings", "data", "method", "regions_against_depth", "regions", "norms"]
    names += ["rescaled_networks", "rescalings", "bounds", "measures_against_gap"]
    html = re.sub(r'src=".*?"', "", "".join(getattr(report, p)()._repr_html_() for p in names))
    for words in (
        "vacuous for 8 of 8 runs",
        "the study uses 100 training and 9 test",
        "With probability 0 or 1, a training label",
        "56 rescalings of 8 networks, 0 test predictions changed",
        "the mean full-pass gap of &lt;b&gt;wide runs from",
    ):
        assert words in html
    assert "<b>wide" not in html
    assert not re.search(r"\bnan\b", html)
