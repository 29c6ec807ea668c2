"""What a job writes, and when: checkpoints and finished runs both go to the disk by the clock."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from statistics import fmean

from parambudget.networks.families import size_of
from parambudget.records.datasets import Dataset
from parambudget.records.histories import History, State, kept_epoch
from parambudget.records.measures import quality
from parambudget.records.specs import PlannedRun, describe
from parambudget.store.runs import (
    CHECKPOINT,
    PREDICTIONS,
    WEIGHTS,
    Environment,
    FinishedRun,
    RunRecord,
    RunStore,
)
from parambudget.store.tensors import Checkpoint, checkpoint_file, predictions_file, weights_file
from parambudget.system.errors import DISK_FULL
from parambudget.system.files import write_together
from parambudget.training.loop import Engine, Outcome, Progress

_MOST_WAITING = 200  # runs, each of which keeps its lock file open

# Encoded only as it is written, so that one run's files are in memory at a time.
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

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self._interval

    def add(self, runs: Sequence[Unwritten], lines: Sequence[str]) -> None:
        self._runs += runs
        self._lines += lines

    def release_later(self, locks: ExitStack) -> None:
        """Keep the locks of runs until those are written."""
        self._locks.enter_context(locks)
        if self.is_due or not 0 < len(self._runs) < _MOST_WAITING:
            self.save()

    def save(self) -> None:
        """Write the finished runs. An error is kept for the end, as it is not the current run's."""
        runs, lines, self._runs, self._lines = self._runs, self._lines, [], []
        with self._locks:
            try:
                self.store.finish(encode() for encode in runs)
            except OSError as error:
                if error.errno in DISK_FULL:
                    raise
                self.errors.append(error)
            else:
                print(*lines, sep="\n", end="\n" * bool(lines))
        self._saved_at = time.monotonic()


class Recorder:
    """Follows the runs of one engine. A line of progress tells what is safely on the disk."""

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
        # Those that are still to be written. A start may be another run's, which may be pruned.
        self._checkpoints = {n: start for n, start in enumerate(starts.values()) if start.history}
        self._has_trained = False
        if self._checkpoints:
            print(
                f"{describe(self._runs)}: going on after epoch {len(self._checkpoints[0].history)}"
            )

    def after_epoch(self, members: Mapping[int, Progress]) -> None:
        self._has_trained = True
        ended = {m: own for m, own in members.items() if own.has_ended(self._runs[m].spec)}
        is_due = len(ended) < len(members) and self._saver.is_due
        for member, progress in (members if is_due else ended).items():
            self._checkpoints[member] = self._checkpoint(member, progress)
        if not is_due:
            return
        store, checkpoints, self._checkpoints = self._saver.store, self._checkpoints, {}
        write_together(
            {store.folder(self._runs[member].id) / CHECKPOINT: checkpoint_file(checkpoint)}
            for member, checkpoint in checkpoints.items()
        )
        self._saver.save()
        print(self._progress({member: own.history for member, own in members.items()}))

    def finish(self, outcomes: Sequence[Outcome]) -> None:
        lines = [
            f"{run.label}: diverged in epoch {len(outcome.history) + 1}"
            for run, outcome in zip(self._runs, outcomes, strict=True)
            if outcome.predictions is None
        ]
        sound = {m: o.history for m, o in enumerate(outcomes) if o.predictions is not None}
        if sound and self._has_trained:
            lines.append(self._progress(sound))
        ends = zip(self._runs, outcomes, self._environments, strict=True)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._saver.add(
            [
                partial(_finished, *end, self._checkpoints.get(member), self._datasets[member], now)
                for member, end in enumerate(ends)
            ],
            lines,
        )

    def _progress(self, histories: Mapping[int, History]) -> str:
        spec = max((run.spec for run in self._runs), key=lambda spec: spec.epochs)
        data = [self._datasets[member].description for member in histories]
        kept = list(map(kept_epoch, histories.values()))
        epochs = [history[n - 1] for history, n in zip(histories.values(), kept, strict=True)]
        mean = fmean(map(quality, (epoch.test for epoch in epochs), data))
        return (
            f"{describe([self._runs[member] for member in histories])}: "
            f"epoch {max(map(len, histories.values()))}/{spec.epochs}, "
            f"{'on average ' * (len(epochs) > 1)}"
            f"{f'best epoch {fmean(kept):.0f}, ' * bool(spec.patience)}"
            f"loss {fmean(epoch.running.loss for epoch in epochs):.4g}, "
            f"{'validation' if self._runs[0].is_trial else 'test'} "
            f"{f'RMSE {mean:.4g}' if data[0].target else f'accuracy {mean:.2%}'}, "
            f"{epochs[0].seconds * len(self._runs):.1f} s"
        )

    def _checkpoint(self, member: int, progress: Progress) -> Checkpoint:
        state = State(self._engine.weights(member), self._engine.optimizer_state(member))
        environments, behaviour = self._environments[member], self._runs[member].spec.behaviour
        return Checkpoint(progress.history, state, environments, behaviour, progress.best)


def _finished(
    run: PlannedRun,
    outcome: Outcome,
    environments: tuple[Environment, ...],
    checkpoint: Checkpoint | None,
    dataset: Dataset,
    finished_at: str,
) -> FinishedRun:
    data = dataset.description
    files = {CHECKPOINT: checkpoint_file(checkpoint)} if checkpoint else {}
    # Only a trial's scores are used, and its checkpoint holds the weights.
    if not run.is_trial:
        files[WEIGHTS] = weights_file(outcome.weights)
        if outcome.predictions is not None:
            labels = dataset.test.labels
            files[PREDICTIONS] = predictions_file(outcome.predictions, labels, data.target)
    record = RunRecord(
        spec=run.spec,
        data=data,
        parameters=size_of(run.spec, data.inputs, data.outputs).parameters,
        status="diverged" if outcome.predictions is None else "ok",
        history=outcome.history,
        environments=environments,
        finished_at=finished_at,
        measures=outcome.measures,
        validation_examples=len(dataset.validation.labels) if dataset.validation else None,
    )
    return FinishedRun(run.id, record, files)
