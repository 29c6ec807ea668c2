"""A run's outputs for each held-out row, and its scores, which are worked out from those."""

import io
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from parambudget.records.datasets import Array, Description, HeldOut
from parambudget.records.specs import Purpose
from parambudget.store.runs import PREDICTIONS, RunRecord, RunStore
from parambudget.system.files import DAMAGED_ZIP, unzipped, write_atomically, zipped
from parambudget.tasks import task_of
from parambudget.tasks.metrics import Scores

_ADDED_OUTPUTS = "outputs.npz"  # Beside a run of a format before 5, which stored none.
_FIRST_FORMAT_WITH_OUTPUTS = 5
_NAMES = ("row", "y", "outputs")  # The fields of `HeldOut`, as its files name them.
_NPY_PREAMBLE = 10  # The bytes before the line of text that describes an array.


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
    predicted, labels = _read_arrays(store.folder(run) / PREDICTIONS, ("predicted", "label"))
    return predicted, labels


def read_outputs(store: RunStore, run: str, record: RunRecord) -> HeldOut | None:
    """None for a run that has not ended well, or has yet to get them from `add_outputs`."""
    if record.status != "ok":
        return None
    if record.format_version >= _FIRST_FORMAT_WITH_OUTPUTS:
        is_trial = record.purpose == "trial"
        path = store.trial_file(run) if is_trial else store.folder(run) / PREDICTIONS
        return HeldOut(*_read_arrays(path, _NAMES))
    with suppress(OSError, *DAMAGED_ZIP):
        of, *arrays = _read_arrays(store.folder(run) / _ADDED_OUTPUTS, ("of", *_NAMES))
        if of == store.checksum(run):  # or a copy from elsewhere has replaced the run
            return HeldOut(*arrays)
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
    scores = {}
    if held_out := read_outputs(store, run, record):
        scores = task_of(record.data).scores_of(held_out.outputs, held_out.labels, record.data)
    return scores | recorded_scores(record)


def recorded_scores(record: RunRecord) -> Scores:
    """The metrics that need no outputs: at least the usual score and the loss of a network."""
    scores: Scores = {}
    if kept := record.kept:
        scores |= task_of(record.data).reported(kept.test, record.data)
    return scores | (record.measures or {})


def _arrays(held_out: HeldOut) -> dict[str, Array]:
    return dict(zip(_NAMES, (held_out.rows, held_out.labels, held_out.outputs), strict=True))


# `np.save` and `np.load` spend most of their time on a small array's header. The runs of a study
# have the same few headers, so each is written and parsed once.


def _npy_files(arrays: Mapping[str, Array]) -> dict[str, bytes]:
    return {
        f"{name}.npy": _npy_header(array.dtype, array.shape) + array.tobytes()
        for name, array in arrays.items()
    }


@lru_cache
def _npy_header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    layout = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header := io.BytesIO(), layout)
    return header.getvalue()


def _read_arrays(path: Path, names: Iterable[str]) -> list[Array]:
    arrays = []
    for file in unzipped(path.read_bytes(), (f"{name}.npy" for name in names)):
        start = file.index(b"\n", _NPY_PREAMBLE) + 1
        shape, is_by_columns, dtype = _npy_layout(file[:start])
        values = np.frombuffer(file, dtype, offset=start)
        arrays.append(values.reshape(shape, order="F" if is_by_columns else "C"))
    return arrays


@lru_cache
def _npy_layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    np.lib.format.read_magic(stream := io.BytesIO(header))
    return np.lib.format.read_array_header_1_0(stream)
