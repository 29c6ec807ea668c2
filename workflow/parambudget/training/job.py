"""A training job: its runs, in groups that suit the device, from checkpoints into the store."""

import math
import os
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from parambudget.learners.families import first_state, learner_of
from parambudget.learners.interface import Estimator
from parambudget.records.datasets import Dataset
from parambudget.records.histories import kept_epoch
from parambudget.records.specs import MLP, Obstacles, PlannedRun, RunSpec, by_stack, describe
from parambudget.store.runs import RunStore
from parambudget.store.tensors import Checkpoint, furthest_checkpoint
from parambudget.system.errors import DISK_FULL, InputError, plain_errors, with_remedy
from parambudget.system.processes import in_a_fork
from parambudget.training.devices import Device
from parambudget.training.fast.capacity import suits_lanes
from parambudget.training.loop import Progress, scored_in_full, train
from parambudget.training.saving import Recorder, Saver, fitted_run
from parambudget.training.stacked.capacity import most_splits

DataOf = Callable[[RunSpec], Dataset]
Group = dict[PlannedRun, Dataset]  # the runs of one engine, each with its data


class UnusableDeviceError(Exception):
    """An error has left this process unable to train. Another process can go on."""


def despite_crashes(
    work: Callable[[list[PlannedRun]], None],
    runs: list[PlannedRun],
    is_done: Callable[[PlannedRun], bool],
) -> None:
    """Work on a pack in a child process, so that a run which kills that costs no other.

    `runs` must be in the order in which they are trained.
    """

    @plain_errors()
    def in_the_child(some: list[PlannedRun]) -> None:
        try:
            work(some)
        except UnusableDeviceError as error:
            print(f"{error}. Going on in a new process.", flush=True)
            os._exit(1)  # which counts as a crash

    def attempt(some: list[PlannedRun]) -> str | None:
        return in_a_fork(partial(in_the_child, some))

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
    runs: Sequence[PlannedRun], data_of: DataOf, store: RunStore, device: Device
) -> None:
    # Each once, since two architectures' tuning may come to the same run.
    missing = list({run.id: run for run in runs if not store.has(run.id)}.values())
    if not missing:
        print(f"{describe(runs)}: already stored")
    saver = Saver(store, device.seconds_between_checkpoints)
    work = partial(_train_group, device=device, saver=saver, relatives=store.by_lineage())
    try:
        in_groups(work, missing, data_of, device)
    finally:
        saver.save()
    if saver.errors:
        raise saver.errors[0]


def _train_group(
    group: Group, device: Device, saver: Saver, relatives: Mapping[str, list[str]]
) -> None:
    store = saver.store
    if len(group) > 1:  # The runs that wait to be written hold lock files too.
        saver.save()
    with ExitStack() as locks:
        # In one order, and holding no other run, so that two jobs cannot wait for each other.
        for run_id in sorted(run.id for run in group):
            locks.enter_context(store.writing(run_id, before_waiting=saver.save))
        missing = {run: data for run, data in group.items() if not store.has(run.id)}
        try:
            if isinstance(learner := learner_of(next(iter(group)).spec), Estimator):
                _fit(learner, missing, device, saver)
            else:
                _train_from_checkpoints(missing, device, saver, relatives)
        finally:
            saver.release_later(locks.pop_all())
    if len(group) > 1:  # a stack is worth a wait for the disk, and its weights take memory
        saver.save()


def _fit(estimator: Estimator, group: Group, device: Device, saver: Saver) -> None:
    for run, data in group.items():
        fit, environment = estimator.fit(run.spec, data), device.environment(run.spec)
        saver.add([partial(fitted_run, run, fit, data, environment)], [f"Stored {run.label}"])


def _train_from_checkpoints(
    group: Group, device: Device, saver: Saver, relatives: Mapping[str, list[str]]
) -> None:
    by_epoch: dict[int, dict[PlannedRun, Checkpoint]] = defaultdict(dict)
    for run, data in group.items():
        found = furthest_checkpoint(saver.store, run, relatives)
        start = found or Checkpoint(
            (), first_state(run.spec, data.description, data.train.inputs), ()
        )
        by_epoch[len(start.history)][run] = start
    for starts in by_epoch.values():
        _train_together(starts, [group[run] for run in starts], device, saver)


