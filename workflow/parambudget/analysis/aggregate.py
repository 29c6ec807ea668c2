"""From a plan's stored runs to its tables, its provenance and its filled-in study.

The histories of many thousands of runs take gigabytes. So the runs are read a few at a time, and
their rows of epochs.csv and steps.csv are written at once.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from parambudget.analysis.best import best_table, overall_best_table
from parambudget.analysis.comparisons import comparisons_table
from parambudget.analysis.csv_files import csv_header, csv_rows, joined, over_datasets, write_table
from parambudget.analysis.evidence import AgainstBaselines, examples_of, scores_by_example
from parambudget.analysis.exchange import Curves, curves_of, curves_over_datasets, exchange_table
from parambudget.analysis.groups import ByExample, groups_of
from parambudget.analysis.interactions import interactions_table
from parambudget.analysis.overall import DatasetResults, overall_table
from parambudget.analysis.provenance import Origin, write_provenance
from parambudget.analysis.samples import samples_table
from parambudget.analysis.tables import (
    STEPS_COLUMNS,
    ScoredRun,
    baselines_table,
    epochs_columns,
    epochs_table,
    parameters_table,
    runs_table,
    steps_table,
    summary_table,
    trial_rows,
    tuning_table,
    usual_arms,
)
from parambudget.planning.cells import Cell
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.planning.describing import write_profiles
from parambudget.planning.earlier_runs import add_missing_outputs
from parambudget.planning.plan import StudyPlan
from parambudget.planning.tuning import as_chosen, chosen_in
from parambudget.records.specs import PlannedRun
from parambudget.store.outputs import lacks_outputs, scores_of
from parambudget.store.runs import RunStore
from parambudget.study.conditions import Condition, conditions
from parambudget.study.reading import write_study
from parambudget.system.errors import InputError
from parambudget.system.files import atomic_file, value_checksum, write_atomically, write_json
from parambudget.tasks import task_of
from parambudget.tasks.metrics import Metric

Tables = dict[str, pd.DataFrame]
Stored = Mapping[str, ScoredRun]  # by id

# How many runs are read together: at most so many, with about so many epochs in all.
_RUNS_AT_ONCE, _EPOCHS_AT_ONCE = 200, 10_000


@dataclass(frozen=True, eq=False)
class _Part:
    """One dataset under one condition, with the runs that its trials have chosen."""

    dataset: DatasetPlan
    condition: Condition
    runs: list[PlannedRun]
    tuning: pd.DataFrame

    def as_split(self, table: pd.DataFrame) -> pd.DataFrame:
        return table if self.dataset.study.splits > 1 else table.drop(columns="split")

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """Its rows with the columns that they have in the study's table."""
        return over_datasets({self.dataset.name: joined([(self.condition, self.as_split(table))])})


@dataclass(frozen=True)
class _Tabulated:
    """The tables of a part, with what else the tests between conditions need of its runs."""

    condition: Condition
    tables: Tables
    by_example: ByExample | None

    def results(self, metric: Metric) -> DatasetResults:
        runs, comparisons = self.tables["runs"], self.tables["comparisons"]
        return DatasetResults(
            metric, runs, comparisons, self.by_example, self.condition.study.analysis.against
        )


class _Reader:
    """Reads and scores runs, and remembers of each only its checksum and its origin."""

    def __init__(self, plan: StudyPlan, store: RunStore) -> None:
        self._plan, self.store = plan, store
        self.checksums: dict[str, str] = {}
        self.origins: dict[str, Origin] = {}
        self._distinct: dict[Origin, Origin] = {}

    def read(self, runs: Sequence[PlannedRun]) -> Stored:
        def needs_outputs(run: PlannedRun) -> bool:
            """Trials are many, so one gets its outputs only once a metric needs them."""
            record, scores = stored[run.id].record, stored[run.id].scores
            if not lacks_outputs(self.store, run.id, record):
                return False
            has_all = all(each.measure in scores for each in task_of(record.data).test_metrics)
            return not (run.is_trial and has_all)

        distinct = {run.id: run for run in runs}
        stored = {run: self._scored(run) for run in distinct}
        earlier = list(filter(needs_outputs, distinct.values()))
        try:
            add_missing_outputs(self._plan, earlier, self.store)
        except (InputError, OSError) as error:
            # The other tables need neither the data nor the models, nor a writable store.
            print(f"Any metric that those runs have not recorded stays empty: {error}")
        return stored | {run.id: self._scored(run.id) for run in earlier}

    def _scored(self, run: str) -> ScoredRun:
        record = self.store.record(run)
        origin = Origin.of(record)
        self.origins[run] = self._distinct.setdefault(origin, origin)
        self.checksums[run] = self.store.checksum(run)
        return ScoredRun(record, scores_of(self.store, run, record))


