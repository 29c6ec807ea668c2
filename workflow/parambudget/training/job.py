"""A training job: its runs, in groups that suit the device, from checkpoints into the store."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial

from parambudget.networks.families import family_of, first_state
from parambudget.records.datasets import Dataset, Description
from parambudget.records.specs import PlannedRun, by_network, describe
from parambudget.store.runs import RunStore
from parambudget.store.tensors import Checkpoint, furthest_checkpoints
from parambudget.system.errors import InputError
from parambudget.training.devices import Device
from parambudget.training.loop import train
from parambudget.training.recorder import Recorder

Work = Callable[[list[PlannedRun]], None]


def train_into_store(
    runs: Sequence[PlannedRun], data: Dataset, store: RunStore, device: Device
) -> None:
    missing = [run for run in runs if not store.has(run.id)]
    if not missing:
        print(f"{describe(runs)}: already stored")
    train_group = partial(_train_group, data=data, store=store, device=device)
    in_groups(train_group, missing, data.description, device)


def _train_group(runs: list[PlannedRun], data: Dataset, store: RunStore, device: Device) -> None:
    with ExitStack() as locks:
        # In one order everywhere, so that two jobs cannot wait for each other.
        for run_id in sorted(run.id for run in runs):
            locks.enter_context(store.writing(run_id))
        missing = [run for run in runs if not store.has(run.id)]
        found = furthest_checkpoints(store, [run.spec for run in missing])
        by_epoch: dict[int, dict[PlannedRun, Checkpoint]] = defaultdict(dict)
        for run, checkpoint in zip(missing, found, strict=True):
            start = checkpoint or _beginning(run, data)
            by_epoch[len(start.history)][run] = start
        for starts in by_epoch.values():
            _train_together(starts, data, store, device)


def _train_together(
    starts: Mapping[PlannedRun, Checkpoint], data: Dataset, store: RunStore, device: Device
) -> None:
    specs = [run.spec for run in starts]
    engine = device.engine(specs, [start.state for start in starts.values()], data)
    recorder = Recorder(starts, engine, data, store, device)
    recorder.begin()
    histories = [start.history for start in starts.values()]
    recorder.finish(train(engine, histories, specs[0].epochs, recorder.after_epoch))


def _beginning(run: PlannedRun, data: Dataset) -> Checkpoint:
    return Checkpoint(history=(), state=first_state(run.spec, data.description), environments=())


def in_groups(work: Work, runs: Sequence[PlannedRun], data: Description, device: Device) -> None:
    """Do some work on the runs, on as many seeds of one network at once as suit the device."""
    problems = []
    for seeds in by_network(runs):
        try:
            with family_of(seeds[0].spec).running(seeds[0].spec):
                _on_seeds(work, seeds, data, device)
        except InputError as error:  # one network's trouble must not cost the others
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))


def _on_seeds(work: Work, runs: list[PlannedRun], data: Description, device: Device) -> None:
    most = len(runs)
    while runs:
        rounds = math.ceil(len(runs) / min(most, device.runs_at_once(runs[0].spec, data)))
        size = math.ceil(len(runs) / rounds)
        try:
            work(runs[:size])
        except (MemoryError, RuntimeError) as error:
            if not device.is_out_of_memory(error):
                raise
            if size == 1:
                raise InputError(
                    f"{runs[0].label} does not fit into the memory of {device.name}. "
                    "Free some, choose another `device`, or use a smaller network or batch_size."
                ) from error
            most = size // 2
            print(f"{describe(runs[:size])}: out of memory; going on with at most {most} at once")
        else:
            runs = runs[size:]
