"""One GPU, which trains as many runs at once as suit it: in stacks, or else alone."""

import gc
import json
import sys
import warnings
from collections.abc import Sequence

import torch

from parambudget.records.datasets import Dataset, Description
from parambudget.records.histories import State
from parambudget.records.specs import RunSpec
from parambudget.store.runs import Environment
from parambudget.system.errors import InputError
from parambudget.system.machine import commit
from parambudget.training.loop import Engine
from parambudget.training.reference import ReferenceEngine
from parambudget.training.stacked.capacity import stack_size
from parambudget.training.stacked.engine import StackedEngine

_OLDER_CUDA = "https://download.pytorch.org/whl/cu126"


class Gpu:
    is_gpu = True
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
        gc.freeze()  # or each collection below would go through all of torch

    def environment(self, spec: RunSpec) -> Environment:
        release = str(torch.__version__)
        engine = "stacked" if spec.is_stacked(on_gpu=True) else "reference"
        return Environment(self.name, release, self._commit, f"{engine} (torch {release})")

    def runs_at_once(self, specs: Sequence[RunSpec], data: Description) -> int:
        # The last stack's memory counts as free only once torch has handed it back.
        gc.collect()
        torch.cuda.empty_cache()
        if not specs[0].is_stacked(on_gpu=True):
            return 1
        free, _ = torch.cuda.mem_get_info()
        return stack_size(max(specs, key=lambda spec: spec.dropout), data, free)

    def engine(
        self, specs: Sequence[RunSpec], states: Sequence[State], datasets: Sequence[Dataset]
    ) -> Engine:
        # An earlier engine's graph must not be collected while this one's is being recorded.
        gc.collect()
        if not specs[0].is_stacked(on_gpu=True):
            return ReferenceEngine(specs[0], states[0], datasets[0], self._device)
        return StackedEngine(specs, states, datasets, self._device)

    def is_out_of_memory(self, error: Exception) -> bool:
        # torch's allocator, the driver and cuBLAS each have their own error for it.
        return any(words in str(error) for words in ("out of memory", "STATUS_ALLOC_FAILED"))

    def is_usable(self) -> bool:
        """After an error inside a kernel, CUDA fails every later call of the same process."""
        return why_unusable(self._device) is None


def why_unusable(device: torch.device) -> str | None:
    """Say why torch cannot use a GPU, which may be too old for its build, reserved, or full."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            torch.ones(1, device=device).sum().item()
            return None
        except (AssertionError, RuntimeError) as error:  # the first: torch was built without CUDA
            # Of a card that is too old, only a warning tells.
            said = [str(each.message) for each in warned or () if "capability" in str(each.message)]
            lines = (text.strip().partition("\n")[0] for text in (*said[:1], str(error)))
    reason = "; ".join(line.partition(" Please ")[0].rstrip(".") for line in lines)
    if not any(words in reason for words in ("capability", "no kernel image", "too old")):
        return reason
    release = str(torch.__version__).partition("+")[0]
    return (
        f"{reason}. PyPI's torch needs driver 580 and compute capability 7.5. For older ones, run "
        f"`pip install --force-reinstall torch=={release} torchvision --index-url {_OLDER_CUDA}`"
    )


# Planning runs this with the number of GPUs, to learn which of them torch can use.
if __name__ == "__main__":
    print(json.dumps([why_unusable(torch.device(f"cuda:{n}")) for n in range(int(sys.argv[1]))]))
