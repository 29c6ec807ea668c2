import os
import sys
from itertools import groupby
from pathlib import Path

from parambudget.data.prepared import map_source
from parambudget.planning.backlog import has_current_trace
from parambudget.planning.plan import Plan
from parambudget.planning.tuning import with_choices
from parambudget.records.specs import PlannedRun
from parambudget.store.runs import RunStore
from parambudget.system.errors import InputError, as_job
from parambudget.system.layout import REPLAY_RECEIPTS, STORE
from parambudget.training.devices import open_device
from parambudget.training.job import despite_crashes, train_into_store


def work_on(pack: list[PlannedRun]) -> None:
    opened, work = open_device(device), train_into_store
    if is_replay:
        from parambudget.inside.gradients import replay  # late, since it imports torch

        work = replay
    problems = []
    for source, runs in groupby(pack, plan.data_of):
        try:
            work(list(runs), map_source(plan.prepared(source), source), store, opened)
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))


with as_job():
    plan, (place, first, last, device) = Plan.read(Path(sys.argv[1])), sys.argv[2:]
    if device == "cpu":  # or torch would open the GPU, which may be another job's
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    store, is_replay = RunStore(STORE), place == REPLAY_RECEIPTS.name
    despite_crashes(
        work_on,
        with_choices(plan.runs_between(first, last), store),
        lambda run: has_current_trace(store, run.id) if is_replay else store.has(run.id),
    )
