"""Every held-out prediction of a study, with its row in the user's file."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from parambudget.data.reading import read_planned
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.store.outputs import read_outputs
from parambudget.store.runs import RunStore
from parambudget.study.own_data import OwnData
from parambudget.system import machine
from parambudget.system.errors import InputError
from parambudget.tasks import task_of

_BYTES_OF_A_VALUE = 16  # It is held twice while the pieces are joined.
_OTHER_COLUMNS = 8


def predictions_table(
    datasets: Sequence[DatasetPlan], runs: pd.DataFrame, store: RunStore
) -> pd.DataFrame:
    """A row for each of the `runs` that ended well, and each of its test rows."""
    runs = runs[runs["status"] == "ok"].assign(split=runs.get("split", 0))
    own = [runs[runs["dataset"] == each.name] if each.name else runs for each in datasets]
    values = sum(
        len(rows) * each.data.test_examples * (each.data.outputs + _OTHER_COLUMNS)
        for each, rows in zip(datasets, own, strict=True)
    )
    if (needed := _BYTES_OF_A_VALUE * values) > (offered := machine.machine_bytes()):
        raise InputError(
            f"the predictions need {machine.gigabytes(needed)} of memory, and this machine has "
            f"{machine.gigabytes(offered)}. Name one `dataset`, or read each run's predictions.npz."
        )
    pieces = [
        piece
        for each, rows in zip(datasets, own, strict=True)
        for piece in _pieces(each, rows, store)
    ]
    if not pieces:
        raise InputError("every run has diverged, so there are no predictions.")
    return pd.concat(pieces, ignore_index=True)


def _pieces(dataset: DatasetPlan, runs: pd.DataFrame, store: RunStore) -> Iterator[pd.DataFrame]:
    source = dataset.data
    file_rows = read_planned(source).file_rows if isinstance(source.settings, OwnData) else None
    names = [n for n in ("dataset", "condition", "architecture", "split", "seed") if n in runs]
    for row in runs.to_dict("records"):
        record = store.record(row["run"])
        if not (held_out := read_outputs(store, row["run"], record)):
            raise InputError(
                f"the run {row['run']} is of an earlier release, which kept no outputs. Run the "
                "study again, which adds them and trains nothing."
            )
        places = np.arange(len(held_out.rows)) if file_rows is None else file_rows[held_out.rows]
        task, outputs = task_of(record.data), held_out.outputs.astype(np.float64)
        columns = {"row": places} | task.answers(outputs, held_out.labels, record.data)
        yield pd.DataFrame({name: row[name] for name in names} | columns).sort_values("row")
