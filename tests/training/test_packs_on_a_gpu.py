"""A job's runs on a GPU, or its stand-in: stacking, checkpoints and running out of memory."""

import os
import re
import warnings
from unittest.mock import patch

import numpy as np
import pytest
import torch

from parambudget.records.datasets import Dataset, Split
from parambudget.store.outputs import scores_of
from parambudget.store.runs import CHECKPOINT, RunStore
from parambudget.store.tensors import read_weights
from parambudget.system import files
from parambudget.system.errors import InputError
from parambudget.training.devices import open_device
from parambudget.training.job import train_into_store
from parambudget.training.stacked import capacity
from parambudget.training.stacked.capacity import data_bytes, run_bytes
from parambudget.training.stacked.engine import StackedEngine
from tests.samples import planned
from tests.training.engines import ON_A_GPU

pytestmark = [
    pytest.mark.parametrize(
        "kind", ["stand-in", pytest.param("cuda", marks=ON_A_GPU)], indirect=True
    ),
    pytest.mark.usefixtures("kind"),
]


def seeds(count, name="a", **changes):
    """tanh, since a ReLU that rounds to the other side of zero sends two runs apart."""
    settings = {"activation": "tanh", "epochs": 2} | changes
    return [planned(name, seed=seed, **settings) for seed in range(count)]


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path / "runs")


@pytest.fixture
def train(small_data, store, capsys):
    """Returns who trained in which epoch."""

    def train(runs, device="cuda:0", into=store):
        device = open_device(device) if isinstance(device, str) else device
        train_into_store(runs, lambda _: small_data, into, device)
        return re.findall(r"^(.+): epoch (\d+)/", capsys.readouterr().out, re.M)

    return train


@pytest.fixture
def assert_like_the_cpus(train, store, tmp_path):
    def assert_like_the_cpus(runs):
        alone = RunStore(tmp_path / "alone")
        train(runs, "cpu", alone)
        for run in runs:
            store.verify(run.id)
            ours, expected = (
                [epoch.test.loss for epoch in s.record(run.id).history] for s in (store, alone)
            )
            assert ours == pytest.approx(expected, rel=1e-4)

    return assert_like_the_cpus


def test_the_missing_seeds_of_each_network_train_together(train, store, assert_like_the_cpus):
    runs = [*seeds(4), *seeds(2, "b", widths=(7,))]
    train(runs[1:2], "cpu")
    stored = store.checksum(runs[1].id)
    assert train(runs) == [("a, 3 seeds", "2"), ("b, 2 seeds", "2")]
    assert store.checksum(runs[1].id) == stored
    (environment,) = store.record(runs[0].id).environments
    assert (environment.device[:4], environment.engine[:7]) == ("cuda", "stacked")
    assert_like_the_cpus(runs)


def test_runs_go_on_from_their_own_epochs_on_either_device(train, assert_like_the_cpus):
    train(seeds(1), "cpu")
    train(seeds(2))
    assert train(seeds(3, epochs=3)) == [("a, 2 seeds", "3"), ("a, seed 2", "3")]
    assert train(seeds(1, epochs=4), "cpu") == [("a, seed 0", "4")]
    assert_like_the_cpus([*seeds(3, epochs=3), *seeds(1, epochs=4)])


@pytest.mark.parametrize(("interval", "is_saved"), [(0, True), (3600, False)])
def test_checkpoints_are_written_by_the_clock(
    train, store, monkeypatch, capsys, assert_like_the_cpus, interval, is_saved
):
    device, runs, train_epoch = open_device("cuda:0"), seeds(2, epochs=3), StackedEngine.train_epoch
    device.seconds_between_checkpoints = interval

    def die_in_the_third(engine, number):
        if number == 3:
            raise KeyboardInterrupt
        return train_epoch(engine, number)

    with monkeypatch.context() as patch:
        patch.setattr(StackedEngine, "train_epoch", die_in_the_third)
        with pytest.raises(KeyboardInterrupt):
            train(runs, device)
    capsys.readouterr()
    assert all((store.folder(run.id) / CHECKPOINT).exists() == is_saved for run in runs)
    assert train(runs, device) == [("a, 2 seeds", "3")]
    assert all((store.folder(run.id) / CHECKPOINT).exists() for run in runs)
    assert_like_the_cpus(runs)


def test_little_free_memory_makes_several_even_stacks(train, small_data, monkeypatch):
    runs, data = seeds(7, epochs=1), small_data.description
    free = int((data_bytes(data) + 3.5 * run_bytes(runs[0].spec, data)) / 0.8)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 0))
    assert [who for who, _ in train(runs)] == ["a, 3 seeds", "a, 2 seeds", "a, 2 seeds"]


@pytest.mark.parametrize("complaint", ["CUDA out of memory.", "CUBLAS_STATUS_ALLOC_FAILED"])
def test_running_out_of_memory_halves_the_stack_until_one_run_is_too_much(
    train, store, monkeypatch, complaint
):
    train_epoch = StackedEngine.train_epoch

    def cramped(engine, number):
        scores = train_epoch(engine, number)
        if len(scores) * len(engine.weights(0)["0.bias"]) > 24:
            raise RuntimeError(complaint)
        return scores

    monkeypatch.setattr(StackedEngine, "train_epoch", cramped)
    assert [who for who, _ in train(seeds(8, epochs=1))] == ["a, 2 seeds"] * 4
    with pytest.raises(InputError, match="large, seed 0: it does not fit into the memory of cuda"):
        train([*seeds(2, "large", widths=(25,)), *seeds(9, epochs=1)])
    assert sum(map(store.has, store.ids())) == 9
    complaint = "anything else"
    with pytest.raises(InputError, match=f"(?s)Traceback.*RuntimeError: {complaint}"):
        train(seeds(3))


