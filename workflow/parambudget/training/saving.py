"""What a training job writes to the store, and when.

Waiting for the disk takes longer than a small run. So a job saves at fixed intervals, and writes
all runs that have finished since, with a checkpoint of those that are still training.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from statistics import fmean

import numpy as np

from parambudget.learners.families import learner_of
from parambudget.learners.interface import Fit
from parambudget.records.datasets import Array, Dataset, HeldOut
from parambudget.records.histories import History, State, kept_epoch
from parambudget.records.specs import PlannedRun, describe, how_far
from parambudget.store.outputs import outputs_files
from parambudget.store.runs import (
    CHECKPOINT,
    WEIGHTS,
    Environment,
    FinishedRun,
    RunRecord,
    RunStore,
)
from parambudget.store.tensors import Checkpoint, checkpoint_file, weights_file
from parambudget.system.errors import DISK_FULL
from parambudget.system.files import write_together
from parambudget.tasks import task_of
from parambudget.training.loop import Engine, Outcome, Progress

_MOST_WAITING = 200  # A run that waits to be written keeps its lock file open.
# A group's checkpoints take longer than a lone run's, so they are written less often.
_SHARE_FOR_CHECKPOINTS = 0.05  # of the time
_SECONDS_FOR_A_CHECKPOINT = 0.001  # of one run, until the group's first ones have been timed
_LONGEST_INTERVAL = 30.0

# A run is encoded only as it is written, so that one run's files are in memory at a time.
Unwritten = Callable[[], FinishedRun]


class Saver:
    """Collects the runs that finish within one interval, to wait for the disk just once."""

    def __init__(self, store: RunStore, seconds_between_saves: float) -> None:
        self.store, self._interval = store, seconds_between_saves
        self.errors: list[OSError] = []
        self._runs: list[Unwritten] = []
        self._lines: list[str] = []
        self._locks = ExitStack()
        self._saved_at = time.monotonic()

    def is_due(self, seconds_to_write: float = 0.0) -> bool:
        """Whether it is time for a save that takes so long. An interval of 0 is never stretched."""
        stretched = min(seconds_to_write / _SHARE_FOR_CHECKPOINTS, _LONGEST_INTERVAL)
        interval = max(self._interval, stretched) if self._interval else 0
        return time.monotonic() - self._saved_at >= interval

    def add(self, runs: Sequence[Unwritten], lines: Sequence[str]) -> None:
        self._runs += runs
        self._lines += lines

    def release_later(self, locks: ExitStack) -> None:
        """Hold each run's lock until the run is on disk."""
        self._locks.enter_context(locks)
        if self.is_due() or not 0 < len(self._runs) < _MOST_WAITING:
            self.save()

    def save(self) -> None:
        """Write the finished runs.

        An error is kept for the end of the job, or the run in training would be blamed for it.
        """
        runs, lines, self._runs, self._lines = self._runs, self._lines, [], []
        with self._locks:
            try:
                self.store.finish(encode() for encode in runs)
            except OSError as error:
                if error.errno in DISK_FULL:
                    raise
                self.errors.append(error)
            else:
                for line in lines:
                    print(line)
        self._saved_at = time.monotonic()


