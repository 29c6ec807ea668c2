"""Sharing the missing runs out among training jobs, if the machine can hold those."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from typing import TypeVar

from parambudget.data.source import DataSource
from parambudget.planning import needs
from parambudget.planning.needs import Replay
from parambudget.planning.plan import StudyPlan
from parambudget.records.specs import PlannedRun, by_network, by_stack, describe, stack_of
from parambudget.system import machine
from parambudget.system.errors import InputError

# Short jobs start sooner, and several of them side by side.
_CLUSTER_PACK_RUNS = 250
_CLUSTER_PACK_SECONDS = 20 * 60

# On one machine: the seconds that a job takes to start at the rates of needs.py, with the fast
# engine and with torch.
_START_SECONDS = {True: 2.0, False: 10.0}
_GPU_START_SECONDS = 15.0
_STARTS_IN_A_PACK = 12  # a pack should take so many times as long as its start
# More jobs than cores let a core that is done early take over. Beyond these, they only cost.
_MOST_PACKS, _MOST_PACKS_FOR_A_CORE = 12, 4
_LONG_RUN_SECONDS = 10 * 60

Measure = TypeVar("Measure")
Shares = list[tuple[int, list[PlannedRun]]]


@dataclass(frozen=True)
class Pack:
    """One job's runs. The job finds them again as those from first to last that the store lacks."""

    runs: tuple[PlannedRun, ...]
    device: str
    sources: Mapping[str, DataSource]  # those of its runs, by their identities
    replay: Replay | None  # None for a job that trains new runs.

    @classmethod
    def of(
        cls, runs: Iterable[PlannedRun], device: str, plan: StudyPlan, replay: Replay | None
    ) -> "Pack":
        members = tuple(runs)
        return cls(members, device, {run.spec.data: plan.data_of(run) for run in members}, replay)

    @property
    def first(self) -> str:
        return self.runs[0].id

    @property
    def last(self) -> str:
        return self.runs[-1].id

    @property
    def waits_for_tuning(self) -> bool:
        return bool(self.runs[0].sweep)

    @property
    def starts_with_trial(self) -> bool:
        return self.runs[0].is_trial

    @property
    def label(self) -> str:
        return f"{describe(self.runs)} on {self.device}"

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"

    @cached_property
    def groups(self) -> list[list[PlannedRun]]:
        """The runs in the job's order: with those that can train together in one list."""
        return by_stack(self.runs)

    def runs_abreast(self, group: Sequence[PlannedRun]) -> int:
        """How many runs of one of its groups train in about the time of one."""
        spec = group[0].spec
        if self.on_gpu:
            return len(group) if spec.is_stacked(on_gpu=True) else 1
        return needs.runs_abreast(spec, self.sources[spec.data])

    def seconds_of(self, group: Sequence[PlannedRun], may_stop_early: bool = False) -> float:
        """The modelled time of one of its groups."""
        shared = own = 0.0
        for seeds in by_network(group):
            spec = seeds[0].spec
            spec = needs.as_long_as_usual(spec, self.on_gpu) if may_stop_early else spec
            cost = needs.seconds(spec, self.sources[spec.data], self.on_gpu, self.replay)
            shared, own = max(shared, cost.shared), own + len(seeds) * cost.each
        return shared + own

    def usual_seconds(self) -> float:
        """The modelled time of the whole job."""
        is_fast = not (self.replay or any(_needs_torch(group[0]) for group in self.groups))
        start = _GPU_START_SECONDS if self.on_gpu else _START_SECONDS[is_fast]
        return start + sum(self.seconds_of(group, may_stop_early=True) for group in self.groups)

    def minutes(self, attempt: int) -> int:
        return needs.minutes(sum(map(self.seconds_of, self.groups)), attempt)

    def megabytes(self, attempt: int) -> int:
        return attempt * max(
            needs.megabytes(run.spec, len(group), self.sources[run.spec.data], self.on_gpu)
            for group in self.groups
            for run, *_ in by_network(group)
        )


def _needs_torch(run: PlannedRun) -> bool:
    return not (run.spec.suits_fast_engine or run.spec.is_estimator)


def side_by_side(packs: Sequence[Pack], seconds: Callable[[Pack], float], cores: int) -> float:
    """The time that jobs take on one machine: the trials, the runs and the replays in turn."""
    phases = defaultdict(list)
    for pack in packs:
        phases[bool(pack.replay), pack.waits_for_tuning and not pack.replay].append(seconds(pack))
    return sum(max(sum(jobs) / cores, *jobs) for jobs in phases.values())


def local_packs(
    plan: StudyPlan,
    missing: Sequence[str],
    gpus: Sequence[str],
    cores: int,
    replay: Replay | None = None,
) -> list[Pack]:
    """Make one pack for each GPU or, without any, a few for each core, of about equal work."""
    packs: list[Pack] = []
    for runs in _phases(plan, missing, replay):
        if gpus and not runs[0].spec.is_estimator:
            shares = _gpu_shares(runs, plan, len(gpus))
            packs += (Pack.of(share, gpus[number], plan, replay) for number, share in shares)
        else:
            shares = _cpu_shares(runs, plan, cores, replay)
            packs += (Pack.of(share, "cpu", plan, replay) for _, share in shares)
    return packs


def cluster_packs(
    plan: StudyPlan, missing: Sequence[str], runs_in_flight: int, replay: Replay | None = None
) -> list[Pack]:
    """Make packs for a cluster, each for its job's first GPU unless the study wants CPUs."""
    packs: list[Pack] = []
    for runs in _phases(plan, missing, replay):
        on_gpu = plan.study.device != "cpu" and not runs[0].spec.is_estimator
        shares = _short_shares(runs, plan, on_gpu, min(_CLUSTER_PACK_RUNS, runs_in_flight), replay)
        packs += (Pack.of(share, "cuda:0" if on_gpu else "cpu", plan, replay) for share in shares)
    return packs


