"""The tables of one condition's runs, trials and architectures. Accuracies are fractions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import nan
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from parambudget.analysis.convergence import StepCurve, step_curve
from parambudget.analysis.groups import by_split, entered_steps, task_among
from parambudget.learners.families import learner_of, size_of
from parambudget.planning.arms import Arm
from parambudget.records.datasets import Description
from parambudget.records.histories import Epoch, Score, kept_epoch
from parambudget.records.specs import (
    Combination,
    PlannedRun,
    RunSpec,
    construction_noise,
    spell,
    spelled,
)
from parambudget.store.runs import RunRecord
from parambudget.tasks import Task, task_of
from parambudget.tasks.metrics import Scores

_PARTS = ("running_train", "train", "test")
_SCORES_OF_AN_EPOCH = {
    "running_train": attrgetter("running"),
    **{part: attrgetter(part) for part in ("train", "test", "validation")},
}
_PLACE = ("architecture", "split", "seed")
STEPS_COLUMNS = [*_PLACE, "step", "recent_train_accuracy"]
# Convergence is measured in accuracy, so only a task that counts right answers has these.
_COUNTS = ("epochs_to_90", "steps", "steps_to_threshold", "reached_threshold")
_PASSES_OF_A_STEP = 3  # The backward pass takes twice the FLOPs of the forward pass.
_COUNTS_OF_A_TEXT = ("non_embedding", "tokens")
_OF_NETWORKS = ("parameters", "flops", "epochs", "best_epoch", "batch_size")


@dataclass(frozen=True)
class ScoredRun:
    record: RunRecord
    scores: Scores  # on its held-out rows

    @cached_property
    def curve(self) -> StepCurve:
        return step_curve(self.record)


def runs_table(
    runs: Sequence[PlannedRun],
    stored: Mapping[str, ScoredRun],
    threshold: float,
    by_full_pass: bool = False,
    arms: Sequence[Arm] = (),
) -> pd.DataFrame:
    settings = {(arm.architecture, arm.split): spelled(arm.settings) for arm in arms}
    rows = [
        _run_row(run, stored[run.id], threshold, by_full_pass)
        | {"settings": settings.get((run.architecture, run.spec.split), "")}
        for run in runs
    ]
    return _table(rows)


def epochs_table(runs: Sequence[PlannedRun], stored: Mapping[str, ScoredRun]) -> pd.DataFrame:
    records = [stored[run.id].record for run in runs]
    task, lengths = task_of(records[0].data), [len(record.history) for record in records]
    columns = _places(runs, lengths)
    columns["epoch"] = np.concatenate([np.arange(1, length + 1) for length in lengths])
    columns["train_seconds"] = np.array([e.seconds for r in records for e in r.history], float)
    columns["run"] = pd.array([run.id for run in runs], "str").repeat(lengths)
    for part, score_in in _SCORES_OF_AN_EPOCH.items():
        measures = [
            task.reported(score, record.data) if score else {}
            for record in records
            for score in map(score_in, record.history)
        ]
        for name in (task.score, "loss"):
            columns[f"{part}_{name}"] = np.array([own.get(name, nan) for own in measures], float)
    return pd.DataFrame({name: columns[name] for name in epochs_columns(runs, task)})


def epochs_columns(runs: Sequence[PlannedRun], task: Task) -> list[str]:
    scores = [f"{part}_{name}" for part in _PARTS for name in (task.score, "loss")]
    columns = [*_PLACE, "epoch", *scores, "train_seconds", "run"]
    if any(run.spec.patience for run in runs):
        columns += [f"validation_{task.score}", "validation_loss"]
    return columns


def steps_table(runs: Sequence[PlannedRun], stored: Mapping[str, ScoredRun]) -> pd.DataFrame:
    curves = [stored[run.id].curve for run in runs]
    columns = _places(runs, [len(curve.steps) for curve in curves])
    columns["step"] = np.concatenate([curve.steps for curve in curves])
    columns["recent_train_accuracy"] = np.concatenate([curve.accuracies for curve in curves])
    return pd.DataFrame(columns)


def _place(run: PlannedRun) -> dict[str, object]:
    return dict(zip(_PLACE, (run.architecture, run.spec.split, run.spec.seed), strict=True))


def _places(runs: Sequence[PlannedRun], rows: Sequence[int]) -> dict[str, Any]:
    """The first columns of a table that has so many rows for each run."""
    places = pd.DataFrame(map(_place, runs))
    return {name: places[name].array.repeat(rows) for name in _PLACE}


def summary_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Means and SDs (by n − 1) for each architecture. Diverged runs are only counted.

    With several splits, the SDs are those of the splits' means, and the settings the commonest.
    """
    task = task_among(runs.columns)
    score, gap = task.score, task.gap.name
    main = [f"test_{score}", f"running_train_{score}", f"train_{score}", gap, f"full_pass_{gap}"]
    main += ["test_loss", "epochs_to_90", "train_seconds"]
    further = [*(m.name for m in task.test_metrics if m.name not in main), "best_epoch"]
    rows = []
    for name, group in runs.groupby("architecture", sort=False):
        ok = group[group["status"] == "ok"]
        usual = group.iloc[commonest(group["settings"].tolist())]
        row = {
            "architecture": name,
            "widths": usual["widths"],
            "parameters": usual["parameters"],
            "seeds": len(ok),
            "diverged": len(group) - len(ok),
        }
        if "epochs_to_90" in runs:
            row["reached_90"] = ok["epochs_to_90"].count()
        row |= _means_and_sds(ok, main)
        if "steps" in runs:
            steps = by_split(entered_steps(ok).astype(float), ok)
            row["reached_threshold"] = ok["steps_to_threshold"].count() if steps.count() else None
            row |= {"steps_to_threshold_mean": steps.mean(), "steps_to_threshold_sd": steps.std()}
        shared = ("learning_rate", "flops", "family", "options", "settings")
        row |= {column: usual[column] for column in shared}
        row |= _means_and_sds(ok, further)
        if "tokens" in runs:
            row["non_embedding"] = usual["non_embedding"]
            for column in ("tokens", "training_flops"):
                row[f"{column}_mean"] = ok[column].astype(float).mean()
        rows.append(row)
    return _table(rows)


