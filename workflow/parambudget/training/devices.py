"""What a job trains on, and with which engine. The CPU is here, and the GPU in gpu.py."""

import os
import platform
import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

from parambudget.learners.families import estimator_of
from parambudget.records.datasets import Dataset, Description
from parambudget.records.histories import State
from parambudget.records.specs import RunSpec
from parambudget.store.runs import Environment
from parambudget.system.machine import commit
from parambudget.training.fast.capacity import MOST_RUNS, Sizes, suits_lanes
from parambudget.training.loop import Engine
from parambudget.training.stacked.capacity import RUNS_ON_A_CPU

_version = cache(version)
_CPUINFO = Path("/proc/cpuinfo")
_INSTRUCTION_SETS = {"avx512f": "AVX512", "avx2": "AVX2"}


class Device(Protocol):
    name: str
    is_gpu: bool
    seconds_between_checkpoints: float

    def environment(self, spec: RunSpec) -> Environment: ...

    def runs_at_once(self, specs: Sequence[RunSpec], data: Description) -> int:
        """How many runs of this stack one engine should take just now; at least one."""

    def engine(
        self, specs: Sequence[RunSpec], states: Sequence[State], datasets: Sequence[Dataset]
    ) -> Engine: ...

    def is_out_of_memory(self, error: Exception) -> bool: ...

    def is_usable(self) -> bool:
        """Whether this process can go on with the device after an error."""


def open_device(name: str) -> Device:
    """Open `cpu` or `cuda:<number>`. Engines are imported late, since that takes seconds."""
    if name == "cpu":
        return Cpu()
    # Else some products, as of a regression's, go to Triton, which needs a C compiler on the node.
    os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")
    from parambudget.training.gpu import Gpu

    return Gpu(name)


class Cpu:
    """One thread of the processor."""

    is_gpu = False
    seconds_between_checkpoints = 1.0

    def __init__(self) -> None:
        self.name, self._commit = f"cpu ({_processor()})", commit()
        self._torch = _version("torch")
        self._fast = f"fast (numpy {_version('numpy')}, numba {_version('numba')})"

    def environment(self, spec: RunSpec) -> Environment:
        engine = self._fast if spec.suits_fast_engine else f"reference (torch {self._torch})"
        if spec.is_stacked(on_gpu=False):
            engine = f"stacked (torch {self._torch})"
        if spec.is_estimator:
            engine = estimator_of(spec).library(spec)
        return Environment(self.name, self._torch, self._commit, engine)

    def runs_at_once(self, specs: Sequence[RunSpec], data: Description) -> int:
        return runs_on_a_cpu(specs[0], data)

    def engine(
        self, specs: Sequence[RunSpec], states: Sequence[State], datasets: Sequence[Dataset]
    ) -> Engine:
        if specs[0].is_stacked(on_gpu=False):
            import torch

            from parambudget.training.stacked.engine import StackedEngine

            return StackedEngine(specs, states, datasets, torch.device("cpu"))
        if specs[0].suits_fast_engine:
            from parambudget.training.fast.engine import FastEngine

            return FastEngine(specs, states, datasets)
        from parambudget.training.reference import ReferenceEngine

        (spec,), (state,), (data,) = specs, states, datasets
        return ReferenceEngine(spec, state, data)

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, MemoryError) or "can't allocate memory" in str(error)

    def is_usable(self) -> bool:
        return True


def runs_on_a_cpu(spec: RunSpec, data: Sizes) -> int:
    """How many runs of a network one engine trains at once, at most."""
    if spec.is_stacked(on_gpu=False):
        return RUNS_ON_A_CPU
    return MOST_RUNS if suits_lanes(spec, data) else 1


def _processor() -> str:
    cpuinfo = _CPUINFO.read_text() if _CPUINFO.exists() else ""
    model = re.search(r"model name\s*: (.+)", cpuinfo)
    name = model[1].strip() if model else platform.machine()
    # Virtual machines give one name to processors that round differently.
    widest = [label for flag, label in _INSTRUCTION_SETS.items() if flag in cpuinfo.split()][:1]
    return ", ".join([name, *widest])
