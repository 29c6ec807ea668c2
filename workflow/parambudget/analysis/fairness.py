"""The tables that show a comparison to be fair: where parameters sit, and how rates were chosen."""

from collections.abc import Mapping, Sequence

import pandas as pd

from parambudget.analysis.tables import score_columns
from parambudget.data.dataset import Description
from parambudget.planning.budget import Frame
from parambudget.planning.runs import PlannedRun
from parambudget.planning.tuning import best_rate
from parambudget.store.records import RunRecord
from parambudget.study.model import Shape, Study


def parameters_table(
    study: Study, widths: Mapping[str, Sequence[int]], frame: Frame
) -> pd.DataFrame:
    def row(name: str) -> dict[str, object]:
        parts, shape = frame.parts(widths[name]), study.architectures[name]
        count, budget = sum(parts.values()), shape.budget if isinstance(shape, Shape) else None
        return {
            "architecture": name,
            "widths": " ".join(map(str, widths[name])),
            "parameters": count,
            "budget": budget,
            "off_budget": budget and count - budget,
            **parts,
        }

    return pd.DataFrame(map(row, widths)).astype({"budget": "Int64", "off_budget": "Int64"})


def tuning_table(
    runs: Sequence[PlannedRun], records: Mapping[str, RunRecord], data: Description
) -> pd.DataFrame:
    """A row for each trial. Its `test` is the validation set."""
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
