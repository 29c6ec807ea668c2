"""From a plan's stored runs to its tables, provenance and filled-in study."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import get_args

import pandas as pd

from parambudget.analysis.comparisons import comparisons_table
from parambudget.analysis.csv_files import joined, write_table
from parambudget.analysis.example_noise import collect_answers, example_scores
from parambudget.analysis.interactions import interactions_table
from parambudget.analysis.metrics import is_gap_by_full_pass
from parambudget.analysis.tables import (
    baselines_table,
    epochs_table,
    parameters_table,
    runs_table,
    steps_table,
    summary_table,
    tuning_table,
)
from parambudget.data.profile import Profile
from parambudget.planning.earlier_runs import measure_earlier_runs
from parambudget.planning.plan import Plan
from parambudget.planning.tuning import with_choices
from parambudget.records.datasets import Description
from parambudget.store.runs import FORMAT_VERSION, RunRecord, RunStore
from parambudget.store.tensors import read_predictions
from parambudget.study.conditions import Condition, conditions
from parambudget.study.measures import tables_of
from parambudget.study.model import Measure
from parambudget.study.reading import write_study
from parambudget.system.errors import InputError
from parambudget.system.files import JsonRecord, value_checksum, write_atomically
from parambudget.system.machine import commit, software_versions


def aggregate(plan: Plan, store: RunStore) -> None:
    records = _records(plan, store)
    folder = plan.folder
    parts = [(c, _tables_under(c, plan, records, store)) for c in conditions(plan.study)]
    for name in parts[0][1]:
        write_table(joined((c, tables[name]) for c, tables in parts), folder.table(name))
    runs = [(condition, tables["runs"]) for condition, tables in parts]
    write_table(interactions_table(runs, plan.study.analysis), folder.table("interactions"))
    for name in {*tables_of(get_args(Measure))} - {*tables_of(plan.study.inside)}:
        folder.table(name).unlink(missing_ok=True)  # from when the study asked for it
    if isinstance(plan.study.dataset, str):
        folder.data.unlink(missing_ok=True)  # from when the study had other data
    collect_provenance(plan, records).write(folder.provenance)
    write_study(plan.study, folder.config)
    checksums = {run: store.checksum(run) for run in records}
    write_atomically(folder.aggregated_runs, value_checksum(checksums))
    diverged = sum((table["status"] != "ok").sum() for _, table in runs)
    print(f"Runs aggregated: {len(plan.runs):,}, of which diverged: {diverged:,}")


def _records(plan: Plan, store: RunStore) -> dict[str, RunRecord]:
    runs = {run.id: run for run in with_choices(plan.runs_by_id.values(), store)}
    records = {run: store.record(run) for run in runs}
    earlier = [runs[run] for run, record in records.items() if record.lacks_measures]
    try:
        measure_earlier_runs(plan, earlier, store)
    except InputError as error:  # the study's other tables need neither its data nor its models
        print(f"Some metrics of those runs stay empty: {error}")
    return records | {run.id: store.record(run.id) for run in earlier}


def _tables_under(
    condition: Condition, plan: Plan, records: Mapping[str, RunRecord], store: RunStore
) -> dict[str, pd.DataFrame]:
    planned = [run for run in plan.runs if run.condition == condition.name]
    trained = with_choices(planned, store)
    data = records[trained[0].id].data
    first_runs = {(r.condition, r.architecture): r.id for r in trained[:: len(plan.study.seeds)]}
    arms, threshold = plan.trained_arms(first_runs), plan.study.analysis.threshold
    runs = runs_table(trained, records, threshold, is_gap_by_full_pass(plan.study), arms)
    answers = {
        str(name): collect_answers(example_scores(*read_predictions(store, r), data) for r in ids)
        for name, ids in runs[runs["status"] == "ok"].groupby("architecture")["run"]
    }
    return {
        "runs": runs,
        "epochs": epochs_table(trained, records),
        "steps": steps_table(trained, records),
        "summary": summary_table(runs),
        "comparisons": comparisons_table(runs, answers, plan.study.analysis),
        "parameters": parameters_table(arms),
        "tuning": tuning_table(planned, records, data),
    }


@dataclass(frozen=True)
class Provenance(JsonRecord):
    format_version: int
    study: str
    aggregated_at: str
    commit: str | None
    versions: dict[str, str]
    training_code: str
    training_commits: list[str]
    devices: list[str]
    torch_versions: list[str]
    data: Description
    data_checksums: dict[str, str]
    runs: list[str]
    engines: list[str] = field(default_factory=list)  # earlier releases wrote none
    validation_examples: int | None = (
        None  # with tuning or early stopping; the fewest if it is varied
    )
    model_code: dict[str, str] = field(default_factory=dict)  # of each module of a user's models
    varied_data: dict[str, Description] = field(default_factory=dict)  # under their settings


def collect_provenance(plan: Plan, records: Mapping[str, RunRecord]) -> Provenance:
    environments = {env for record in records.values() for env in record.environments}
    described = {record.spec.data: record.data for record in records.values()}
    trained_on = {arm.condition: arm.data.identity for arm in plan.arms}
    # With the whole training part, even where all runs stop early on some of it.
    data = {
        c.data_name: replace(
            described[trained_on[c.name]], train_examples=plan.data_under(c).train_examples
        )
        for c in conditions(plan.study)
    }
    validated = (
        r.data.test_examples if r.spec.seed < 0 else r.validation_examples for r in records.values()
    )
    return Provenance(
        format_version=FORMAT_VERSION,
        study=plan.study.name,
        aggregated_at=datetime.now(UTC).isoformat(timespec="seconds"),
        commit=commit(),
        versions=software_versions(),
        training_code=plan.training_code,
        training_commits=sorted({env.commit for env in environments if env.commit}),
        devices=sorted({env.device for env in environments}),
        torch_versions=sorted({env.torch for env in environments}),
        data=next(iter(data.values())),
        varied_data={} if "" in data else data,
        model_code={
            module: checksum
            for arm in plan.arms
            for each in arm.possible
            for module, checksum in each.network.model.sources
        },
        data_checksums=plan.data.checksums,
        runs=list(records),
        engines=sorted({env.engine or f"reference (torch {env.torch})" for env in environments}),
        validation_examples=min(filter(None, validated), default=None),
    )


def write_baselines(plan: Plan) -> None:
    """Write the table of the baselines that describing the data has fitted, or just its header."""
    folder, tables = plan.folder, []
    whole = None if isinstance(plan.study.dataset, str) else Profile.read(folder.data)
    data = Provenance.read(folder.provenance).data
    for condition in conditions(plan.study):
        profile = whole and whole.varied.get(condition.data_name, whole)
        tables.append((condition, baselines_table(profile, data)))
    write_table(joined(tables), folder.table("baselines"))