def _phases(
    plan: StudyPlan, missing: Sequence[str], replay: Replay | None
) -> list[list[PlannedRun]]:
    runs = (plan.runs_by_id[run] for run in missing)
    return [list(own) for _, own in groupby(runs, lambda run: not replay and run.phase)]


def _gpu_shares(runs: list[PlannedRun], plan: StudyPlan, gpus: int) -> Shares:
    work = _for_each(runs, lambda run: needs.parameters_of(run.spec, plan.data_of(run)))
    return _numbered(runs, _even_cuts(work, gpus))


def _cpu_shares(
    runs: list[PlannedRun], plan: StudyPlan, cores: int, replay: Replay | None
) -> Shares:
    blocks = list(_blocks(runs, plan))
    costs = _for_each(
        [block[0] for block in blocks],
        lambda run: needs.seconds(run.spec, plan.data_of(run), False, replay),
    )
    work = [max(c.for_seeds(1), len(b) * c.each) for b, c in zip(blocks, costs, strict=True)]
    is_fast = not (replay or any(_for_each(runs, _needs_torch)))
    starts = sum(work) / _START_SECONDS[is_fast]
    rounds = min(
        round(starts / _STARTS_IN_A_PACK / cores), max(_MOST_PACKS // cores, _MOST_PACKS_FOR_A_CORE)
    )
    count = max(1, min(cores, math.floor(starts)), rounds * cores * (cores > 1))
    # A block of half a share would make the packs uneven, and is worth a start of its own.
    share, worth_a_start = sum(work) / count, _STARTS_IN_A_PACK / 2 * _START_SECONDS[is_fast]
    alone = min(_LONG_RUN_SECONDS, share, max(share / 2, worth_a_start))
    numbers = _even_cuts(work, count)
    numbers = [-1 - n if own >= alone else numbers[n] for n, own in enumerate(work)]
    return _numbered(runs, [n for n, block in zip(numbers, blocks, strict=True) for _ in block])


def _blocks(runs: list[PlannedRun], plan: StudyPlan) -> Iterator[list[PlannedRun]]:
    """The runs that a CPU trains abreast. They stay together, or each job would pay for all."""
    for stack in by_stack(runs):
        size = needs.runs_abreast(stack[0].spec, plan.data_of(stack[0]))
        yield from (stack[first : first + size] for first in range(0, len(stack), size))


def _for_each(runs: list[PlannedRun], measure: Callable[[PlannedRun], Measure]) -> list[Measure]:
    """A measure of each run, taken once for the seeds of a network."""
    return [value for seeds in by_network(runs) for value in [measure(seeds[0])] * len(seeds)]


def _even_cuts(work: Sequence[float], count: int) -> list[int]:
    """Give each run one of so many shares. Neighbours stay together, as a job's name needs."""
    total = sum(work)
    return [
        int((done - own / 2) / total * count)
        for own, done in zip(work, accumulate(work), strict=True)
    ]


def _numbered(runs: list[PlannedRun], numbers: Sequence[int]) -> Shares:
    pairs = groupby(zip(numbers, runs, strict=True), lambda pair: pair[0])
    return [(number, [run for _, run in own]) for number, own in pairs]


def _short_shares(
    runs: list[PlannedRun], plan: StudyPlan, on_gpu: bool, most_runs: int, replay: Replay | None
) -> list[list[PlannedRun]]:
    shares: list[list[PlannedRun]] = []
    seconds, stacks = 0.0, set[object]()
    for seeds in by_network(runs):
        cost = needs.seconds(seeds[0].spec, plan.data_of(seeds[0]), on_gpu, replay)
        # Where what a stack shares is long by itself, splitting it would only pay that again.
        most_seconds = max(_CLUSTER_PACK_SECONDS, 2 * cost.shared)
        stack = stack_of(seeds[0])
        seconds += 0 if stack in stacks else cost.shared
        stacks.add(stack)
        for run in seeds:
            seconds += cost.each
            if not shares or seconds > most_seconds or len(shares[-1]) == most_runs:
                shares.append([])
                seconds, stacks = cost.for_seeds(1), {stack}
            shares[-1].append(run)
    return shares


def require_memory(packs: Sequence[Pack], jobs_at_once: int) -> None:
    """Refuse a study whose largest jobs, side by side on shared data, exceed the memory."""
    whole = {source.origin: source for pack in packs for source in pack.sources.values()}
    for origin, data in whole.items():
        jobs = [
            max(sizes)
            for pack in packs
            if (
                sizes := [
                    (needs.least_bytes(r.spec, source, pack.device != "cpu"), r.architecture)
                    for r, *_ in by_network(pack.runs)
                    if (source := pack.sources[r.spec.data]).origin == origin
                ]
            )
        ]
        largest = sorted(jobs, reverse=True)[:jobs_at_once]
        shared, offered = (
            4 * (data.train_examples + data.test_examples) * data.floats_of_an_example,
            machine.machine_bytes(),
        )
        totals = [shared + total for total in accumulate(size for size, _ in largest)]
        if (fitting := sum(total <= offered for total in totals)) == len(largest):
            continue
        if fitting:
            what, needed = f"training {len(largest):,} runs at once", totals[-1]
            remedy = f"Pass `--cores {fitting}` or fewer"
        else:
            what, needed = f"a run of architectures.{largest[0][1]}", totals[0]
            remedy = "Use a smaller network or batch_size, or less data"
        raise InputError(
            f"{what} needs at least {machine.gigabytes(needed)} of memory with its data, and this "
            f"machine has {machine.gigabytes(offered)}. {remedy}."
        )