Append = Callable[[_Part, pd.DataFrame], None]


def aggregate(plan: StudyPlan, store: RunStore, later_tables: Sequence[str] = ()) -> None:
    """`later_tables` are removed, since their stage may fail and they speak of other runs."""
    reader, folder = _Reader(plan, store), plan.folder
    parts = [part for dataset in plan.datasets for part in _parts_of(dataset, reader)]
    of_epochs = {part: epochs_columns(part.runs, part.dataset.task) for part in parts}
    with (
        _long_table(folder.table("epochs"), of_epochs) as add_epochs,
        _long_table(folder.table("steps"), dict.fromkeys(parts, STEPS_COLUMNS)) as add_steps,
    ):
        whole, results = {}, {}
        for dataset in plan.datasets:
            own = [
                _tables_of(part, reader, add_epochs, add_steps)
                for part in parts
                if part.dataset is dataset
            ]
            whole[dataset.name] = _over_conditions(own, dataset)
            # Without the scores by example, which would fill the memory over many datasets.
            primary = dataset.task.metric(dataset.study.analysis.metric)
            results[dataset.name] = [
                replace(each.results(primary), by_example=None) for each in own
            ]
        joint = {
            name: _with_splits(over_datasets({d: own[name] for d, own in whole.items()}))
            for name in next(iter(whole.values()))
        } | _over_datasets(plan, results)
        write_profiles(plan)
        for name in later_tables:
            folder.table(name).unlink(missing_ok=True)
    write_json(folder.aggregated_plan, plan.model_dump(mode="json"))
    write_provenance(plan, _ids_in_order(plan, parts), reader.origins)
    write_study(plan.study, folder.config)
    write_atomically(folder.aggregated_runs, value_checksum(reader.checksums))
    # The runs come last, since `load` opens no folder without them.
    for name in sorted(joint, key=lambda name: name == "runs"):
        write_table(joint[name], folder.table(name))
    diverged = (joint["runs"]["status"] != "ok").sum()
    print(f"Runs aggregated: {len(plan.runs):,}, of which diverged: {diverged:,}")


def _parts_of(dataset: DatasetPlan, reader: _Reader) -> Iterator[_Part]:
    for condition in conditions(dataset.study):
        planned = [run for run in dataset.runs if run.condition == condition.name]
        chosen, rows = {}, list[dict[str, object]]()
        for sweep in dict.fromkeys(run.sweep for run in planned if run.sweep):
            stored = reader.read(sweep.trials)
            scores = {trial: own.scores for trial, own in stored.items()}
            chosen[sweep] = chosen_in(sweep, reader.store, scores.__getitem__)
            for combination in sweep.combinations:
                rows += trial_rows(combination, combination is chosen[sweep], stored)
        runs = [as_chosen(run, chosen[run.sweep]) if run.sweep else run for run in planned]
        yield _Part(dataset, condition, runs, tuning_table(rows, dataset.task))


def _ids_in_order(plan: StudyPlan, parts: Sequence[_Part]) -> list[str]:
    """Each dataset's trials, and then its runs."""
    runs = []
    for dataset in plan.datasets:
        runs += dataset.trials
        runs += (run for part in parts if part.dataset is dataset for run in part.runs)
    return list(dict.fromkeys(run.id for run in runs))


def _with_splits(table: pd.DataFrame) -> pd.DataFrame:
    """Beside datasets that have several splits, a lone one is split 0."""
    return table.assign(split=table["split"].fillna(0).astype(int)) if "split" in table else table


@contextmanager
def _long_table(path: Path, columns: Mapping[_Part, list[str]]) -> Iterator[Append]:
    """Write a table piece by piece. It has the columns of all parts, and appears at the end."""
    empty = pd.concat(part.labelled(pd.DataFrame(columns=own)) for part, own in columns.items())

    def append(part: _Part, rows: pd.DataFrame) -> None:
        file.writelines(csv_rows(_with_splits(part.labelled(rows).reindex(columns=empty.columns))))

    with atomic_file(path) as file:
        file.write(csv_header(empty))
        yield append


