"""From a plan's stored runs to its tables, its provenance and its filled-in study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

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
from parambudget.analysis.overall import DatasetResults, overall_table
from parambudget.analysis.provenance import write_provenance
from parambudget.analysis.tables import (
    ScoredRun,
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
from parambudget.planning.cells import Cell
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.planning.describing import write_profiles
from parambudget.planning.earlier_runs import add_missing_outputs
from parambudget.planning.plan import StudyPlan
from parambudget.planning.tuning import with_choices
from parambudget.records.specs import PlannedRun
from parambudget.store.outputs import lacks_outputs, read_predictions, scores_of
from parambudget.store.runs import RunRecord, RunStore
from parambudget.study.conditions import Condition, conditions
from parambudget.study.reading import write_study
from parambudget.system.errors import InputError
from parambudget.system.files import value_checksum, write_atomically, write_json
from parambudget.tasks import task_of

Tables = dict[str, pd.DataFrame]
Stored = Mapping[str, ScoredRun]  # by id


def aggregate(plan: StudyPlan, store: RunStore, later_tables: Sequence[str] = ()) -> None:
    """`later_tables` are removed, since their stage may fail and they speak of other runs."""
    records: dict[str, RunRecord] = {}
    tables, folder = {}, plan.folder
    # One dataset at a time, since the histories of many thousands of runs take gigabytes.
    for dataset in plan.datasets:
        stored = _read_runs(plan, dataset, store)
        tables[dataset.name] = [
            (each, _tables_under(each, dataset, stored, store))
            for each in conditions(dataset.study)
        ]
        records |= {run: replace(each.record, history=()) for run, each in stored.items()}
    whole = {each.name: _over_conditions(tables[each.name], each) for each in plan.datasets}
    joint = {
        name: over_datasets({dataset: own[name] for dataset, own in whole.items()})
        for name in next(iter(whole.values()))
    } | _over_budgets_and_datasets(plan, tables)
    write_profiles(plan)
    for name in later_tables:
        folder.table(name).unlink(missing_ok=True)
    write_json(folder.aggregated_plan, plan.model_dump(mode="json"))
    write_provenance(plan, records)
    write_study(plan.study, folder.config)
    checksums = {run: store.checksum(run) for run in records}
    write_atomically(folder.aggregated_runs, value_checksum(checksums))
    # The runs come last, since `load` opens no folder without them.
    for name in sorted(joint, key=lambda name: name == "runs"):
        write_table(joint[name], folder.table(name))
    diverged = (joint["runs"]["status"] != "ok").sum()
    print(f"Runs aggregated: {len(plan.runs):,}, of which diverged: {diverged:,}")


def _read_runs(plan: StudyPlan, dataset: DatasetPlan, store: RunStore) -> Stored:
    """A dataset's trials, the runs that those have chosen, and its baselines."""
    stored = _scored(plan, dataset.trials, store)
    chosen = with_choices(dataset.runs, store, lambda trial: stored[trial].scores)
    return stored | _scored(plan, [*chosen, *dataset.baselines], store)


def _scored(plan: StudyPlan, runs: Sequence[PlannedRun], store: RunStore) -> dict[str, ScoredRun]:
    def scored(run: str) -> ScoredRun:
        record = store.record(run)
        return ScoredRun(record, scores_of(store, run, record))

    def needs_outputs(run: PlannedRun) -> bool:
        """Trials are many, so one gets its outputs only once a metric needs them."""
        record, scores = stored[run.id].record, stored[run.id].scores
        has_all = all(each.measure in scores for each in task_of(record.data).test_metrics)
        return not (run.is_trial and has_all) and lacks_outputs(store, run.id, record)

    distinct = {run.id: run for run in runs}
    stored = {run: scored(run) for run in distinct}
    earlier = list(filter(needs_outputs, distinct.values()))
    try:
        add_missing_outputs(plan, earlier, store)
    except (InputError, OSError) as error:
        # The other tables need neither the data nor the models, nor a store that can be written.
        print(f"Any metric that those runs have not recorded stays empty: {error}")
    return stored | {run.id: scored(run.id) for run in earlier}


