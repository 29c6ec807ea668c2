import os
import sys
from pathlib import Path

from parambudget.data.prepared import data_of_runs
from parambudget.inside.planning import is_replayed
from parambudget.inside.traces import has_current_trace
from parambudget.planning.plan import StudyPlan
from parambudget.planning.tuning import with_choices
from parambudget.records.specs import PlannedRun, by_stack
from parambudget.store.runs import RunStore
from parambudget.system.errors import as_job
from parambudget.system.layout import REPLAY_RECEIPTS, STORE
from parambudget.training.devices import open_device
from parambudget.training.job import despite_crashes, train_into_store


def work_on(pack: list[PlannedRun]) -> None:
    opened, work = open_device(device), train_into_store
    if is_replay:
        from parambudget.inside.gradients import replay  # late, since it imports torch

        work = replay
    work(pack, data_of_runs(plan.data_by_identity, plan.prepared), store, opened)


def is_done(run: PlannedRun) -> bool:
    return has_current_trace(store, run.id) if is_replay else store.has(run.id)


with as_job():
    plan, (place, first, last, device) = StudyPlan.read(Path(sys.argv[1])), sys.argv[2:]
    if device == "cpu":  # or torch would open the GPU, which may be another job's
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    store, is_replay = RunStore(STORE), place == REPLAY_RECEIPTS.name
    between = plan.runs_between(first, last)
    runs = with_choices(filter(is_replayed, between) if is_replay else between, store)
    if not all(map(is_done, runs)):
        plan.require_current_code()
    # Again, since tuning may have chosen other settings for each split.
    in_order = [run for stack in by_stack(runs) for run in stack]
    despite_crashes(work_on, in_order, is_done)
