"""How far the training has come, as the run store shows it, and how long the rest should take."""

import time
from collections import deque
from collections.abc import Iterable

from parambudget.planning import needs
from parambudget.planning.backlog import has_current_trace
from parambudget.planning.packs import Pack
from parambudget.planning.tuning import possible_runs
from parambudget.records.specs import PlannedRun, by_network
from parambudget.store.runs import RunStore

# The shares of the runs at which a plain line is printed. The first gives an early estimate.
_MILESTONES = (0.05, 0.25, 0.5, 0.75, 1.0)
_LEAST_SECONDS, _LEAST_SHARE = 20, 0.2  # either allows an estimate


class TrainingProgress:
    """A job finishes its runs in order, so only the first that is left of each is looked up."""

    def __init__(self, packs: Iterable[Pack], store: RunStore) -> None:
        self._store = store
        self._waiting = {(p.first, p.is_replay): deque(_with_work(p)) for p in packs}
        self._started: list[tuple[bool, deque[tuple[PlannedRun, float]]]] = []
        self._work = sum(work for runs in self._waiting.values() for _, work in runs)
        self._work_done = self._began = self._expected_end = 0.0
        self._milestones_passed = 0
        self.total, self.done = sum(map(len, self._waiting.values())), 0

    def start(self, pack: Pack) -> None:
        if runs := self._waiting.pop((pack.first, pack.is_replay), None):  # else it is a retry
            self._began = self._began or time.monotonic()
            self._started.append((pack.is_replay, runs))

    def update(self) -> None:
        before = self.done
        for is_replay, runs in self._started:
            while runs and self._is_done(runs[0][0], is_replay):
                self._work_done += runs.popleft()[1]
                self.done += 1
        elapsed = time.monotonic() - self._began
        # Earlier, the time that a job takes to start would pass for that of its first runs.
        is_telling = elapsed >= _LEAST_SECONDS or self._work_done >= _LEAST_SHARE * self._work
        if self.done > before and is_telling:
            self._expected_end = self._began + elapsed * self._work / self._work_done

    @property
    def time_left(self) -> str:
        """Empty at first, and whenever the training has outlasted the estimate."""
        seconds = self._expected_end - time.monotonic()
        return f"about {duration(seconds)} left" if seconds >= 1 and self.done < self.total else ""

    def milestone(self) -> str:
        """A line on the progress, if that has passed a milestone since the last call."""
        passed = sum(self.done >= share * self.total for share in _MILESTONES)
        is_new, self._milestones_passed = passed > self._milestones_passed, passed
        count = f"{self.done:,} of {self.total:,} runs trained ({100 * self.done // self.total}%)"
        return ", ".join(filter(None, [count, self.time_left])) * is_new

    def _is_done(self, run: PlannedRun, is_replay: bool) -> bool:
        ids = (each.id for each in possible_runs(run))
        return any(
            has_current_trace(self._store, each) if is_replay else self._store.has(each)
            for each in ids
        )


def _with_work(pack: Pack) -> Iterable[tuple[PlannedRun, float]]:
    """Each run with its modelled time. Only the ratios matter, since the clock sets the pace."""
    for seeds in by_network(pack.runs):
        spec = seeds[0].spec
        cost = needs.seconds(spec, pack.sources[spec.data], pack.device != "cpu", pack.is_replay)
        yield from ((run, cost.for_seeds(len(seeds)) / len(seeds)) for run in seeds)


def duration(seconds: float) -> str:
    units = {"day": 86_400, "hour": 3600, "minute": 60}
    unit, size = next(((u, s) for u, s in units.items() if seconds >= 2 * s), ("second", 1))
    count = round(seconds / size)
    return f"{count:,} {unit}{'s' * (count != 1)}"
