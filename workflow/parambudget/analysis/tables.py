"""The tables of runs, epochs and architectures. Accuracies are fractions."""

from collections.abc import Mapping, Sequence
from math import nan

import pandas as pd

from parambudget.planning.plan import PlannedRun
from parambudget.store.records import RunRecord
from parambudget.training.history import Epoch

_EPOCH_METRICS = (
    "running_train_accuracy",
    "running_train_loss",
    "train_accuracy",
    "train_loss",
    "test_accuracy",
    "test_loss",
)
_AVERAGED = (
    "test_accuracy",
    "running_train_accuracy",
    "train_accuracy",
    "gap",
    "full_pass_gap",
    "test_loss",
    "epochs_to_90",
    "train_seconds",
)


def runs_table(runs: Sequence[PlannedRun], records: Mapping[str, RunRecord]) -> pd.DataFrame:
    table = pd.DataFrame([_run_row(run, records[run.id]) for run in runs])
    return table.astype({"epochs_to_90": "Int64"})


def epochs_table(runs: Sequence[PlannedRun], records: Mapping[str, RunRecord]) -> pd.DataFrame:
    rows = [
        (run.architecture, run.spec.seed, number, *_metrics(epoch), epoch.seconds, run.id)
        for run in runs
        for number, epoch in enumerate(records[run.id].history, start=1)
    ]
    columns = ["architecture", "seed", "epoch", *_EPOCH_METRICS, "train_seconds", "run"]
    return pd.DataFrame(rows, columns=columns)


def summary_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Diverged runs are counted, and enter no mean. Standard deviations use n - 1."""
    rows = []
    for name, group in runs.groupby("architecture", sort=False):
        ok = group[group["status"] == "ok"]
        row = {
            "architecture": name,
            "widths": group["widths"].iloc[0],
            "parameters": group["parameters"].iloc[0],
            "seeds": len(ok),
            "diverged": len(group) - len(ok),
            "reached_90": ok["epochs_to_90"].count(),
        }
        for metric in _AVERAGED:
            # A mean over only the runs that reached 90% would flatter a slow architecture.
            values = ok[metric].astype(float)
            row[f"{metric}_mean"] = values.mean(skipna=False)
            row[f"{metric}_sd"] = values.std(skipna=False)
        rows.append(row)
    return pd.DataFrame(rows)


def _run_row(run: PlannedRun, record: RunRecord) -> dict[str, object]:
    ok = record.status == "ok"
    values = _metrics(record.history[-1]) if ok else [nan] * len(_EPOCH_METRICS)
    final = dict(zip(_EPOCH_METRICS, values, strict=True))
    at_90 = (n for n, epoch in enumerate(record.history, 1) if epoch.running.accuracy >= 0.9)
    return {
        "architecture": run.architecture,
        "seed": run.spec.seed,
        "widths": " ".join(map(str, run.spec.widths)),
        "parameters": record.parameters,
        "status": record.status,
        "epochs": len(record.history),
        **final,
        "gap": final["running_train_accuracy"] - final["test_accuracy"],
        "full_pass_gap": final["train_accuracy"] - final["test_accuracy"],
        "epochs_to_90": next(at_90, None) if ok else None,
        "train_seconds": sum((epoch.seconds for epoch in record.history), 0.0),
        "run": run.id,
        "finished_at": record.finished_at,
    }


def _metrics(epoch: Epoch) -> list[float]:
    scores = (epoch.running, epoch.train, epoch.test)
    return [value for s in scores for value in ((s.accuracy, s.loss) if s else (nan, nan))]
