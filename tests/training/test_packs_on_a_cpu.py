"""Several runs in one job: each ends as it would alone, whatever becomes of the others."""

import os
import signal
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import pytest

from parambudget.store.runs import RunStore
from parambudget.system import files
from parambudget.system.errors import InputError
from parambudget.training.devices import Cpu, open_device
from parambudget.training.job import despite_crashes, train_into_store
from tests.samples import planned
from tests.stand_in_gpu import stand_in_gpu

RUNS = [
    *(planned(seed=seed, epochs=2, dropout=0.2, layer_norm=True) for seed in range(3)),
    *(planned(seed=seed, epochs=2, activation="gelu", residual=True) for seed in range(3)),
]


class Unhurried(Cpu):
    seconds_between_checkpoints = 3600

    def __init__(self, trouble=lambda: None):
        super().__init__()
        self._trouble = trouble

    def engine(self, specs, states, data):
        if specs[0] == RUNS[1].spec:
            self._trouble()
        return super().engine(specs, states, data)


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path / "runs")


def results(store, run):
    history = [replace(epoch, seconds=0) for epoch in store.record(run.id).history]
    return history, (store.folder(run.id) / "weights.safetensors").read_bytes()


def test_a_pack_gives_each_run_its_own_bits_and_waits_for_the_disk_once(
    store, small_data, tmp_path
):
    with patch.object(files, "_flush") as flush:
        train_into_store(RUNS, lambda _: small_data, store, Unhurried())
    assert [len(call.args[0]) for call in flush.call_args_list] == [4 * len(RUNS)]
    alone = RunStore(tmp_path / "alone")
    for run in reversed(RUNS):
        train_into_store([run], lambda _: small_data, alone, Cpu())
        store.verify(run.id)
        assert results(store, run) == results(alone, run)


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        (partial(divmod, 1, 0), "ZeroDivisionError"),
        (lambda: os._exit(0), "ended its process with exit status 0"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "ended its process with SIGKILL"),
    ],
)
def test_a_run_that_fails_or_crashes_costs_no_other(store, small_data, capfd, trouble, message):
    def work(runs):
        train_into_store(runs, lambda _: small_data, store, Unhurried(trouble))

    with pytest.raises(InputError, match="not all of this job's runs are done"):
        despite_crashes(work, RUNS, lambda run: store.has(run.id))
    assert [run for run in RUNS if not store.has(run.id)] == [RUNS[1]]
    output = "".join(capfd.readouterr())
    assert (output.count(message), "Error: run, seed 1" in output) == (1, True)


def test_runs_that_are_finished_but_not_yet_written_survive_an_interrupt(store, small_data):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_into_store(RUNS, lambda _: small_data, store, Unhurried(interrupt))
    store.verify(RUNS[0].id)


def test_after_an_error_that_spoils_a_gpu_the_other_runs_go_on_in_a_new_process(
    store, small_data, capfd
):
    def work(runs):
        with stand_in_gpu(broken=(broken := set())):
            engine = (device := open_device("cuda:0")).engine

            def spoiling(specs, states, datasets):
                if specs[0].dropout:
                    broken.add(0)
                    raise RuntimeError("CUDA error: device-side assert triggered\nMuch advice.")
                return engine(specs, states, datasets)

            device.engine = spoiling
            train_into_store(runs, lambda _: small_data, store, device)

    with pytest.raises(InputError, match="not all of this job's runs are done"):
        despite_crashes(work, RUNS[1:], lambda run: store.has(run.id))
    assert [run for run in RUNS if store.has(run.id)] == RUNS[3:]
    printed = capfd.readouterr()
    assert "2 seeds: CUDA error: device-side assert triggered. Going on in a new" in printed.out
    assert printed.err.count("RuntimeError: CUDA error: device-side assert") == 2
