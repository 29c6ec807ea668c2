"""One GPU, which trains as many runs at once as suit it: MLPs in stacks, and others alone."""

import gc
from collections.abc import Sequence

import torch

from parambudget.data.dataset import Dataset, Description
from parambudget.devices.autograd import autograd_engine
from parambudget.errors import InputError
from parambudget.families.spec import FamilySpec
from parambudget.store.records import Environment
from parambudget.training.engine import Engine
from parambudget.training.spec import RunSpec
from parambudget.training.stacked.engine import StackedEngine
from parambudget.training.stacked.memory import stack_size
from parambudget.training.state import State
from parambudget.versions import commit


class Gpu:
    # Saving a stack takes longer than one of its epochs.
    seconds_between_checkpoints = 30.0

    def __init__(self, name: str) -> None:
        self._device = torch.device(name)
        if problem := why_unusable(self._device):
            raise InputError(
                f"torch cannot use {name}: {problem}. Mend that, or set `device: cpu` in the study."
            )
        torch.cuda.set_device(self._device)
        self.name, self._commit = f"cuda ({torch.cuda.get_device_name()})", commit()

    def environment(self, spec: RunSpec) -> Environment:
        release = str(torch.__version__)
        engine = "reference" if isinstance(spec, FamilySpec) else "stacked"
        return Environment(self.name, release, self._commit, f"{engine} (torch {release})")

    def runs_at_once(self, spec: RunSpec, data: Description) -> int:
        # The last stack's memory counts as free only once torch has handed it back.
        gc.collect()
        torch.cuda.empty_cache()
        if isinstance(spec, FamilySpec):
            return 1
        free, _ = torch.cuda.mem_get_info()
        return stack_size(spec, data, free)

    def engine(self, specs: Sequence[RunSpec], states: Sequence[State], data: Dataset) -> Engine:
        # An earlier engine's graph must not be collected while this one's is being recorded.
        gc.collect()
        if isinstance(specs[0], FamilySpec):
            return autograd_engine(specs[0], states[0], data, self._device)[0]
        return StackedEngine(specs, states, data, self._device)

    def is_out_of_memory(self, error: Exception) -> bool:
        # torch's allocator, the driver and cuBLAS each have their own error for it.
        return any(words in str(error) for words in ("out of memory", "STATUS_ALLOC_FAILED"))


def why_unusable(device: torch.device) -> str | None:
    """A listed GPU may still be too old for this build of torch, reserved, or full."""
    try:
        torch.ones(1, device=device).sum().item()
    except (AssertionError, RuntimeError) as error:  # the first: torch was built without CUDA
        return str(error).strip().partition("\n")[0].rstrip(".")
    return None