def _tables_of(part: _Part, reader: _Reader, add_epochs: Append, add_steps: Append) -> _Tabulated:
    dataset, study, analysis = part.dataset, part.dataset.study, part.dataset.study.analysis
    arms = [arm for arm in dataset.arms if arm.condition == part.condition.name]
    arms = dataset.as_trained(arms, [run.id for run in part.runs])

    def rows_of(some: Sequence[PlannedRun]) -> pd.DataFrame:
        stored = reader.read(some)
        add_epochs(part, epochs_table(some, stored))
        add_steps(part, steps_table(some, stored))
        return runs_table(some, stored, analysis.threshold, study.has_gap_by_full_pass, arms)

    epochs = max(run.spec.epochs for run in part.runs)
    at_once = min(_RUNS_AT_ONCE, math.ceil(_EPOCHS_AT_ONCE / epochs))
    pieces = (part.runs[start : start + at_once] for start in range(0, len(part.runs), at_once))
    runs = pd.concat(map(rows_of, pieces), ignore_index=True)
    cells = dataset.cells_under(part.condition)
    # With these, `parambudget compare` needs no other file.
    runs[f"margin_{analysis.metric}"] = analysis.margins.of(analysis.metric)
    if dataset.name:
        runs["margin_error_ratio"] = analysis.margins.error_ratio
    if study.splits > 1:
        runs["test_share"] = _redrawn_share(dataset, cells[0])
        if dataset.data.pool and dataset.data.groups and not dataset.data.folds:
            runs["groups"] = dataset.data.groups
    runs, baselines = part.as_split(runs), list(map(dataset.baselines_of, cells))
    fitted = reader.read([run for of_a_split in baselines for run in of_a_split])
    examples = examples_of(dataset, cells[0])
    by_example = scores_by_example(part.runs, examples, reader.store) if examples else None
    scores = {run: own.scores for run, own in fitted.items()}
    against = AgainstBaselines(runs, by_example, baselines, scores, dataset, reader.store)
    if dataset.name and fitted:
        runs["beats_trivial"] = runs["architecture"].map(against.beat_trivial()).astype("Int64")
    primary, pairs = (
        dataset.task.metric(analysis.metric),
        comparisons_table(runs, by_example, analysis),
    )
    tables = {
        "runs": runs,
        "summary": summary_table(runs),
        "comparisons": pairs,
        "baseline_comparisons": against.comparisons(),
        "best": best_table(
            groups_of(runs, primary, by_example),
            primary.higher_is_better,
            study.sweeps,
            pairs[pairs["metric"] == primary.name],
        ),
        "parameters": parameters_table([a for a in usual_arms(arms) if not a.is_estimator]),
        "samples": samples_table(part.runs, reader.store),
        "tuning": part.as_split(part.tuning),
        "baselines": part.as_split(baselines_table(baselines, fitted, dataset.task)),
    }
    return _Tabulated(part.condition, tables, by_example if examples and examples.decide else None)


def _redrawn_share(dataset: DatasetPlan, cell: Cell) -> float:
    """The test share for Nadeau and Bengio's correction.

    Where splits redraw only the validation part, a large test set must not widen the interval.
    """
    data = dataset.data
    if data.turns:
        return 1 / data.groups
    share = data.test_examples / data.examples
    return share if data.pool else min(share, cell.validation.share)


def _over_conditions(parts: Sequence[_Tabulated], dataset: DatasetPlan) -> Tables:
    analysis = dataset.study.analysis
    metric = analysis.test_metric(dataset.task)

    def curves(numbers: list[int]) -> Curves:
        return curves_of([parts[number].results(metric) for number in numbers])

    runs = [(part.condition, part.tables["runs"], part.by_example) for part in parts]
    whole = {name: joined((p.condition, p.tables[name]) for p in parts) for name in parts[0].tables}
    return whole | {
        "interactions": interactions_table(runs, analysis),
        "exchange": exchange_table([part.condition for part in parts], curves),
    }


def _over_datasets(plan: StudyPlan, results: Mapping[str, Sequence[DatasetResults]]) -> Tables:
    """`results` has each dataset's under each condition."""
    varied, margin = conditions(plan.study), plan.study.analysis.margins.error_ratio
    named = [results[name] for name in plan.study.datasets]

    def curves(numbers: list[int]) -> Curves:
        datasets = [[own[number] for own in named] for number in numbers]
        return curves_over_datasets(datasets) if len(named) > 1 else {}

    overall, best = [], []
    for number, condition in enumerate(varied):
        datasets = {name: results[name][number] for name in plan.study.datasets}
        pairs = overall_table(list(datasets.values()), margin)
        overall.append((condition, pairs))
        best.append((condition, overall_best_table(datasets, plan.study.sweeps, pairs)))
    return {
        "overall": joined(overall),
        "overall_best": joined(best),
        "overall_exchange": exchange_table(varied, curves),
    }