def _tables_under(
    condition: Condition, dataset: DatasetPlan, stored: Stored, store: RunStore
) -> Tables:
    study, analysis, cells = dataset.study, dataset.study.analysis, dataset.cells_under(condition)
    planned = [run for run in dataset.runs if run.condition == condition.name]
    trained = with_choices(planned, store, lambda trial: stored[trial].scores)
    arms = [arm for arm in dataset.arms if arm.condition == condition.name]
    arms = dataset.as_trained(arms, [run.id for run in trained])
    runs = runs_table(trained, stored, analysis.threshold, study.has_gap_by_full_pass, arms)
    # With these, `parambudget compare` needs no other file for the same verdicts.
    runs[f"margin_{analysis.metric}"], answers = analysis.margins.of(analysis.metric), {}
    if study.splits > 1:
        runs["test_share"] = _redrawn_share(dataset, cells[0])
        if dataset.data.pool and dataset.data.groups:
            runs["groups"] = dataset.data.groups
    else:
        answers = _answers(runs, cells[0], store)

    def as_split(table: pd.DataFrame) -> pd.DataFrame:
        return table if study.splits > 1 else table.drop(columns="split")

    runs, baselines = as_split(runs), list(map(dataset.baselines_of, cells))
    return {
        "runs": runs,
        "epochs": as_split(epochs_table(trained, stored)),
        "steps": as_split(steps_table(trained, stored)),
        "summary": summary_table(runs),
        "comparisons": comparisons_table(runs, answers, analysis),
        "parameters": parameters_table(usual_arms(arms)),
        "tuning": as_split(tuning_table(planned, stored, dataset.task)),
        "baselines": as_split(baselines_table(baselines, stored, dataset.task)),
    }


def _answers(runs: pd.DataFrame, cell: Cell, store: RunStore) -> dict[str, dict[str, Answers]]:
    """How each architecture scored on the independent units of the one test part."""
    source, task = cell.data, task_of(cell.data)
    units = units_of(read_planned(source).test_rule) if source.groups or source.has_times else None
    return {
        str(name): collect_answers(
            by_unit(example_scores(*read_predictions(store, run), task), units) for run in ids
        )
        for name, ids in runs[runs["status"] == "ok"].groupby("architecture")["run"]
    }


def _redrawn_share(dataset: DatasetPlan, cell: Cell) -> float:
    """The test share for Nadeau and Bengio's correction.

    Where splits redraw only the validation part, a large test set must not widen the interval.
    """
    data = dataset.data
    if data.turns:
        return 1 / data.groups
    share = data.test_examples / data.examples
    return share if data.pool else min(share, cell.validation.share)


def _over_conditions(parts: Sequence[tuple[Condition, Tables]], dataset: DatasetPlan) -> Tables:
    runs = [(condition, tables["runs"]) for condition, tables in parts]
    whole = {name: joined((c, tables[name]) for c, tables in parts) for name in parts[0][1]}
    return whole | {"interactions": interactions_table(runs, dataset.study.analysis)}


def _over_budgets_and_datasets(
    plan: StudyPlan, tables: Mapping[str, Sequence[tuple[Condition, Tables]]]
) -> Tables:
    varied = conditions(plan.study)
    named = plan.datasets if plan.study.datasets else ()

    def results(dataset: DatasetPlan, number: int, is_test_score: bool = False) -> DatasetResults:
        own, analysis, task = tables[dataset.name][number][1], dataset.study.analysis, dataset.task
        metric = analysis.test_metric(task) if is_test_score else task.metric(analysis.metric)
        return DatasetResults(metric, own["runs"], own["comparisons"])

    def rates(dataset: DatasetPlan) -> pd.DataFrame:
        return exchange_table(
            varied, lambda numbers: curves_of([results(dataset, n, True) for n in numbers])
        )

    def of_all(numbers: list[int]) -> Curves:
        datasets = [[results(dataset, number) for dataset in named] for number in numbers]
        return curves_over_datasets(datasets) if len(named) > 1 else {}

    return {
        "overall": joined(
            (condition, overall_table([results(dataset, number) for dataset in named]))
            for number, condition in enumerate(varied)
        ),
        "exchange": over_datasets({dataset.name: rates(dataset) for dataset in plan.datasets}),
        "overall_exchange": exchange_table(varied, of_all),
    }
