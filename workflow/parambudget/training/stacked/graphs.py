"""Recording a step as a CUDA graph. Launching its small kernels one by one would idle the GPU."""

import warnings
from collections.abc import Callable

import torch

_WARM_UPS = 3


def recorded(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """The same step, but cheaper to call. On every device, `step` is run a few times first.

    A replay repeats the kernels on the same memory and runs no Python. So `step` must keep all that
    changes in tensors, change them in place, and read no value back to the host.
    """
    if device.type != "cuda":
        step()
        return step
    # Whatever torch sets up on first use must exist before the recording, on the same stream.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
        for _ in range(_WARM_UPS):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay
