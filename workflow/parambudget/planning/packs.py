"""Sharing the missing runs out among training jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from parambudget.data.source import DataSource
from parambudget.planning import needs
from parambudget.planning.plan import Plan
from parambudget.planning.runs import PlannedRun, by_network, describe
from parambudget.training.spec import RunSpec

# Short jobs start sooner, and several of them side by side.
_CLUSTER_PACK_RUNS = 250
_CLUSTER_PACK_SECONDS = 20 * 60


@dataclass(frozen=True)
class Pack:
    """One job's runs. The job finds them again as those from first to last that the store lacks."""

    runs: tuple[PlannedRun, ...]
    device: str
    data: DataSource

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
            needs.seconds(seeds[0], self.data, self._on_gpu).for_seeds(len(seeds))
            for seeds in self._networks
        )
        return needs.minutes(sum(seconds), attempt)

    def megabytes(self, attempt: int) -> int:
        return attempt * max(needs.megabytes(s, self.data, self._on_gpu) for s in self._networks)

    @property
    def _on_gpu(self) -> bool:
        return self.device != "cpu"

    @property
    def _networks(self) -> list[list[RunSpec]]:
        return [[run.spec for run in seeds] for seeds in by_network(self.runs)]


def local_packs(plan: Plan, missing: Sequence[str], gpus: Sequence[str]) -> list[Pack]:
    """One pack for each GPU, with about the same work in each. Without any, one for each run."""
    return [pack for runs, data in _phases(plan, missing) for pack in _local(runs, data, gpus)]


def cluster_packs(plan: Plan, missing: Sequence[str], runs_in_flight: int) -> list[Pack]:
    """A login node has no GPU to find. Each job gets one, its first, unless the study says not."""
    on_gpu, most_runs = plan.study.device != "cpu", min(_CLUSTER_PACK_RUNS, runs_in_flight)
    return [
        Pack(tuple(share), "cuda:0" if on_gpu else "cpu", data)
        for runs, data in _phases(plan, missing)
        for share in _short_shares(runs, data, on_gpu, most_runs)
    ]


def _phases(plan: Plan, missing: Sequence[str]) -> list[tuple[list[PlannedRun], DataSource]]:
    """Trials never share a job with the runs that wait for them."""
    runs = (plan.runs_by_id[run] for run in missing)
    return [(list(own), data) for data, own in groupby(runs, plan.data_of)]


def _local(runs: list[PlannedRun], data: DataSource, gpus: Sequence[str]) -> list[Pack]:
    if not gpus:
        return [Pack((run,), "cpu", data) for run in runs]
    # Neighbours stay together, since only the seeds of one network can be stacked.
    work = [needs.parameters_of(run.spec, data) for run in runs]
    total = sum(work)
    gpu_of = {
        run.id: gpus[int((done - own / 2) / total * len(gpus))]
        for run, own, done in zip(runs, work, accumulate(work), strict=True)
    }
    shares = groupby(runs, lambda run: gpu_of[run.id])
    return [Pack(tuple(share), gpu, data) for gpu, share in shares]


def _short_shares(
    runs: list[PlannedRun], data: DataSource, on_gpu: bool, most_runs: int
) -> list[list[PlannedRun]]:
    shares: list[list[PlannedRun]] = []
    seconds = 0.0
    for seeds in by_network(runs):
        cost = needs.seconds(seeds[0].spec, data, on_gpu)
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
