"""Which GPUs a study will train on, found out without importing torch here."""

import ctypes
import json
import os
from collections.abc import Sequence

from parambudget.planning.needs import Replay
from parambudget.planning.packs import Pack, local_packs, side_by_side
from parambudget.planning.plan import StudyPlan
from parambudget.system.errors import InputError
from parambudget.system.events import tell
from parambudget.system.processes import run_module


def choose_gpus(
    plan: StudyPlan,
    missing: Sequence[str],
    to_replay: Sequence[str],
    replay: Replay,
    cores: int,
    jobs_use_this_python: bool = True,
) -> list[str]:
    """The GPUs to train and replay these runs on, under the study's `device`.

    An empty list means the CPU.
    """

    def seconds(gpus: list[str]) -> float:
        """Modelled and not timed, so that the same command always makes the same choice."""
        packs = local_packs(plan, missing, gpus, cores)
        packs += local_packs(plan, to_replay, gpus, cores, replay)
        return side_by_side(packs, Pack.usual_seconds, cores)

    device = plan.study.device
    only_estimators = all(plan.runs_by_id[run].spec.is_estimator for run in (*missing, *to_replay))
    if device == "cpu" or (missing and only_estimators):
        return []
    count = _count_gpus()
    if device == "auto" and count and seconds([f"cuda:{n}" for n in range(count)]) >= seconds([]):
        tell(
            "Training on the CPU, which should be faster than a GPU for these runs. "
            "Set `device: cuda` to use the GPU all the same."
        )
        return []
    # Another Python has another torch. Each job then checks its own GPU.
    answers = _ask_torch(count) if count and jobs_use_this_python else [None] * count
    problems = {f"cuda:{n}": why for n, why in enumerate(answers)}
    usable = [name for name, why in problems.items() if why is None]
    reasons = [f"torch cannot use {name}: {why}" for name, why in problems.items() if why]
    if device == "cuda" and not usable:
        raise InputError(
            f"device: is `cuda`, but {reasons[0] if reasons else _why_none()}. "
            "Mend that, or set `device: auto` or `device: cpu`."
        )
    for reason in reasons:
        tell(f"{reason}. Training on {', '.join(usable) or 'the CPU'}.")
    if device == "auto" and usable:
        tell(
            f"Training on {', '.join(usable)}, which should be faster than the CPU for these runs. "
            "Set `device: cpu` to use the CPU all the same."
        )
    return usable


def _count_gpus() -> int:
    """Ask the driver, which answers at once and honours CUDA_VISIBLE_DEVICES."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int(0)
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.pointer(count))
    return 0 if failed else count.value


def _ask_torch(count: int) -> list[str | None]:
    probe = run_module("parambudget.training.gpu", str(count))
    if probe.returncode:
        return [probe.stderr.strip().rpartition("\n")[2] or "it crashed"] * count
    problems: list[str | None] = json.loads(probe.stdout.splitlines()[-1])
    return problems


def _why_none() -> str:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    hidden = "" if visible is None else f" (CUDA_VISIBLE_DEVICES is {visible!r})"
    return f"this machine shows no NVIDIA GPU with a working driver{hidden}"