class Recorder:
    """Takes checkpoints of the runs that one engine trains, and hands the finished ones on.

    It prints a line of progress only for what is on the disk.
    """

    def __init__(
        self,
        starts: Mapping[PlannedRun, Checkpoint],
        engine: Engine,
        datasets: Sequence[Dataset],
        environment: Environment,
        saver: Saver,
    ) -> None:
        self._runs, self._engine, self._saver = list(starts), engine, saver
        self._datasets = datasets
        self._environments = [
            tuple(dict.fromkeys([*start.environments, environment])) for start in starts.values()
        ]
        # The checkpoints that are still to be written. A run that goes on from a shorter one gets a
        # copy of that checkpoint, since the shorter run may be pruned.
        self._checkpoints = {n: start for n, start in enumerate(starts.values()) if start.history}
        self._seconds_to_write = _SECONDS_FOR_A_CHECKPOINT * len(starts)
        self._has_trained = False
        if self._checkpoints:
            print(
                f"{describe(self._runs)}: going on after epoch {len(self._checkpoints[0].history)}"
            )

    def after_epoch(self, members: Mapping[int, Progress]) -> None:
        self._has_trained = True
        ended = {m: own for m, own in members.items() if own.has_ended(self._runs[m].spec)}
        goes_on = len(ended) < len(members)
        if goes_on and self._saver.is_due(self._seconds_to_write if len(self._runs) > 1 else 0):
            self._save(members)
            return
        # A trial's checkpoint serves only to resume its group, and is not stored with the trial.
        for member, progress in ended.items():
            if goes_on or not self._runs[member].is_trial:
                self._checkpoints[member] = self._checkpoint(member, progress)

    def _save(self, members: Mapping[int, Progress]) -> None:
        began = time.monotonic()
        checkpoints = self._checkpoints | {m: self._checkpoint(m, p) for m, p in members.items()}
        store, self._checkpoints = self._saver.store, {}
        write_together(
            {store.folder(self._runs[member].id) / CHECKPOINT: checkpoint_file(checkpoint)}
            for member, checkpoint in checkpoints.items()
        )
        self._seconds_to_write = time.monotonic() - began
        self._saver.save()
        print(self._progress({member: own.history for member, own in members.items()}))

    def finish(self, outcomes: Sequence[Outcome]) -> None:
        lines = [
            f"{run.label}: diverged in epoch {len(outcome.history) + 1}"
            for run, outcome in zip(self._runs, outcomes, strict=True)
            if outcome.outputs is None
        ]
        sound = {m: o.history for m, o in enumerate(outcomes) if o.outputs is not None}
        if sound and self._has_trained:
            lines.append(self._progress(sound))
        ends = zip(self._runs, outcomes, self._environments, strict=True)
        now = _now()
        self._saver.add(
            [
                partial(
                    _trained_run, *end, self._checkpoints.get(member), self._datasets[member], now
                )
                for member, end in enumerate(ends)
            ],
            lines,
        )

    def _progress(self, histories: Mapping[int, History]) -> str:
        spec = max((run.spec for run in self._runs), key=lambda spec: spec.epochs)
        task = task_of(self._datasets[0].description)
        kept = {member: kept_epoch(history) for member, history in histories.items()}
        epochs = {member: histories[member][number - 1] for member, number in kept.items()}
        score = fmean(
            task.reported(epoch.test, self._datasets[member].description)[task.score]
            for member, epoch in epochs.items()
        )
        figures = [
            f"loss {fmean(epoch.running.loss for epoch in epochs.values()):.4g}",
            f"{'validation' if self._runs[0].is_trial else 'test'} {task.in_words(score)}",
            f"{next(iter(epochs.values())).seconds * len(self._runs):.1f} s",
        ]
        if spec.patience:
            figures.insert(0, f"best epoch {fmean(kept.values()):.0f}")
        average = "on average " if len(epochs) > 1 else ""
        return (
            f"{describe([self._runs[member] for member in histories])}: "
            f"{how_far(max(map(len, histories.values())), spec.epochs, spec.steps)}, "
            f"{average}{', '.join(figures)}"
        )

    def _checkpoint(self, member: int, progress: Progress) -> Checkpoint:
        state = State(self._engine.weights(member), self._engine.optimizer_state(member))
        environments, behaviour = self._environments[member], self._runs[member].spec.behaviour
        return Checkpoint(progress.history, state, environments, behaviour, progress.best)


def fitted_run(run: PlannedRun, fit: Fit, data: Dataset, environment: Environment) -> FinishedRun:
    record = replace(_record(run, data, _now()), environments=(environment,), note=fit.note)
    record = replace(record, fit_seconds=fit.seconds, rounds=fit.rounds)
    if fit.outputs is None:
        return FinishedRun(run.id, replace(record, status="not fitted"))
    if not np.isfinite(fit.outputs).all():
        return FinishedRun(run.id, replace(record, status="diverged"))
    return FinishedRun(run.id, record, _outputs_files(run, fit.outputs, data))


def _trained_run(
    run: PlannedRun,
    outcome: Outcome,
    environments: tuple[Environment, ...],
    checkpoint: Checkpoint | None,
    data: Dataset,
    finished_at: str,
) -> FinishedRun:
    files = {}
    if not run.is_trial:  # Tuning needs nothing of a trial but its scores.
        files[WEIGHTS] = weights_file(outcome.weights)
        if checkpoint:
            files[CHECKPOINT] = checkpoint_file(checkpoint)
    record = _record(run, data, finished_at)
    record = replace(record, history=outcome.history, environments=environments)
    if outcome.outputs is None:
        return FinishedRun(run.id, replace(record, status="diverged"), files)
    return FinishedRun(run.id, record, files | _outputs_files(run, outcome.outputs, data))


def _record(run: PlannedRun, data: Dataset, finished_at: str) -> RunRecord:
    """What the records of all learners have in common."""
    return RunRecord(
        spec=run.spec,
        data=data.description,
        parameters=learner_of(run.spec).parameters(run.spec, data.description),
        status="ok",
        history=(),
        environments=(),
        finished_at=finished_at,
        purpose=run.purpose,
        validation_examples=len(data.validation.labels) if data.validation else None,
    )


def _outputs_files(run: PlannedRun, outputs: Array, data: Dataset) -> dict[str, bytes]:
    return outputs_files(HeldOut.of(data.test, outputs), data.description, run.purpose)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
