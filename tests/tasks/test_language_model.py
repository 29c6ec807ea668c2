"""A study of a text, from its file to its report."""

import math
from html import escape
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

import parambudget
from parambudget.planning.planner import make_plan
from parambudget.records import datasets
from parambudget.study.model import Study
from parambudget.study.reading import read_study
from parambudget.tasks import LANGUAGE_MODEL
from tests.in_process import do_jobs, page_of, without_child_processes
from tests.texts import GPT, TEXT, prose, study_of

PLAYS = prose(6003)


@pytest.fixture(autouse=True)
def plays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plays.txt").write_bytes(PLAYS)


def test_the_tables_and_the_report_have_the_loss_of_every_test_byte(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "SAMPLED_SYMBOLS", 80)
    training = {"steps": 20, "batch_size": 5, "learning_rate": 0.01}
    study = study_of((), {"gpt": GPT | {"depth": [1, 2]}}, seeds=2, training=training)
    plan, results = do_jobs(study).plan, parambudget.load("results/text")
    run = results.tables["runs"].iloc[0]
    network, alphabet = results.model(run["run"]), sorted(set(PLAYS))
    tested = torch.tensor([alphabet.index(byte) for byte in b"\n" + PLAYS[5402:]])
    with torch.no_grad():
        scores = torch.cat([network(window[None])[0] for window in tested[:-1].split(8)])
    loss = cross_entropy(scores, tested[1:]).item()
    assert run["test_loss"] == pytest.approx(loss)
    assert run["test_bits_per_byte"] == pytest.approx(loss / math.log(2))
    assert (run["tokens"], run["training_flops"]) == (20 * 5 * 8, 3 * 100 * run["flops"])
    width = network.embedding.embedding_dim
    assert run["parameters"] - run["non_embedding"] == (len(alphabet) + 8) * width

    windows = results.predictions().query("architecture == 'gpt_1' and seed == 0")
    assert windows["row"].tolist() == list(range(5402, 6003, 8))
    assert np.average(windows["loss"], weights=windows["bytes"]) == pytest.approx(loss)
    assert results.data().y_test[0].tolist() == tested[1:9].tolist()
    assert set(results.tables["comparisons"]["over"]) == {"seeds and test examples"}

    samples, page = results.tables["samples"]["sample"], page_of(tmp_path, "text")
    assert [len(sample) for sample in samples] == [200, 200]
    assert all("<" in sample and escape(sample) in page for sample in samples)
    assert "for 20 steps" in page
    assert "scikit-learn fits" not in page
    with without_child_processes():
        again = make_plan(read_study([Path("results/text/config.yaml")], {}))
    assert again.runs == plan.runs


def test_a_round_of_stretches_is_tested_with_blocks_as_its_units():
    Path("plays.txt").write_bytes(PLAYS + PLAYS[1000:1400])
    training = {"steps": 2, "batch_size": 5, "learning_rate": 0.01}
    do_jobs(study_of({"test_share": 0.5}, {"a": [4], "b": [5]}, splits=2, training=training))
    assert parambudget.load("results/text").tables["comparisons"]["test"][0] == "rounds"


def test_a_text_and_a_table_share_a_study_with_their_own_defaults(tmp_path):
    Path("table.csv").write_text(
        "x,kind\n" + "".join(f"{n * 7 % 11}.5,{'ab'[n % 2]}\n" for n in range(40))
    )
    datasets = {"plays": TEXT, "table": {"path": "table.csv", "target": "kind"}}
    settings = {"seeds": 1, "splits": 1, "training": {"epochs": 1, "learning_rate": 0.01}}
    do_jobs(Study(name="both", datasets=datasets, architectures={"a": [4]}, **settings))
    runs = parambudget.load("results/both").tables["runs"]
    assert runs["tokens"].notna().tolist() == [True, False]
    assert "The activation is GELU or ReLU." in page_of(tmp_path, "both")


def test_a_short_window_counts_for_its_bytes():
    sums, lengths = np.array([[8.0], [16.0], [6.0]]), np.array([8, 8, 2])
    assert LANGUAGE_MODEL.scores_of(sums, lengths, None)["loss"] == 30 / 18
    by_window = LANGUAGE_MODEL.primary.by_example(sums, lengths, None)
    # Each value is the mean plus the slope of the mean in that window's weight.
    for window, value in enumerate(by_window):
        weights = 1 + 3e-6 * (np.arange(3) == window)
        slope = (weights @ sums[:, 0] / (weights @ lengths) - 30 / 18) / 1e-6
        assert value == pytest.approx(30 / 18 + slope, rel=1e-4)