def commonest(settings: Sequence[str]) -> int:
    """The position of the first among the commonest."""
    return settings.index(Counter(settings).most_common(1)[0][0])


def usual_arms(arms: Sequence[Arm]) -> list[Arm]:
    """For each condition and architecture, an arm with the settings that most splits chose."""
    splits = defaultdict(list)
    for arm in arms:
        splits[arm.condition, arm.architecture].append(arm)
    return [own[commonest([spelled(arm.settings) for arm in own])] for own in splits.values()]


def _means_and_sds(runs: pd.DataFrame, columns: Sequence[str]) -> dict[str, float]:
    summary = {}
    for column in filter(runs.__contains__, columns):
        # A mean over only the runs that reached 90% would flatter a slow architecture.
        values = by_split(runs[column].astype(float), runs)
        summary[f"{column}_mean"] = values.mean(skipna=False)
        summary[f"{column}_sd"] = values.std(skipna=False)
    return summary


def score_columns(part: str, score: Score | None, data: Description) -> dict[str, float]:
    """A score and its loss as columns; for a regression, in the target's units and their square."""
    task = task_of(data)
    measures = task.reported(score, data) if score else {}
    return {f"{part}_{name}": measures.get(name, nan) for name in (task.score, "loss")}


def measure_columns(part: str, measures: Scores, task: Task) -> dict[str, float]:
    """Every measure of the task as a column, with the two of `score_columns` first."""
    columns = _measures_by_column(part, task).items()
    return {column: nan if (v := measures.get(name)) is None else v for column, name in columns}


@cache
def _measures_by_column(part: str, task: Task) -> dict[str, str]:
    names = [task.score, "loss", *(metric.measure for metric in task.test_metrics)]
    return {f"{part}_{name}": name for name in names}


