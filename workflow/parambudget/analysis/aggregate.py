"""From a plan's stored runs to its tables, provenance and filled-in study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from typing import get_args

import pandas as pd

from parambudget.analysis.comparisons import comparisons_table
from parambudget.analysis.csv_files import joined, over_datasets, write_table
from parambudget.analysis.example_noise import (
    Answers,
    by_unit,
    collect_answers,
    example_scores,
    units_of,
)
from parambudget.analysis.exchange import Curves, curves_of, curves_over_datasets, exchange_table
from parambudget.analysis.interactions import interactions_table
from parambudget.analysis.metrics import CLASSIFICATION, REGRESSION, is_gap_by_full_pass
from parambudget.analysis.overall import DatasetResults, overall_table
from parambudget.analysis.tables import (
    baselines_table,
    epochs_table,
    parameters_table,
    runs_table,
    steps_table,
    summary_table,
    tuning_table,
    usual_arms,
)
from parambudget.data.reading import read_planned
from parambudget.data.source import DataSource
from parambudget.planning.describing import read_profiles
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
from parambudget.system.files import JsonRecord, value_checksum, write_atomically, write_json
from parambudget.system.layout import VERDICT_TABLES
from parambudget.system.machine import commit, software_versions

Tables = dict[str, pd.DataFrame]


def aggregate(plan: Plan, store: RunStore) -> None:
    records: dict[str, RunRecord] = {}
    tables, folder = {}, plan.folder
    # One dataset at a time, since the histories of many thousands of runs take gigabytes.
    for part in plan.by_dataset():
        own = _records(part, store)
        tables[part.dataset] = [
            (c, _tables_under(c, part, own, store)) for c in conditions(part.study)
        ]
        records |= {run: replace(record, history=()) for run, record in own.items()}
    whole = {p.dataset: _over_conditions(tables[p.dataset], p) for p in plan.by_dataset()}
    joint = {
        name: over_datasets({dataset: own[name] for dataset, own in whole.items()})
        for name in next(iter(whole.values()))
    } | _over_budgets_and_datasets(plan, tables)
    # Later stages write these anew. If one fails, its old table must not stand beside the new runs.
    for name in (*VERDICT_TABLES, *tables_of(get_args(Measure))):
        folder.table(name).unlink(missing_ok=True)
    write_json(folder.aggregated_plan, plan.model_dump(mode="json"))
    collect_provenance(plan, records).write(folder.provenance)
    write_study(plan.study, folder.config)
    checksums = {run: store.checksum(run) for run in records}
    write_atomically(folder.aggregated_runs, value_checksum(checksums))
    # The runs come last, since `load` opens no folder without them.
    for name in sorted(joint, key=lambda name: name == "runs"):
        write_table(joint[name], folder.table(name))
    diverged = sum((own["runs"]["status"] != "ok").sum() for own in whole.values())
    print(f"Runs aggregated: {len(plan.runs):,}, of which diverged: {diverged:,}")


def _records(plan: Plan, store: RunStore) -> dict[str, RunRecord]:
    read = cache(store.record)
    chosen = with_choices(plan.runs_by_id.values(), store, lambda trial: read(trial).scores)
    runs = {run.id: run for run in chosen}
    records = {run: read(run) for run in runs}
    earlier = [runs[run] for run, record in records.items() if record.lacks_measures]
    try:
        measure_earlier_runs(plan, earlier, store)
    except InputError as error:  # the study's other tables need neither its data nor its models
        print(f"Some metrics of those runs stay empty: {error}")
    return records | {run.id: store.record(run.id) for run in earlier}


def _tables_under(
    condition: Condition, plan: Plan, records: Mapping[str, RunRecord], store: RunStore
) -> Tables:
    planned = [run for run in plan.runs if run.condition == condition.name]
    trained = with_choices(planned, store, lambda trial: records[trial].scores)
    analysis = plan.study.analysis
    data = records[trained[0].id].data
    arms = [arm for arm in plan.arms if arm.condition == condition.name]
    arms = plan.as_trained(arms, [run.id for run in trained])
    runs = runs_table(trained, records, analysis.threshold, is_gap_by_full_pass(plan.study), arms)
    # With these, `parambudget compare` needs no other file for the same verdicts.
    runs[f"margin_{analysis.metric}"], answers = analysis.margins.of(analysis.metric), {}
    if plan.study.splits > 1:
        runs["test_share"] = _redrawn_share(plan, condition)
        if plan.data.pool and plan.data.groups:
            runs["groups"] = plan.data.groups
    else:
        answers = _answers(runs, plan.data_under(condition), data, store)
    runs = _as_split(runs, plan)
    return {
        "runs": runs,
        "epochs": _as_split(epochs_table(trained, records), plan),
        "steps": _as_split(steps_table(trained, records), plan),
        "summary": summary_table(runs),
        "comparisons": comparisons_table(runs, answers, analysis),
        "parameters": parameters_table(usual_arms(arms)),
        "tuning": _as_split(tuning_table(planned, records, data), plan),
    }


def _answers(
    runs: pd.DataFrame, source: DataSource, data: Description, store: RunStore
) -> dict[str, dict[str, Answers]]:
    """How each architecture scored on the independent units of the one test part."""
    units = units_of(read_planned(source).test_rule) if source.groups or source.has_times else None
    return {
        str(name): collect_answers(
            by_unit(example_scores(*read_predictions(store, run), data), units) for run in ids
        )
        for name, ids in runs[runs["status"] == "ok"].groupby("architecture")["run"]
    }


def _redrawn_share(plan: Plan, condition: Condition) -> float:
    """The test share for Nadeau and Bengio's correction.

    Where splits redraw only the validation part, a large test set must not widen the interval.
    """
    if plan.data.turns:
        return 1 / plan.data.groups
    share, validation = (
        plan.data.test_examples / plan.data.examples,
        plan.validated_under(condition).validation,
    )
    return share if plan.data.pool or not validation else min(share, validation.share)


def _as_split(table: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    return table if plan.study.splits > 1 else table.drop(columns="split")


def _over_conditions(parts: Sequence[tuple[Condition, Tables]], plan: Plan) -> Tables:
    runs = [(condition, tables["runs"]) for condition, tables in parts]
    whole = {name: joined((c, tables[name]) for c, tables in parts) for name in parts[0][1]}
    return whole | {"interactions": interactions_table(runs, plan.study.analysis)}


def _over_budgets_and_datasets(
    plan: Plan, tables: Mapping[str, Sequence[tuple[Condition, Tables]]]
) -> Tables:
    parts, varied = plan.by_dataset(), conditions(plan.by_dataset()[0].study)

    def results(part: Plan, number: int, is_test_score: bool = False) -> DatasetResults:
        own, analysis = tables[part.dataset][number][1], part.study.analysis
        task = REGRESSION if part.data.target else CLASSIFICATION
        name = f"test_{analysis.tuning_measure(task is REGRESSION)}"
        metric = task.metric(name if is_test_score else analysis.metric)
        return DatasetResults(metric, own["runs"], own["comparisons"])

    def rates(part: Plan) -> pd.DataFrame:
        return exchange_table(varied, lambda own: curves_of([results(part, n, True) for n in own]))

    def of_all(numbers: list[int]) -> Curves:
        datasets = [[results(part, number) for part in plan.parts] for number in numbers]
        return curves_over_datasets(datasets) if plan.parts[1:] else {}

    return {
        "overall": joined(
            (condition, overall_table([results(part, number) for part in plan.parts]))
            for number, condition in enumerate(varied)
        ),
        "exchange": over_datasets({part.dataset: rates(part) for part in parts}),
        "overall_exchange": exchange_table(varied, of_all),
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
    validation_examples: int | None = None  # of the first split; the fewest, if that is varied
    model_code: dict[str, str] = field(default_factory=dict)  # of each module of a user's models
    varied_data: dict[str, Description] = field(default_factory=dict)  # under their settings
    # In a study of several datasets: that of each. Those above on the data are then the first's.
    datasets: dict[str, "Provenance"] = field(default_factory=dict)


def collect_provenance(plan: Plan, records: Mapping[str, RunRecord]) -> Provenance:
    first, datasets = plan.by_dataset()[0], {}
    for part in plan.parts:
        own = {run: r for run, r in records.items() if r.spec.data in part.data_by_identity}
        datasets[part.dataset] = collect_provenance(part, own)
    environments = {env for record in records.values() for env in record.environments}
    described = {record.spec.data: record.data for record in records.values()}
    trained_on = {arm.condition: arm.data.identity for arm in first.arms if not arm.split}
    # With the whole training part, even where all runs stop early on some of it.
    data = {
        c.data_name: replace(
            described[trained_on[c.name]], train_examples=first.data_under(c).train_examples
        )
        for c in conditions(first.study)
    }
    validated = (
        r.data.test_examples if r.spec.seed < 0 else r.validation_examples
        for r in records.values()
        if not r.spec.split and r.spec.data in first.data_by_identity
    )
    return Provenance(
        format_version=FORMAT_VERSION,
        study=plan.study.name,
        aggregated_at=datetime.now(UTC).isoformat(timespec="seconds"),
        commit=None if plan.dataset else commit(),
        versions={} if plan.dataset else software_versions(),
        datasets=datasets,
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
    profiles, origin = read_profiles(plan, plan.folder), Provenance.read(plan.folder.provenance)

    def table(part: Plan, condition: Condition) -> pd.DataFrame:
        whole, data = profiles.get(part.dataset), origin.datasets.get(part.dataset, origin).data
        splits = whole.varied.get(condition.data_name, whole).baselines if whole else []
        return _as_split(baselines_table(splits, data), plan)

    tables = {
        part.dataset: joined((c, table(part, c)) for c in conditions(part.study))
        for part in plan.by_dataset()
    }
    write_table(over_datasets(tables), plan.folder.table("baselines"))