def test_the_last_gpu_trains_as_well_as_the_first(train, kind, assert_like_the_cpus):
    last = torch.device("cuda", torch.cuda.device_count() - 1 if kind == "cuda" else 5)
    train(seeds(2), str(last))
    if kind == "stand-in":
        torch.cuda.set_device.assert_called_once_with(last)
    assert_like_the_cpus(seeds(2))
    open_device("cuda:0")


@pytest.mark.parametrize(
    ("warning", "error", "reason"),
    [
        (
            "",
            "CUDA error: busy or unavailable\nMuch advice.",
            "CUDA error: busy or unavailable. Mend",
        ),
        (
            "Found GPU0 V100 which is of compute capability (CC) 7.0.\nThe following list",
            "CUDA error: no kernel image is available",
            r"Found GPU0 V100 .* 7\.0; CUDA error: no kernel .*whl/cu126",
        ),
        (
            "",
            "The NVIDIA driver on your system is too old (found version 12060). Please update it",
            r"The NVIDIA driver .* 12060\)\. PyPI's torch needs driver 580.*whl/cu126",
        ),
    ],
)
def test_a_gpu_that_does_not_work_is_refused_with_torchs_reason(
    monkeypatch, warning, error, reason
):
    def refuse(*_, **__):
        warnings.warn(warning, stacklevel=1)
        raise RuntimeError(error)

    monkeypatch.setattr(torch, "ones", refuse)
    with pytest.raises(InputError, match=f"^torch cannot use cuda:0: {reason}"):
        open_device("cuda:0")


def test_a_stack_waits_for_the_disk_once_and_needs_no_compiler(train, monkeypatch):
    monkeypatch.delenv("TORCH_DISABLE_NATIVE_JIT", raising=False)
    with patch.object(files.os, "fsync") as fsync, patch.object(files.ctypes, "CDLL") as libc:
        libc().syncfs.return_value = 0
        train(seeds(20))
    assert (fsync.call_count, libc().syncfs.call_count) == (0, 1)
    assert os.environ["TORCH_DISABLE_NATIVE_JIT"] == "1"


def splits_of(data):
    """Of unequal sizes, as with groups. The second has fewer batches than the others."""

    def rows(start, stop):
        return Split(data.train.inputs[start:stop], data.train.labels[start:stop])

    cuts = {"a": (0, 200, 260, 300), "b": (100, 190, 300, 333), "c": (250, 445, 470, 500)}
    return {
        name: Dataset(data.description, rows(a, b), rows(b, c), rows(c, d))
        for name, (a, b, c, d) in cuts.items()
    }


@pytest.mark.parametrize(("optimizer", "patience"), [("adam", None), ("adamw", 1), ("sgd", None)])
def test_runs_of_other_splits_and_tuned_numbers_share_a_stack_and_end_as_on_their_own(
    small_data, store, tmp_path, capsys, optimizer, patience
):
    datasets, momentum = splits_of(small_data), 0.9 if optimizer == "sgd" else 0
    changes = [
        {"learning_rate": 3e-3, "epochs": 2, "momentum": momentum},
        {"weight_decay": 0.1, "dropout": 0.3, "momentum": momentum / 2, "init": "he_uniform"},
        {"learning_rate": 2e-3, "schedule": "cosine", "warmup": 0.3, "class_weights": "balanced"},
    ]
    common = {"activation": "tanh", "optimizer": optimizer, "patience": patience, "epochs": 3}
    runs = [
        planned(data=name, split=split, **common | own)
        for split, name in enumerate(datasets)
        for own in changes
    ]
    alone = RunStore(tmp_path / "alone")
    for into, device in ((store, "cuda:0"), (alone, "cpu")):
        train_into_store(runs, lambda spec: datasets[spec.data], into, open_device(device))
    assert capsys.readouterr().out.startswith("9 runs of run: epoch 3/3")
    for run in runs:
        ours, theirs = store.record(run.id), alone.record(run.id)
        for a, b in zip(ours.history, theirs.history, strict=True):
            assert (a.running.loss, a.test.loss) == pytest.approx(
                (b.running.loss, b.test.loss), 1e-4
            )
            assert (a.curve, a.test.accuracy) == (b.curve, b.test.accuracy)
        assert scores_of(store, run.id) == pytest.approx(scores_of(alone, run.id), rel=1e-3)
        last = [read_weights(each, run.id)["4.weight"] for each in (store, alone)]
        np.testing.assert_allclose(*last, atol=1e-5)


def test_a_stack_holds_only_so_much_data(small_data, store, capsys, monkeypatch):
    datasets = splits_of(small_data)
    monkeypatch.setattr(capacity, "_MOST_BYTES_OF_SPLITS", 2 * data_bytes(small_data.description))
    runs = [planned(data=name, seed=seed, epochs=1) for name in datasets for seed in (0, 1)]
    train_into_store(runs, lambda spec: datasets[spec.data], store, open_device("cuda:0"))
    assert re.findall(r"(\d) seeds", capsys.readouterr().out) == ["4", "2"]
