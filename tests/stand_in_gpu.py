"""A stand-in for CUDA, so that the GPU's code runs on a CPU. It says nothing about a real driver.

Tensors meant for a GPU land on the CPU. A graph keeps the operations on their very tensors, and
replays them without the Python that issued them, as a real graph does with kernels.
"""

import gc
from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import Mock, patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

_NEED_THE_HOST = {"_local_scalar_dense", "nonzero", "lift_fresh", "masked_select"}


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation.overloadpacket.__name__ not in _NEED_THE_HOST, f"{operation} in a graph"
        result = operation(*args, **(kwargs or {}))
        if operation.namespace == "aten" and not operation.is_view:
            self.operations.append((operation, args, kwargs or {}, result))
        return result

    @torch.inference_mode()
    def replay(self):
        with torch._C.DisableTorchFunction():
            for operation, args, kwargs, kept in self.operations:
                fresh = operation(*args, **kwargs)
                for old, new in zip(tree_leaves(kept), tree_leaves(fresh), strict=True):
                    if old is not new:
                        old.copy_(new)


class _OnTheCpu(TorchFunctionMode):
    def __init__(self, broken):
        super().__init__()
        self.broken = broken

    def __torch_function__(self, function, types, args=(), kwargs=None):
        def moved(value):
            if not (isinstance(value, torch.device) and value.type == "cuda"):
                return value
            if value.index in self.broken:
                raise RuntimeError("CUDA error: no kernel image is available.\nMuch advice.")
            return torch.device("cpu")

        return function(*map(moved, args), **{k: moved(v) for k, v in (kwargs or {}).items()})


@contextmanager
def stand_in_gpu(free_bytes=10**10, broken=()):
    with ExitStack() as stack:
        gc.freeze()  # or each collection, which the GPU's code asks for often, takes long
        stack.enter_context(_OnTheCpu(broken))
        stack.enter_context(
            patch.multiple(
                torch.cuda,
                CUDAGraph=Graph,
                graph=lambda graph, stream: graph,
                Stream=Mock(),
                current_stream=Mock(),
                stream=nullcontext,
                set_device=Mock(),
                get_device_name=lambda: "stand-in",
                mem_get_info=lambda: (free_bytes, free_bytes),
            )
        )
        yield
