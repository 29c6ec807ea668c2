"""Small networks side by side: a run gives the same bits whatever is beside it."""

import os
import subprocess
import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parambudget.learners.families import first_state
from parambudget.records.datasets import Dataset, Description, Scaling, Split
from parambudget.store.runs import RunStore
from parambudget.system.errors import InputError
from parambudget.system.layout import PROJECT
from parambudget.training.devices import Cpu
from parambudget.training.fast import capacity
from parambudget.training.fast.engine import FastEngine
from parambudget.training.fast.lanes import Lanes
from parambudget.training.fast.vectors import LANES
from parambudget.training.job import train_into_store
from parambudget.training.loop import Progress, train
from tests.samples import MNIST_DESCRIPTION, make_spec, planned


def table(examples, classes=3):
    """Each size has other rows, in parts of other sizes."""
    random = np.random.default_rng(examples)

    def part(count):
        inputs = random.normal(size=(count, 5)).astype(np.float32)
        noisy = inputs[:, 0] + random.normal(size=count).astype(np.float32)
        return Split(inputs, np.digitize(noisy, [0, 1]) if classes else noisy)

    sizes = examples, 3 + examples // 3
    description = Description(*sizes, 5, tuple(range(classes)), None)
    if not classes:
        description = replace(description, target=Scaling(0, 1))
    return Dataset(description, *map(part, sizes), part(2 + examples // 4))


def outcomes(runs):
    specs, datasets = zip(*runs, strict=True)
    states = [first_state(spec, data.description) for spec, data in runs]
    return train(FastEngine(specs, states, datasets), specs, [Progress()] * len(runs))


def untimed(history):
    return [replace(epoch, seconds=0) for epoch in history]


shared_settings = st.fixed_dictionaries(
    {
        "widths": st.lists(st.integers(2, 15), min_size=1, max_size=3).map(tuple),
        "batch_size": st.sampled_from([5, 16, 40]),
        "optimizer": st.sampled_from(["adam", "adamw", "sgd"]),
        "activation": st.sampled_from(["relu", "tanh", "gelu"]),
        "layer_norm": st.booleans(),
        "residual": st.booleans(),
    }
)


@settings(max_examples=25)
@given(shared=shared_settings, classes=st.sampled_from([0, 3]), seed=st.integers(0, 1000))
def test_a_run_among_any_others_ends_with_the_bits_that_it_has_alone(shared, classes, seed):
    random, runs = np.random.default_rng(seed), []
    for number in range(2 * LANES + 3):
        own = {
            "epochs": [2, 9],
            "patience": [1, 3],
            "learning_rate": [0.003, 0.05, 1e25],
            "schedule": ["constant", "cosine"],
            "momentum": [0.0, 0.9],
            "weight_decay": [0.0, 0.01],
            "dropout": [0.0, 0.2],
            "class_weights": ["none", "balanced" if classes else "none"],
        }
        chosen = {name: random.choice(values).item() for name, values in own.items()}
        data = table(random.choice([9, 40, 41, 97]).item(), classes)
        runs.append((make_spec(seed=number // 4, **shared, **chosen), data))

    together = outcomes(runs)
    assert len({len(outcome.history) for outcome in together}) > 2
    for run, ours in zip(runs, together, strict=True):
        (alone,) = outcomes([run])
        assert untimed(ours.history) == untimed(alone.history)
        np.testing.assert_equal(ours.outputs, alone.outputs)
        if alone.outputs is not None:  # After an overflow, an infinity may be a NaN elsewhere.
            np.testing.assert_equal(ours.weights, alone.weights)


def test_the_lanes_of_runs_that_have_stopped_go_to_those_that_go_on():
    data = table(40)
    runs = [(make_spec(seed=n, epochs=10 if n % 4 else 1), data) for n in range(4 * LANES)]
    with patch.object(Lanes, "gradients", autospec=True, side_effect=Lanes.gradients) as steps:
        outcomes(runs)
    assert steps.call_count == 4 + 9 * 3


class Hasty(Cpu):
    seconds_between_checkpoints = 0


def stored(store, run):
    weights = (store.folder(run.id) / "weights.safetensors").read_bytes()
    return untimed(store.record(run.id).history), weights


def test_runs_that_are_killed_and_go_on_in_other_company_end_with_the_same_bits(tmp_path, capsys):
    settings = {"epochs": 12, "patience": 2, "dropout": 0.1, "learning_rate": 0.05}
    runs = [planned(data=str(60 + n % 3), seed=n, **settings) for n in range(LANES + 5)]
    whole, killed = RunStore(tmp_path / "whole"), RunStore(tmp_path / "killed")
    train_epoch = FastEngine.train_epoch

    def data_of(spec):
        return table(int(spec.data))

    def until_the_fifth(engine, number):
        if number == 5:
            raise KeyboardInterrupt
        return train_epoch(engine, number)

    train_into_store(runs, data_of, whole, Cpu())
    with patch.object(FastEngine, "train_epoch", until_the_fifth), pytest.raises(KeyboardInterrupt):
        train_into_store(runs, data_of, killed, Hasty())
    for some in (runs[::2], runs[::-1]):
        train_into_store(some, data_of, killed, Cpu())
    assert "going on after epoch" in capsys.readouterr().out
    assert [stored(killed, run) for run in runs] == [stored(whole, run) for run in runs]


def test_splits_on_both_sides_of_the_limit_each_get_their_own_kernel(tmp_path):
    runs = [planned(data=str(examples), split=examples) for examples in (50, 70, 51)]
    together, alone = RunStore(tmp_path / "together"), RunStore(tmp_path / "alone")
    with patch.object(capacity, "_MOST_WORK", 60 * 219):  # The network has 219 parameters.
        for store, packs in ((together, [runs]), (alone, [[run] for run in runs])):
            for pack in packs:
                train_into_store(pack, lambda spec: table(spec.split), store, Cpu())
    assert [stored(together, run) for run in runs] == [stored(alone, run) for run in runs]


def test_a_split_that_cannot_be_made_costs_no_run_of_another(tmp_path):
    runs, store = [planned(data=str(n), split=n) for n in range(3)], RunStore(tmp_path)

    def data_of(spec):
        if spec.split == 1:
            raise InputError("too few rows")
        return table(40)

    with pytest.raises(InputError, match=r"^run \(split 1\), seed 0: too few rows$"):
        train_into_store(runs, data_of, store, Cpu())
    assert [store.has(run.id) for run in runs] == [True, False, True]


def test_only_small_networks_on_small_tables_train_in_lanes():
    small = table(800).description
    assert capacity.suits_lanes(make_spec(widths=(60, 60, 60)), small)
    assert not capacity.suits_lanes(make_spec(widths=(100, 100, 100)), small)
    assert not capacity.suits_lanes(make_spec(), replace(small, train_examples=1_000_000))
    assert not capacity.suits_lanes(make_spec(widths=(1,)), MNIST_DESCRIPTION)


def digest():
    settings = {"activation": "gelu", "layer_norm": True, "dropout": 0.1, "widths": (13, 7)}
    runs = [(make_spec(seed=seed, **settings), table(40 + seed)) for seed in range(10)]
    return [outcome.outputs.tobytes().hex() for outcome in outcomes(runs)]


@pytest.mark.skipif(LANES == 8, reason="this processor has only one width of vectors")
def test_the_narrower_vectors_of_other_processors_give_the_same_bits():
    script = f"from {__name__} import LANES, digest; print(LANES, *digest())"
    older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    command = [sys.executable, "-c", script]
    printed = subprocess.check_output(command, cwd=PROJECT, env=os.environ | older, text=True)
    assert printed.split() == ["8", *digest()]
