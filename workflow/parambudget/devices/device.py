"""What a training job asks of its device."""

from collections.abc import Sequence
from typing import Protocol

from parambudget.data.dataset import Dataset, Description
from parambudget.store.records import Environment
from parambudget.training.engine import Engine
from parambudget.training.spec import RunSpec
from parambudget.training.state import State


class Device(Protocol):
    name: str
    seconds_between_checkpoints: float

    def environment(self, spec: RunSpec) -> Environment: ...

    def runs_at_once(self, spec: RunSpec, data: Description) -> int:
        """How many seeds of this run one engine should take just now; at least one."""

    def engine(
        self, specs: Sequence[RunSpec], states: Sequence[State], data: Dataset
    ) -> Engine: ...

    def is_out_of_memory(self, error: Exception) -> bool: ...


def open_device(name: str) -> Device:
    """`cpu` or `cuda:<number>`. Imported late, since each engine's libraries take seconds."""
    if name == "cpu":
        from parambudget.devices.cpu import Cpu

        return Cpu()
    from parambudget.devices.gpu import Gpu

    return Gpu(name)