def _table(rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    for name in table.columns.intersection([*_COUNTS, *_OF_NETWORKS, *_COUNTS_OF_A_TEXT, "rounds"]):
        table[name] = table[name].astype("Int64")
    return table


def _run_row(
    run: PlannedRun, stored: ScoredRun, threshold: float, by_full_pass: bool
) -> dict[str, object]:
    record = stored.record
    ok, task, curve = record.status == "ok", task_of(record.data), stored.curve
    final = _scores(record.kept, record.data)
    running, full_pass, test = (final[f"{part}_{task.score}"] for part in _PARTS)
    training = full_pass if by_full_pass else running
    at_90 = (n for n, e in enumerate(record.history, 1) if (e.running.accuracy or 0) >= 0.9)
    higher, is_fit = task.test.higher_is_better, run.spec.is_estimator
    row = {
        **_place(run),
        "widths": " ".join(map(str, run.spec.widths)),
        "parameters": record.parameters,
        "status": record.status,
        "epochs": len(record.history),
        **final,
        task.gap.name: training - test if higher else test - training,
        f"full_pass_{task.gap.name}": full_pass - test if higher else test - full_pass,
        "epochs_to_90": next(at_90, None) if ok else None,
        "train_seconds": sum((epoch.seconds for epoch in record.history), 0.0),
        "run": run.id,
        "finished_at": record.finished_at,
        "steps": curve.steps[-1] if ok and len(curve.steps) else None,
        "steps_to_threshold": curve.first_at(threshold) if ok else None,
        "learning_rate": run.spec.learning_rate,
        "flops": None
        if is_fit
        else size_of(run.spec, record.data.inputs, record.data.outputs).flops,
        **family_columns(run.spec),
        **measure_columns("test", stored.scores, task),
        "best_epoch": kept_epoch(record.history) if ok else None,
        "batch_size": run.spec.batch_size,
    }
    if is_fit:
        row |= dict.fromkeys(_OF_NETWORKS) | {"learning_rate": nan}
        row |= {"train_seconds": record.fit_seconds, "rounds": record.rounds}
    else:
        row |= _effort(record)
    return {n: value for n, value in row.items() if task.counts_right_answers or n not in _COUNTS}


def _effort(record: RunRecord) -> dict[str, float]:
    """What a language model's training has cost, in all the epochs that it ran."""
    spec, data = record.spec, record.data
    if not (spec.model.context and spec.size):
        return {}
    windows = spec.examples_seen(len(record.history), data.train_examples)
    return {
        "non_embedding": spec.size.non_embedding,
        "tokens": windows * spec.model.context,
        "training_flops": float(_PASSES_OF_A_STEP * spec.size.flops * windows),
    }


def _scores(epoch: Epoch | None, data: Description) -> dict[str, float]:
    scores = (epoch.running, epoch.train, epoch.test) if epoch else (None, None, None)
    columns: dict[str, float] = {}
    for part, score in zip(_PARTS, scores, strict=True):
        columns |= score_columns(part, score, data)
    return columns


def family_columns(spec: RunSpec) -> dict[str, str]:
    """The columns that, with the widths, tell networks apart."""
    options = spelled(dict(spec.model.options))
    if (noise := construction_noise(spec.init)) is not None:
        options = f"start=construction noise={noise!r}"
    return {"family": spec.model.family, "options": options}


def parameters_table(arms: Sequence[Arm]) -> pd.DataFrame:
    def row(arm: Arm) -> dict[str, object]:
        size = arm.network.size
        return {
            "architecture": arm.architecture,
            "widths": " ".join(map(str, arm.network.widths)),
            "parameters": size.parameters,
            "budget": arm.budget,
            "off_budget": arm.budget and arm.counted - arm.budget,
            "first_layer": size.first_layer,
            "later_layers": size.later_layers,
            "output_layer": size.output_layer,
            "normalisation": size.normalisation,
            "flops": size.flops,
            **family_columns(arm.spec),
            "settings": spelled(arm.settings),
            "count": arm.count,
            "non_embedding": size.non_embedding,
        }

    return pd.DataFrame(map(row, arms)).astype({"budget": "Int64", "off_budget": "Int64"})


def trial_rows(
    combination: Combination, is_chosen: bool, stored: Mapping[str, ScoredRun]
) -> Iterator[dict[str, object]]:
    """A row for each trial, whose stored `test` scores are those of the validation part."""
    # As text, since a user's arguments can be of any type.
    tried = {
        name: spell(value) if name.startswith("arguments.") else value
        for name, value in combination.settings.items()
    }
    for trial in combination.trials:
        record, scores = stored[trial.id].record, stored[trial.id].scores
        yield {
            **_place(trial),
            "learning_rate": nan if trial.spec.is_estimator else trial.spec.learning_rate,
            "status": record.status,
            "chosen": is_chosen,
            "run": trial.id,
            "trial": combination.number,
            "settings": trial.trying,
            "best_epoch": kept_epoch(record.history) if record.kept else None,
            **measure_columns("validation", scores, task_of(record.data)),
            **tried,
        }


def tuning_table(rows: Sequence[Mapping[str, object]], task: Task) -> pd.DataFrame:
    score, loss, *further = measure_columns("validation", {}, task)
    columns = ["architecture", "split", "learning_rate", "seed", "status", score, loss, "chosen"]
    columns += ["run", *further, "trial", "settings", "best_epoch"]
    columns += (name for row in rows for name in row)
    # As objects, so that whole numbers stay whole beside the rows of other architectures.
    return pd.DataFrame(rows, columns=list(dict.fromkeys(columns)), dtype=object)


def baselines_table(
    splits: Sequence[Sequence[PlannedRun]], stored: Mapping[str, ScoredRun], task: Task
) -> pd.DataFrame:
    def row(split: int, run: PlannedRun) -> list[object]:
        record, scores = stored[run.id].record, stored[run.id].scores
        is_fitted, notes = record.status == "ok", [record.note] if record.note else []
        if is_fitted and run.spec.class_weights == "balanced":
            notes.insert(0, "with balanced class weights")
        measures = measure_columns("test", scores, task).values()
        model, is_rough = learner_of(run.spec).title, is_fitted and bool(record.note)
        return [split, run.architecture, *measures, model, "; ".join(notes), is_rough, run.id]

    rows = [row(split, run) for split, runs in enumerate(splits) for run in runs]
    metrics = measure_columns("test", {}, task)
    columns = ["split", "baseline", *metrics, "model", "note", "rough", "run"]
    return pd.DataFrame(rows, columns=columns)