def _train_together(
    starts: Mapping[PlannedRun, Checkpoint], datasets: list[Dataset], device: Device, saver: Saver
) -> None:
    specs = [run.spec for run in starts]
    engine = device.engine(specs, [start.state for start in starts.values()], datasets)
    recorder = Recorder(starts, engine, datasets, device.environment(specs[0]), saver)
    progress = [Progress(s.history, s.best, kept_epoch(s.history)) for s in starts.values()]
    with_curves = not next(iter(starts)).is_trial  # They would be half of a trial's record.
    outcomes = train(engine, specs, progress, recorder.after_epoch, with_curves)
    recorder.finish(list(map(scored_in_full, outcomes, datasets)))


def in_groups(
    work: Callable[[Group], None], runs: Sequence[PlannedRun], data_of: DataOf, device: Device
) -> None:
    """Do some work on the runs, on as many at once as suit the device.

    A group that fails costs no other. Each cause is raised at the end, once.
    """
    problems: dict[str, str] = {}
    for waiting in by_stack(runs):
        most = len(waiting)
        while waiting:
            taken = waiting[:1]
            try:
                taken = list(group := _next_group(waiting, most, data_of, device))
                setback = _attempt(work, group, device)
            except Exception as error:
                if isinstance(error, OSError) and error.errno in DISK_FULL:
                    raise  # no other run could be stored either
                if len(runs) > 1 and not device.is_usable():
                    cause = _first_line(error)
                    raise UnusableDeviceError(f"{describe(taken)}: {cause}") from error
                problems.setdefault(_cause(error), describe(taken))
                setback = None
            if setback is None:
                waiting = waiting[len(taken) :]
            elif len(taken) > 1:  # In a smaller stack, the sound runs keep their bits.
                most = len(taken) // 2
                print(f"{describe(taken)}: {setback}; going on with at most {most} at once")
            else:
                spec = replace(taken[0].spec, obstacles=Obstacles(setback, setback))
                waiting[0] = replace(taken[0], spec=spec)
                print(f"{describe(taken)}: {setback}; going on with the reference engine")
    if problems:
        raise InputError("\n".join(f"{who}: {cause}" for cause, who in problems.items()))


def _next_group(waiting: list[PlannedRun], most: int, data_of: DataOf, device: Device) -> Group:
    """The first of the waiting runs, so many that all their groups are about equally large."""
    specs = [run.spec for run in waiting]
    datasets = {specs[0].data: (first := data_of(specs[0]))}
    rounds = math.ceil(len(waiting) / min(most, device.runs_at_once(specs, first.description)))
    group = {}
    for run in waiting[: math.ceil(len(waiting) / rounds)]:
        if run.spec.data not in datasets:
            if len(datasets) == most_splits(first.description):
                break
            try:
                datasets[run.spec.data] = data = data_of(run.spec)
            except InputError:
                break  # It is raised again for the next group, and then names the right run.
            if suits_lanes(run.spec, data.description) != suits_lanes(specs[0], first.description):
                break  # A split of another size may need the other kernel.
        group[run] = datasets[run.spec.data]
    return group


def _attempt(work: Callable[[Group], None], group: Group, device: Device) -> str | None:
    """Do the work, or say what went wrong if a smaller group or another engine may mend that."""
    spec = next(iter(group)).spec
    # Planning's trial cannot show all that a module may do in a stack.
    has_another_engine = spec.model != MLP and spec.is_stacked(device.is_gpu)
    with learner_of(spec).running(spec):
        try:
            work(group)
        except (InputError, OSError):
            raise
        except Exception as error:
            if not device.is_out_of_memory(error):
                if has_another_engine and device.is_usable():
                    return f"the stack failed ({_first_line(error)})"
                raise
            if len(group) > 1 or has_another_engine:
                return "out of memory"
            raise InputError(
                f"it does not fit into the memory of {device.name}. "
                "Free some, choose another `device`, or use a smaller network or batch_size."
            ) from error
    return None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return with_remedy(error)
    return "".join(traceback.format_exception(error))  # a bug
