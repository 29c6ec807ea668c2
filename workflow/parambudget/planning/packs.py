"""Sharing the missing runs out among training jobs, if the machine can hold those."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from parambudget.data.source import DataSource
from parambudget.planning import needs
from parambudget.planning.plan import Plan
from parambudget.records.specs import PlannedRun, RunSpec, by_network, describe
from parambudget.system import machine
from parambudget.system.errors import InputError

# Short jobs start sooner, and several of them side by side.
_CLUSTER_PACK_RUNS = 250
_CLUSTER_PACK_SECONDS = 20 * 60


@dataclass(frozen=True)
class Pack:
    """One job's runs. The job finds them again as those from first to last that the store lacks."""

    runs: tuple[PlannedRun, ...]
    device: str
    sources: Mapping[str, DataSource]  # those of its runs, by their identities

    @classmethod
    def of(cls, runs: Iterable[PlannedRun], device: str, plan: Plan) -> "Pack":
        members = tuple(runs)
        return cls(members, device, {run.spec.data: plan.data_of(run) for run in members})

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
    def label(self) -> str:
        return f"{describe(self.runs)} on {self.device}"

    def minutes(self, attempt: int) -> int:
        seconds = (
            needs.seconds(seeds[0], self.sources[seeds[0].data], self._on_gpu).for_seeds(len(seeds))
            for seeds in self._networks
        )
        return needs.minutes(sum(seconds), attempt)

    def megabytes(self, attempt: int) -> int:
        return attempt * max(
            needs.megabytes(seeds, self.sources[seeds[0].data], self._on_gpu)
            for seeds in self._networks
        )

    @property
    def _on_gpu(self) -> bool:
        return self.device != "cpu"

    @property
    def _networks(self) -> list[list[RunSpec]]:
        return [[run.spec for run in seeds] for seeds in by_network(self.runs)]


def local_packs(plan: Plan, missing: Sequence[str], gpus: Sequence[str]) -> list[Pack]:
    """One pack for each GPU, with about the same work in each. Without any, one for each run."""
    return [pack for runs in _phases(plan, missing) for pack in _local(runs, plan, gpus)]


def cluster_packs(plan: Plan, missing: Sequence[str], runs_in_flight: int) -> list[Pack]:
    """Make packs for a cluster, each for its job's first GPU unless the study wants CPUs."""
    on_gpu, most_runs = plan.study.device != "cpu", min(_CLUSTER_PACK_RUNS, runs_in_flight)
    return [
        Pack.of(share, "cuda:0" if on_gpu else "cpu", plan)
        for runs in _phases(plan, missing)
        for share in _short_shares(runs, plan, on_gpu, most_runs)
    ]


def _phases(plan: Plan, missing: Sequence[str]) -> list[list[PlannedRun]]:
    """Part the trials from the runs that wait for them, so that they share no job."""
    runs = (plan.runs_by_id[run] for run in missing)
    return [list(own) for _, own in groupby(runs, lambda run: run.is_trial)]


def _local(runs: list[PlannedRun], plan: Plan, gpus: Sequence[str]) -> list[Pack]:
    if not gpus:
        return [Pack.of([run], "cpu", plan) for run in runs]
    # Neighbours stay together, since only the seeds of one network can be stacked.
    work = [needs.parameters_of(run.spec, plan.data_of(run)) for run in runs]
    total = sum(work)
    gpu_of = {
        run.id: gpus[int((done - own / 2) / total * len(gpus))]
        for run, own, done in zip(runs, work, accumulate(work), strict=True)
    }
    shares = groupby(runs, lambda run: gpu_of[run.id])
    return [Pack.of(share, gpu, plan) for gpu, share in shares]


def _short_shares(
    runs: list[PlannedRun], plan: Plan, on_gpu: bool, most_runs: int
) -> list[list[PlannedRun]]:
    shares: list[list[PlannedRun]] = []
    seconds = 0.0
    for seeds in by_network(runs):
        cost = needs.seconds(seeds[0].spec, plan.data_of(seeds[0]), on_gpu)
        # Where what a stack shares is long by itself, splitting it would only pay that again.
        most_seconds = max(_CLUSTER_PACK_SECONDS, 2 * cost.shared)
        seconds += cost.shared
        for run in seeds:
            seconds += cost.each
            if not shares or seconds > most_seconds or len(shares[-1]) == most_runs:
                shares.append([])
                seconds = cost.for_seeds(1)
            shares[-1].append(run)
    return shares


def require_memory(packs: Sequence[Pack], jobs_at_once: int) -> None:
    """Refuse a study whose largest jobs, side by side on shared data, exceed the memory."""
    for identity, data in dict(each for pack in packs for each in pack.sources.items()).items():
        jobs = [
            max(
                (needs.least_bytes(r.spec, data, pack.device != "cpu"), r.architecture)
                for r in pack.runs
                if r.spec.data == identity
            )
            for pack in packs
            if identity in pack.sources
        ]
        largest = sorted(jobs, reverse=True)[:jobs_at_once]
        shared, offered = (
            4 * (data.train_examples + data.test_examples) * data.inputs,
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
