"""Training by steps, and the settings that come with it, against a plain PyTorch loop."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.functional import cross_entropy, mse_loss

from parambudget.learners.families import family_of
from parambudget.records.streams import batch_order
from parambudget.store.runs import RunStore, run_id
from parambudget.store.tensors import read_weights
from parambudget.system.errors import InputError
from parambudget.training.devices import Cpu
from parambudget.training.job import train_into_store
from parambudget.training.steps import epoch_order, learning_rates
from tests.in_process import do_jobs, page_of
from tests.texts import GPT, data_of, plan_of, prose, study_of

RECIPE = {
    **{"steps": 105, "batch_size": 7, "optimizer": "adamw", "learning_rate": 0.003, "beta2": 0.9},
    **{"weight_decay": 0.5, "clip": 0.3, "schedule": "cosine", "warmup": 0.2, "final_rate": 0.25},
}
TABLE = {"path": "table.csv", "task": None, "context": 64}
DATASETS = {"text": {}, "classes": TABLE | {"target": "kind"}, "number": TABLE | {"target": "y"}}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plays.txt").write_bytes(prose(3003))
    x, y, z = np.random.default_rng(0).normal(size=(3, 50))
    pd.DataFrame({"x": x, "y": y, "kind": np.where(z > 0, "a", "b")}).to_csv(
        "table.csv", index=False
    )


def run_on(name, **training):
    network = GPT | {"depth": 1} if name == "text" else [5]
    plan = plan_of(DATASETS[name], {"net": network}, splits=1, training=training)
    return plan.runs[0], data_of(plan.arms[0].data)


def trained(run, data, folder="runs"):
    train_into_store([run], lambda _: data, store := RunStore(Path(folder)), Cpu())
    return read_weights(store, run.id), store.record(run.id)


@pytest.mark.parametrize("name", DATASETS)
def test_a_run_is_what_a_plain_loop_gives(name):
    run, data = run_on(name, **RECIPE)
    network, examples = (
        family_of(run.spec).initial_network(run.spec, data.description),
        len(data.train.labels),
    )
    groups = [
        {"params": [tensor], "weight_decay": 0 if name == "text" and tensor.dim() < 2 else 0.5}
        for tensor in network.parameters()
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.9))
    order, draws = map(
        np.concatenate, zip(*(epoch_order(run.spec, n, examples) for n in (1, 2)), strict=True)
    )
    passes = [batch_order(run.spec, n, examples) for n in range(1, 20)]
    assert order.tolist() == np.concatenate(passes)[: 105 * 7].tolist()
    for step in range(105):
        cosine = 0.25 + 0.75 * (1 + math.cos(math.pi * (step - 21) / 84)) / 2
        for group in optimizer.param_groups:
            group["lr"] = 0.003 * ((step + 1) / 21 if step < 21 else cosine)
        batch = slice(7 * step, 7 * step + 7)
        x, y = map(torch.tensor, data.train.examples(order[batch], draws[batch]))
        outputs = network(x)
        optimizer.zero_grad()
        (
            mse_loss(outputs[:, 0], y)
            if name == "number"
            else cross_entropy(outputs.movedim(-1, 1), y)
        ).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.3)
        optimizer.step()
    weights, record = trained(run, data)
    assert len(record.history) == 2
    for key, tensor in network.state_dict().items():
        if not key.endswith("queries_keys_values.bias"):  # The keys' has no true gradient.
            np.testing.assert_allclose(weights[key], tensor, atol=1e-4)


def test_more_steps_go_on_from_fewer_and_give_the_same_bits(capsys):
    run, data = run_on("text", steps=130, learning_rate=0.01, batch_size=4, dropout=0.1)
    longer = replace(run.spec, steps=200)
    shorter = replace(longer, steps=100, epochs=1)
    runs = [replace(run, id=run_id(spec), spec=spec) for spec in (shorter, longer)]
    _, (resumed, _) = (trained(each, data) for each in runs)
    assert "going on after epoch 1" in capsys.readouterr().out
    np.testing.assert_equal(resumed, trained(runs[1], data, "fresh")[0])
    assert run.id != runs[1].id


def test_a_probe_after_the_last_step_has_steps_to_look_at():
    run, _ = run_on("classes", **RECIPE)
    assert len(epoch_order(run.spec, 3, 40)[0]) == 700
    assert learning_rates(run.spec, 3, 40) == [pytest.approx(0.25 * 0.003, rel=0.01)] * 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"training": {"steps": 5, "epochs": 5}}, "training.epochs: cannot go with `steps`"),
        ({"vary": {"epochs": [1, 2]}}, "vary.epochs: cannot go with `steps`"),
        ({"architectures": {"a": GPT | {"training": {"epochs": 2}}}}, "or add `steps: null`"),
        ({"training": {"final_rate": 0.1}}, "final_rate: applies to cosine only"),
        ({"training": {"beta2": 0.9, "optimizer": "sgd"}}, "beta2: applies to adam and adamw"),
        ({"architectures": {"a": GPT | {"family": "cnn"}}}, "a: cannot predict a text"),
        ({"architectures": {"a": GPT | {"patch": 2}}}, "patch: does not apply to a text"),
        ({"inside": "units"}, "inside: needs networks with one answer"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        study_of(**settings)


def test_the_findings_name_both_lengths(tmp_path):
    both = {"a": [3], "b": {"widths": [3], "training": {"steps": 5}}}
    do_jobs(
        study_of(DATASETS["classes"], both, splits=1, training={"epochs": 3, "learning_rate": 0.1})
    )
    assert "In 3 epochs or 5 steps with" in page_of(tmp_path, "text")


def test_a_text_trains_by_steps_unless_it_has_epochs():
    plan = plan_of((), {"a": GPT, "b": GPT | {"training": {"epochs": 2}}}, training={})
    assert [(a.spec.steps, a.spec.epochs, a.spec.patience) for a in plan.arms] == [
        (1000, 10, None),
        (None, 2, None),
    ]
    assert (plan.study.splits, plan.study.analysis.metric) == (1, "test_loss")
