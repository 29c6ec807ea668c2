"""The tables of one condition's runs, trials and architectures. Accuracies are fractions."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from parambudget.analysis.convergence import step_curve
from parambudget.analysis.groups import by_split, entered_steps, task_among
from parambudget.learners.families import learner_of, size_of
from parambudget.planning.arms import Arm
from parambudget.planning.tuning import best_of
from parambudget.records.datasets import Description
from parambudget.records.histories import Epoch, Score, kept_epoch
from parambudget.records.specs import PlannedRun, RunSpec, construction_noise, spell, spelled
from parambudget.store.runs import RunRecord
from parambudget.tasks import Task, task_of
from parambudget.tasks.metrics import Scores

_PARTS = ("running_train", "train", "test")
_PLACE = ("architecture", "split", "seed")
# Convergence is measured in accuracy, so only a task that counts right answers has these.
_COUNTS = ("epochs_to_90", "steps", "steps_to_threshold", "reached_threshold")


@dataclass(frozen=True)
class ScoredRun:
    record: RunRecord
    scores: Scores  # on its held-out rows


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
    return _table(rows).astype({"best_epoch": "Int64"})


def epochs_table(runs: Sequence[PlannedRun], stored: Mapping[str, ScoredRun]) -> pd.DataFrame:
    records = {run.id: stored[run.id].record for run in runs}
    rows = [
        (*_place(run), n, *_scores(epoch, records[run.id].data).values(), epoch.seconds, run.id)
        for run in runs
        for n, epoch in enumerate(records[run.id].history, start=1)
    ]
    columns = [*_PLACE, "epoch", *_scores(None, records[runs[0].id].data), "train_seconds", "run"]
    table = pd.DataFrame(rows, columns=columns)
    if not any(run.spec.patience for run in runs):
        return table
    own = (records[run.id] for run in runs)
    validated = [score_columns("validation", e.validation, r.data) for r in own for e in r.history]
    return table.join(pd.DataFrame(validated))


def _place(run: PlannedRun) -> tuple[str, int, int]:
    return run.architecture, run.spec.split, run.spec.seed


def steps_table(runs: Sequence[PlannedRun], stored: Mapping[str, ScoredRun]) -> pd.DataFrame:
    curves = [step_curve(stored[run.id].record) for run in runs]
    lengths = [len(curve.steps) for curve in curves]
    return pd.DataFrame(
        {
            "architecture": pd.Series([run.architecture for run in runs]).repeat(lengths).array,
            "split": np.repeat([run.spec.split for run in runs], lengths),
            "seed": np.repeat([run.spec.seed for run in runs], lengths),
            "step": np.concatenate([curve.steps for curve in curves]),
            "recent_train_accuracy": np.concatenate([curve.accuracies for curve in curves]),
        }
    )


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
        rows.append(row | _means_and_sds(ok, further))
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
    names = dict.fromkeys([task.score, "loss", *(metric.measure for metric in task.test_metrics)])
    return {f"{part}_{n}": nan if (v := measures.get(n)) is None else v for n in names}


def _table(rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    return pd.DataFrame(rows).astype({name: "Int64" for name in _COUNTS if name in rows[0]})


def _run_row(
    run: PlannedRun, stored: ScoredRun, threshold: float, by_full_pass: bool
) -> dict[str, object]:
    record = stored.record
    ok, task, curve = record.status == "ok", task_of(record.data), step_curve(record)
    final = _scores(record.kept, record.data)
    running, full_pass, test = (final[f"{part}_{task.score}"] for part in _PARTS)
    training = full_pass if by_full_pass else running
    at_90 = (n for n, e in enumerate(record.history, 1) if (e.running.accuracy or 0) >= 0.9)
    higher = task.test.higher_is_better
    row = {
        **dict(zip(_PLACE, _place(run), strict=True)),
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
        "flops": size_of(run.spec, record.data.inputs, record.data.outputs).flops,
        **family_columns(run.spec),
        **measure_columns("test", stored.scores, task),
        "best_epoch": kept_epoch(record.history) if ok else None,
        "batch_size": run.spec.batch_size,
    }
    return {n: value for n, value in row.items() if task.counts_right_answers or n not in _COUNTS}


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
            "off_budget": arm.budget and size.parameters - arm.budget,
            "first_layer": size.first_layer,
            "later_layers": size.later_layers,
            "output_layer": size.output_layer,
            "normalisation": size.normalisation,
            "flops": size.flops,
            **family_columns(arm.spec),
            "settings": spelled(arm.settings),
        }

    return pd.DataFrame(map(row, arms)).astype({"budget": "Int64", "off_budget": "Int64"})


def tuning_table(
    runs: Sequence[PlannedRun], stored: Mapping[str, ScoredRun], task: Task
) -> pd.DataFrame:
    """A row for each trial, whose stored `test` scores are those of the validation part."""
    rows = []
    for sweep in dict.fromkeys(run.sweep for run in runs if run.sweep):
        scores = [[stored[trial.id].scores for trial in own.trials] for own in sweep.combinations]
        chosen = best_of(sweep, scores)
        for combination in sweep.combinations:
            # As text, since a user's arguments can be of any type.
            tried = {
                n: spell(v) if n.startswith("arguments.") else v
                for n, v in combination.settings.items()
            }
            for trial in combination.trials:
                record = stored[trial.id].record
                row = {
                    **dict(zip(_PLACE, _place(trial), strict=True)),
                    "learning_rate": trial.spec.learning_rate,
                    "status": record.status,
                    "chosen": combination is chosen,
                    "run": trial.id,
                    "trial": combination.number,
                    "settings": trial.trying,
                    "best_epoch": kept_epoch(record.history) if record.kept else None,
                }
                rows.append(
                    row | measure_columns("validation", stored[trial.id].scores, task) | tried
                )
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
