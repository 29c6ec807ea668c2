"""When checkpoints are taken, by a made-up clock."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from parambudget.records.histories import State
from parambudget.store.runs import RunStore
from parambudget.store.tensors import Checkpoint
from parambudget.training import saving
from parambudget.training.loop import Progress
from tests.samples import ONE_CPU, made_up_record, make_spec, planned

HISTORY = made_up_record(make_spec(), 0.9, [0.9]).history


def recorder_of(runs, engine, data, saver):
    starts = dict.fromkeys(runs, Checkpoint((), State({}, {}), ()))
    return saving.Recorder(starts, engine, [data] * len(runs), ONE_CPU[0], saver)


@pytest.mark.parametrize(
    ("members", "interval", "seconds_to_write", "waits"),
    [
        (1, 1, 0.5, [1, 1, 1]),
        (10, 1, 0.03125, [1, 1, 1]),
        (200, 1, 0.5, [4, 10, 10]),
        (200, 30, 8, [30, 30, 30]),
    ],
)
def test_a_group_spends_a_twentieth_of_its_time_on_checkpoints_and_waits_at_most_30_seconds(
    tmp_path, small_data, monkeypatch, members, interval, seconds_to_write, waits
):
    now, written, waited = 0.0, 0.0, []

    def write_together(_):
        nonlocal now, written
        waited.append(now - written)
        now = written = now + seconds_to_write

    monkeypatch.setattr(saving, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(saving, "write_together", write_together)
    runs = [planned(seed=seed) for seed in range(members)]
    recorder = recorder_of(runs, Mock(), small_data, saving.Saver(RunStore(tmp_path), interval))
    while len(waited) < len(waits):
        now += 1
        recorder.after_epoch(dict.fromkeys(range(members), Progress(HISTORY, kept=1)))
    assert waited == waits


@pytest.mark.parametrize(
    ("purpose", "epochs", "checkpoints"),
    [("result", [1, 1], 2), ("trial", [1, 1], 0), ("trial", [1, 2], 1)],
)
def test_a_trial_that_ends_gets_a_checkpoint_only_if_its_group_goes_on(
    tmp_path, small_data, purpose, epochs, checkpoints
):
    runs = [replace(planned(seed=n, epochs=own), purpose=purpose) for n, own in enumerate(epochs)]
    engine, saver = Mock(), saving.Saver(RunStore(tmp_path), 3600)
    recorder_of(runs, engine, small_data, saver).after_epoch(
        dict.fromkeys([0, 1], Progress(HISTORY, kept=1))
    )
    assert engine.optimizer_state.call_count == checkpoints
