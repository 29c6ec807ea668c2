"""From a plan's stored runs to its tables, provenance and filled-in study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from parambudget.analysis.comparisons import comparisons_table
from parambudget.analysis.condition_columns import joined
from parambudget.analysis.csv_files import write_table
from parambudget.analysis.example_noise import collect_answers
from parambudget.analysis.interactions import interactions_table
from parambudget.analysis.provenance import collect_provenance
from parambudget.analysis.tables import epochs_table, runs_table, steps_table, summary_table
from parambudget.files import value_checksum, write_atomically
from parambudget.planning.plan import Plan
from parambudget.planning.tuning import settled
from parambudget.store.records import RunRecord
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_predictions
from parambudget.study.conditions import Condition, conditions
from parambudget.study.files import write_study


def aggregate(plan: Plan, store: RunStore) -> None:
    records = {run.id: store.record(run.id) for run in settled(plan.runs_by_id.values(), store)}
    folder = plan.folder
    parts = [(c, _tables_under(c, plan, records, store)) for c in conditions(plan.study)]
    for name in parts[0][1]:
        write_table(joined((c, tables[name]) for c, tables in parts), folder.table(name))
    runs = [(condition, tables["runs"]) for condition, tables in parts]
    write_table(interactions_table(runs, plan.study.analysis), folder.table("interactions"))
    collect_provenance(plan, records).write(folder.provenance)
    write_study(plan.study, folder.config)
    checksums = {run: store.checksum(run) for run in records}
    write_atomically(folder.aggregated_runs, value_checksum(checksums))
    diverged = sum(records[run.id].status != "ok" for run in settled(plan.runs, store))
    print(f"Runs aggregated: {len(plan.runs):,}, of which diverged: {diverged:,}")


def _tables_under(
    condition: Condition, plan: Plan, records: Mapping[str, RunRecord], store: RunStore
) -> dict[str, pd.DataFrame]:
    planned = [run for run in settled(plan.runs, store) if run.condition == condition.name]
    runs = runs_table(planned, records, plan.study.analysis.threshold)
    answers = {
        str(name): collect_answers(np.equal(*read_predictions(store, run)) for run in ids)
        for name, ids in runs[runs["status"] == "ok"].groupby("architecture")["run"]
    }
    return {
        "runs": runs,
        "epochs": epochs_table(planned, records),
        "steps": steps_table(planned, records),
        "summary": summary_table(runs),
        "comparisons": comparisons_table(runs, answers, plan.study.analysis),
    }
