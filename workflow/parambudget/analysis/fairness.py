"""The tables that show a comparison to be fair: where parameters sit, and how rates were chosen."""

from collections.abc import Mapping, Sequence

import pandas as pd

from parambudget.analysis.tables import family_columns, score_columns
from parambudget.planning.arms import Arm
from parambudget.planning.tuning import best_rate
from parambudget.records.datasets import Description
from parambudget.records.specs import PlannedRun
from parambudget.store.format import RunRecord


def parameters_table(arms: Sequence[Arm]) -> pd.DataFrame:
    def row(arm: Arm) -> dict[str, object]:
        size = arm.network.size
        return {
            "architecture": arm.architecture,
            "widths": " ".join(map(str, arm.network.widths)),
            "parameters": size.parameters,
            "budget": arm.budget,
            "off_budget": arm.budget and size.parameters - arm.budget,
            "first_layer": size.first_layer,
            "later_layers": size.later_layers,
            "output_layer": size.output_layer,
            "normalisation": size.normalisation,
            "flops": size.flops,
            **family_columns(arm.spec),
        }

    return pd.DataFrame(map(row, arms)).astype({"budget": "Int64", "off_budget": "Int64"})


def tuning_table(
    runs: Sequence[PlannedRun], records: Mapping[str, RunRecord], data: Description
) -> pd.DataFrame:
    """A row for each trial, whose stored `test` score is that of the validation set."""
    rows = []
    for name, sweep in {run.architecture: run.sweep for run in runs if run.sweep}.items():
        chosen = best_rate([records[trial.id] for trial in sweep])
        for trial in sweep:
            record, rate = records[trial.id], trial.spec.learning_rate
            last = record.history[-1].test if record.status == "ok" else None
            scores = score_columns("validation", last, data).values()
            rows.append(
                (name, rate, trial.spec.seed, record.status, *scores, rate == chosen, trial.id)
            )
    measures = score_columns("validation", None, data)
    columns = ["architecture", "learning_rate", "seed", "status", *measures, "chosen", "run"]
    return pd.DataFrame(rows, columns=columns)
