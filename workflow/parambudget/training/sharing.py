"""Doing some work on a job's runs, in groups that suit the device."""

import math
from collections.abc import Callable, Sequence

from parambudget.data.dataset import Description
from parambudget.devices.device import Device
from parambudget.errors import InputError
from parambudget.families.user_code import running_user_code
from parambudget.planning.runs import PlannedRun, by_network, describe

Work = Callable[[list[PlannedRun]], None]


def in_groups(work: Work, runs: Sequence[PlannedRun], data: Description, device: Device) -> None:
    problems = []
    for seeds in by_network(runs):
        try:
            with running_user_code(seeds[0].spec):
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
