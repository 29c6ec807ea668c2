"""A training job: its runs, in groups that suit the device, from checkpoints into the store."""

import math
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial

from parambudget.networks.families import family_of, first_state
from parambudget.records.datasets import Dataset, Description
from parambudget.records.specs import PlannedRun, by_network, describe
from parambudget.store.runs import RunStore
from parambudget.store.tensors import Checkpoint, furthest_checkpoint
from parambudget.system.errors import DISK_FULL, InputError, plain_errors, with_remedy
from parambudget.system.processes import in_a_fork
from parambudget.training.devices import Device
from parambudget.training.loop import Progress, train
from parambudget.training.saving import Recorder, Saver

Work = Callable[[list[PlannedRun]], None]


def despite_crashes(
    work: Work, runs: list[PlannedRun], is_done: Callable[[PlannedRun], bool]
) -> None:
    """Work on a pack in a child process, so that a run which kills that costs no other."""

    def attempt(some: list[PlannedRun]) -> str | None:
        return in_a_fork(partial(plain_errors()(work), some))

    failed = False
    while runs and (crash := attempt(runs)) is not None:
        if not crash:
            failed = True
            break
        # The culprit is the first that is left, or follows a few that were not yet saved.
        suspect, *runs = [run for run in runs if not is_done(run)] or runs[-1:]
        if crash := (alone := attempt([suspect])):
            print(
                f"Error: {suspect.label} ended its process with {crash}. SIGKILL usually means too "
                "little memory. Otherwise look for an exit or a crash in your own model.",
                file=sys.stderr,
            )
        failed |= alone is not None
    if failed:
        raise InputError("not all of this job's runs are done; the reasons stand above.")


def train_into_store(
    runs: Sequence[PlannedRun], data: Dataset, store: RunStore, device: Device
) -> None:
    # Each once, since two architectures' tuning may come to the same run.
    missing = list({run.id: run for run in runs if not store.has(run.id)}.values())
    if not missing:
        print(f"{describe(runs)}: already stored")
    saver = Saver(store, device.seconds_between_checkpoints)
    work = partial(
        _train_group, data=data, device=device, saver=saver, relatives=store.by_lineage()
    )
    try:
        in_groups(work, missing, data.description, device)
    finally:
        saver.save()
    if saver.errors:
        raise saver.errors[0]


def _train_group(
    runs: list[PlannedRun],
    data: Dataset,
    device: Device,
    saver: Saver,
    relatives: Mapping[str, list[str]],
) -> None:
    store = saver.store
    with ExitStack() as locks:
        # In one order, and holding no other run, so that two jobs cannot wait for each other.
        for run_id in sorted(run.id for run in runs):
            locks.enter_context(store.writing(run_id, before_waiting=saver.save))
        by_epoch: dict[int, dict[PlannedRun, Checkpoint]] = defaultdict(dict)
        for run in (run for run in runs if not store.has(run.id)):
            found = furthest_checkpoint(store, run, relatives)
            start = found or Checkpoint((), first_state(run.spec, data.description), ())
            by_epoch[len(start.history)][run] = start
        try:
            for starts in by_epoch.values():
                _train_together(starts, data, device, saver)
        finally:
            saver.release_later(locks.pop_all())
    if len(runs) > 1:  # a stack is worth a wait for the disk, and its weights take memory
        saver.save()


def _train_together(
    starts: Mapping[PlannedRun, Checkpoint], data: Dataset, device: Device, saver: Saver
) -> None:
    specs = [run.spec for run in starts]
    engine = device.engine(specs, [start.state for start in starts.values()], data)
    recorder = Recorder(starts, engine, data, device.environment(specs[0]), saver)
    progress = [Progress(start.history, start.best) for start in starts.values()]
    recorder.finish(train(engine, specs[0], data, progress, recorder.after_epoch))


def in_groups(work: Work, runs: Sequence[PlannedRun], data: Description, device: Device) -> None:
    """Do some work on the runs, on as many seeds of one network at once as suit the device.

    A group that fails costs no other. Each cause is raised at the end, once.
    """
    problems: dict[str, str] = {}
    for seeds in by_network(runs):
        most = len(seeds)
        while seeds:
            rounds = math.ceil(len(seeds) / min(most, device.runs_at_once(seeds[0].spec, data)))
            group = seeds[: math.ceil(len(seeds) / rounds)]
            try:
                fitted = _fits_into_memory(work, group, device)
            except Exception as error:
                if isinstance(error, OSError) and error.errno in DISK_FULL:
                    raise  # no other run could be stored either
                problems.setdefault(_cause(error), describe(group))
                fitted = True
            if fitted:
                seeds = seeds[len(group) :]
            else:
                most = len(group) // 2
                print(f"{describe(group)}: out of memory; going on with at most {most} at once")
    if problems:
        raise InputError("\n".join(f"{who}: {cause}" for cause, who in problems.items()))


def _fits_into_memory(work: Work, runs: list[PlannedRun], device: Device) -> bool:
    """Do the work. False if that needs a smaller group."""
    with family_of(runs[0].spec).running(runs[0].spec):
        try:
            work(runs)
        except (MemoryError, RuntimeError) as error:
            if not device.is_out_of_memory(error):
                raise
            if len(runs) > 1:
                return False
            raise InputError(
                f"it does not fit into the memory of {device.name}. "
                "Free some, choose another `device`, or use a smaller network or batch_size."
            ) from error
    return True


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return with_remedy(error)
    return "".join(traceback.format_exception(error))  # a bug
