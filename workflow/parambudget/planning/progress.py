"""How far the training has come, as the run store shows it, and how long the rest should take."""

import math
import time
from collections import deque
from collections.abc import Sequence
from itertools import count

from parambudget.planning.packs import Pack
from parambudget.planning.tuning import possible_runs
from parambudget.records.specs import PlannedRun, how_far
from parambudget.store.runs import RunStore
from parambudget.store.tensors import epochs_saved
from parambudget.training.devices import runs_on_a_cpu

# The shares of the runs at which a plain line is printed. The first gives an early estimate.
_MILESTONES = (0.05, 0.25, 0.5, 0.75, 1.0)
_LEAST_SECONDS, _LEAST_SHARE = 20, 0.2  # either allows an estimate


class _Job:
    """A job finishes its runs in order, so only the first that is left is looked up."""

    def __init__(self, pack: Pack, store: RunStore) -> None:
        self._pack, self._store = pack, store
        # The runs that are trained together, and the modelled time of each of them.
        self._left: deque[tuple[list[PlannedRun], float]] = deque()
        for group in pack.groups:
            work = pack.seconds_of(group) / len(group)
            spec = group[0].spec
            if pack.on_gpu:
                most = pack.runs_abreast(group)
            else:
                most = runs_on_a_cpu(spec, pack.sources[spec.data])
            size = math.ceil(len(group) / math.ceil(len(group) / most))
            self._left += ((group[n : n + size], work) for n in range(0, len(group), size))
        self.work = sum(len(runs) * work for runs, work in self._left)
        self.done, self._work_done, self._looks = 0, 0.0, count()
        self.epochs = 0, 1  # of the runs in training: how many are saved, and of how many
        self.steps: int | None = None  # of those runs, if they go by steps

    def update(self) -> None:
        while self._left:
            runs, work = self._left[0]
            while runs and self._is_done(runs[0]):
                runs.pop(0)
                self.done, self._work_done = self.done + 1, self._work_done + work
            if runs:
                self._look_at_a_checkpoint(runs)
                return
            self._left.popleft()
            self.epochs = 0, 1

    @property
    def runs_done(self) -> float:
        """With the share of their epochs that the runs in training have behind them."""
        return self.done + self._begun

    @property
    def work_done(self) -> float:
        return self._work_done + (self._begun * self._left[0][1] if self._left else 0)

    @property
    def _begun(self) -> float:
        saved, most = self.epochs
        return len(self._left[0][0]) * saved / most if self._left else 0

    def _look_at_a_checkpoint(self, runs: list[PlannedRun]) -> None:
        if self._pack.replay or runs[0].spec.is_estimator:  # which save none
            return
        # Another of a stack each time, since some may have stopped early.
        for run in possible_runs(runs[next(self._looks) % len(runs)]):
            if self.epochs[0] < (saved := epochs_saved(self._store, run.id)) < run.spec.epochs:
                self.epochs, self.steps = (saved, run.spec.epochs), run.spec.steps

    def _is_done(self, run: PlannedRun) -> bool:
        ids = (each.id for each in possible_runs(run))
        if replay := self._pack.replay:
            return any(replay.is_done(self._store, each) for each in ids)
        return any(map(self._store.has, ids))


class TrainingProgress:
    def __init__(self, packs: Sequence[Pack], store: RunStore) -> None:
        self._waiting = {(pack.first, pack.replay): _Job(pack, store) for pack in packs}
        self._started: list[_Job] = []
        # Only the ratios of the modelled times matter, since the clock sets the pace.
        self._work = sum(job.work for job in self._waiting.values())
        self._work_done = self._resumed_work = self._began = self._expected_end = 0.0
        self._milestones_passed = 0
        self.total = sum(len(pack.runs) for pack in packs)

    def start(self, pack: Pack) -> None:
        if job := self._waiting.pop((pack.first, pack.replay), None):  # else it is a retry
            self._began = self._began or time.monotonic()
            self._started.append(job)
            job.update()
            self._resumed_work += job.work_done

    def update(self) -> None:
        for job in self._started:
            job.update()
        work_done = sum(job.work_done for job in self._started) - self._resumed_work
        work, elapsed = self._work - self._resumed_work, time.monotonic() - self._began
        # Earlier, the time that a job takes to start would pass for that of its first runs.
        is_telling = elapsed >= _LEAST_SECONDS or work_done >= _LEAST_SHARE * work
        if work_done > self._work_done and is_telling:
            self._expected_end = self._began + elapsed * work / work_done
        self._work_done = work_done

    @property
    def done(self) -> int:
        return sum(job.done for job in self._started)

    @property
    def share(self) -> float:
        """Of all runs, where one in training counts by its epochs."""
        return sum(job.runs_done for job in self._started) / (self.total or 1)

    @property
    def remark(self) -> str:
        """The epoch of the run that is furthest behind, and the time left, as far as known."""
        begun = [job for job in self._started if job.epochs[0]]
        job = min(begun, key=lambda job: job.epochs[0] / job.epochs[1], default=None)
        place = how_far(*job.epochs, job.steps) if job else ""
        return ", ".join(filter(None, [place, self.time_left]))

    @property
    def time_left(self) -> str:
        """Empty at first, and whenever the training has outlasted the estimate."""
        seconds = self._expected_end - time.monotonic()
        return f"about {duration(seconds)} left" if seconds >= 1 and self.done < self.total else ""

    def milestone(self) -> str:
        """A line on the progress, if that has passed a milestone since the last call."""
        passed = sum(self.share >= share for share in _MILESTONES)
        if passed <= self._milestones_passed:
            return ""
        self._milestones_passed = passed
        line = f"{self.done:,} of {self.total:,} runs trained ({int(round(100 * self.share, 6))}%)"
        return ", ".join(filter(None, [line, self.remark]))


def duration(seconds: float) -> str:
    units = {"day": 86_400, "hour": 3600, "minute": 60}
    unit, size = next(((u, s) for u, s in units.items() if seconds >= 2 * s), ("second", 1))
    number = round(seconds / size)
    return f"{number:,} {unit}{'s' * (number != 1)}"
