"""One thread of the processor, which trains one run at a time."""

import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from parambudget.data.dataset import Dataset, Description
from parambudget.store.records import Environment
from parambudget.training.engine import Engine
from parambudget.training.spec import RunSpec
from parambudget.training.state import State
from parambudget.versions import commit

_CPUINFO = Path("/proc/cpuinfo")
_INSTRUCTION_SETS = {"avx512f": "AVX512", "avx2": "AVX2"}


class Cpu:
    seconds_between_checkpoints = 0.0

    def __init__(self) -> None:
        self.name, self._commit = f"cpu ({_processor()})", commit()

    def environment(self, spec: RunSpec) -> Environment:
        fast = f"fast (numpy {version('numpy')}, numba {version('numba')})"
        engine = fast if spec.is_plain else f"reference (torch {version('torch')})"
        return Environment(self.name, version("torch"), self._commit, engine)

    def runs_at_once(self, spec: RunSpec, data: Description) -> int:
        return 1

    def engine(self, specs: Sequence[RunSpec], states: Sequence[State], data: Dataset) -> Engine:
        """Imported late, since each engine's libraries take seconds."""
        (spec,), (state,) = specs, states
        if spec.is_plain:
            from parambudget.training.fast.engine import FastEngine

            return FastEngine(spec, state, data)
        from parambudget.devices.autograd import autograd_engine

        return autograd_engine(spec, state, data)[0]

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, MemoryError) or "can't allocate memory" in str(error)


def _processor() -> str:
    cpuinfo = _CPUINFO.read_text() if _CPUINFO.exists() else ""
    model = re.search(r"model name\s*: (.+)", cpuinfo)
    name = model[1].strip() if model else platform.machine()
    # Virtual machines give one name to processors that round differently.
    widest = [label for flag, label in _INSTRUCTION_SETS.items() if flag in cpuinfo.split()][:1]
    return ", ".join([name, *widest])
