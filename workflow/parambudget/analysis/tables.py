"""The tables of one condition's runs, epochs, steps and architectures. Accuracies are fractions."""

from collections.abc import Mapping, Sequence
from math import nan

import numpy as np
import pandas as pd

from parambudget.analysis.convergence import step_curve
from parambudget.planning.runs import PlannedRun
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


def runs_table(
    runs: Sequence[PlannedRun], records: Mapping[str, RunRecord], threshold: float
) -> pd.DataFrame:
    table = pd.DataFrame([_run_row(run, records[run.id], threshold) for run in runs])
    return table.astype(dict.fromkeys(("epochs_to_90", "steps", "steps_to_threshold"), "Int64"))


def epochs_table(runs: Sequence[PlannedRun], records: Mapping[str, RunRecord]) -> pd.DataFrame:
    rows = [
        (run.architecture, run.spec.seed, number, *_metrics(epoch), epoch.seconds, run.id)
        for run in runs
        for number, epoch in enumerate(records[run.id].history, start=1)
    ]
    columns = ["architecture", "seed", "epoch", *_EPOCH_METRICS, "train_seconds", "run"]
    return pd.DataFrame(rows, columns=columns)


def steps_table(runs: Sequence[PlannedRun], records: Mapping[str, RunRecord]) -> pd.DataFrame:
    curves = [step_curve(records[run.id]) for run in runs]
    lengths = [len(curve.steps) for curve in curves]
    return pd.DataFrame(
        {
            "architecture": pd.Series([run.architecture for run in runs]).repeat(lengths).array,
            "seed": np.repeat([run.spec.seed for run in runs], lengths),
            "step": np.concatenate([curve.steps for curve in curves]),
            "recent_train_accuracy": np.concatenate([curve.accuracies for curve in curves]),
        }
    )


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
        steps = entered_steps(ok).astype(float)
        row["reached_threshold"] = ok["steps_to_threshold"].count() if steps.count() else None
        row["steps_to_threshold_mean"], row["steps_to_threshold_sd"] = steps.mean(), steps.std()
        rows.append(row)
    return pd.DataFrame(rows).astype({"reached_threshold": "Int64"})


def entered_steps(runs: pd.DataFrame) -> "pd.Series[int]":
    """Steps to the threshold. A run that never got there enters at the length of its training."""
    return runs["steps_to_threshold"].fillna(runs["steps"])


def _run_row(run: PlannedRun, record: RunRecord, threshold: float) -> dict[str, object]:
    ok = record.status == "ok"
    values = _metrics(record.history[-1]) if ok else [nan] * len(_EPOCH_METRICS)
    final = dict(zip(_EPOCH_METRICS, values, strict=True))
    at_90 = (n for n, epoch in enumerate(record.history, 1) if epoch.running.accuracy >= 0.9)
    curve = step_curve(record)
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
        "steps": curve.steps[-1] if ok and len(curve.steps) else None,
        "steps_to_threshold": curve.first_at(threshold) if ok else None,
    }


def _metrics(epoch: Epoch) -> list[float]:
    scores = (epoch.running, epoch.train, epoch.test)
    return [value for s in scores for value in ((s.accuracy, s.loss) if s else (nan, nan))]
