"""Sharing the missing runs out among training jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from parambudget.planning.plan import Plan, PlannedRun, describe, hidden_parameters


@dataclass(frozen=True)
class Pack:
    """One job's runs. The job finds them again as those from first to last that the store lacks."""

    runs: tuple[PlannedRun, ...]
    device: str

    @property
    def first(self) -> str:
        return self.runs[0].id

    @property
    def last(self) -> str:
        return self.runs[-1].id

    @property
    def label(self) -> str:
        if self.device == "cpu":
            return f"{describe(self.runs)} (run {self.first})"
        return f"{describe(self.runs)} on {self.device}"


def make_packs(plan: Plan, missing: Sequence[str], gpus: Sequence[str]) -> list[Pack]:
    """One pack for each GPU, with about the same work in each. Without any, one for each run."""
    runs = [plan.runs_by_id[run] for run in missing]
    if not gpus:
        return [Pack((run,), "cpu") for run in runs]
    # Neighbours stay together, since only the seeds of one network can be stacked.
    work = [hidden_parameters(plan.data.inputs, run.spec.widths) for run in runs]
    total = sum(work)
    gpu_of = {
        run.id: gpus[int((done - own / 2) / total * len(gpus))]
        for run, own, done in zip(runs, work, accumulate(work), strict=True)
    }
    return [Pack(tuple(share), gpu) for gpu, share in groupby(runs, lambda run: gpu_of[run.id])]
