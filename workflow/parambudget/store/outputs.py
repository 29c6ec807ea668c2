"""A run's outputs for each held-out row, and its scores, which are worked out from those."""

import io
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from parambudget.records.datasets import Array, Description, HeldOut
from parambudget.records.specs import Purpose
from parambudget.store.runs import PREDICTIONS, RunRecord, RunStore
from parambudget.system.files import DAMAGED_ZIP, write_atomically, zipped
from parambudget.tasks import task_of
from parambudget.tasks.metrics import Scores

_ADDED_OUTPUTS = "outputs.npz"  # Beside a run of a format before 5, which stored none.
_FIRST_FORMAT_WITH_OUTPUTS = 5
_NAMES = ("row", "y", "outputs")  # The fields of `HeldOut`, as its files name them.


def outputs_files(held_out: HeldOut, data: Description, purpose: Purpose) -> dict[str, bytes]:
    """The files for a `FinishedRun`. Those of a trial become the arrays of its one NPZ file."""
    arrays = _arrays(held_out)
    if purpose == "trial":
        return _npy_files(arrays)
    task = task_of(data)
    arrays["predicted"] = task.unscaled(task.predictions(held_out.outputs), data)
    arrays["label"] = task.unscaled(held_out.labels, data)
    return {PREDICTIONS: zipped(_npy_files(arrays))}


def read_predictions(store: RunStore, run: str) -> tuple[Array, Array]:
    """The prediction and the label of each test example. Runs of every format have these."""
    with np.load(store.folder(run) / PREDICTIONS) as stored:
        return stored["predicted"], stored["label"]


def read_outputs(store: RunStore, run: str, record: RunRecord) -> HeldOut | None:
    """None for a run that has not ended well, or has yet to get them from `add_outputs`."""
    if record.status != "ok":
        return None
    if record.format_version >= _FIRST_FORMAT_WITH_OUTPUTS:
        is_trial = record.purpose == "trial"
        with np.load(
            store.trial_file(run) if is_trial else store.folder(run) / PREDICTIONS
        ) as file:
            return HeldOut(*(file[name] for name in _NAMES))
    with (
        suppress(OSError, *DAMAGED_ZIP),
        np.load(store.folder(run) / _ADDED_OUTPUTS) as file,
    ):
        if file["of"] == store.checksum(run):  # or a copy from elsewhere has replaced the run
            return HeldOut(*(file[name] for name in _NAMES))
    return None


def lacks_outputs(store: RunStore, run: str, record: RunRecord) -> bool:
    is_earlier = record.format_version < _FIRST_FORMAT_WITH_OUTPUTS
    return is_earlier and record.status == "ok" and not read_outputs(store, run, record)


def add_outputs(store: RunStore, run: str, held_out: HeldOut) -> None:
    """Keep the outputs of a run of an earlier format beside it. Its own files stay as they are."""
    arrays = _arrays(held_out) | {"of": np.array(store.checksum(run))}
    write_atomically(store.folder(run) / _ADDED_OUTPUTS, zipped(_npy_files(arrays)))


def scores_of(store: RunStore, run: str, record: RunRecord | None = None) -> Scores:
    """Every metric of a run on its held-out rows. Empty if it diverged.

    What training has recorded takes precedence. It can differ in its last digits, and the tables
    must agree with the learning curves and with those of earlier releases.
    """
    record = record or store.record(run)
    task, scores = task_of(record.data), {}
    if held_out := read_outputs(store, run, record):
        scores = task.scores_of(held_out.outputs, held_out.labels, record.data)
    if record.kept:
        scores |= task.reported(record.kept.test, record.data)
    return scores | (record.measures or {})


def _arrays(held_out: HeldOut) -> dict[str, Array]:
    return dict(zip(_NAMES, (held_out.rows, held_out.labels, held_out.outputs), strict=True))


def _npy_files(arrays: Mapping[str, Array]) -> dict[str, bytes]:
    files = {}
    for name, array in arrays.items():
        np.save(content := io.BytesIO(), array, allow_pickle=False)
        files[f"{name}.npy"] = content.getvalue()
    return files
