"""Random numbers that depend on the seed and the network, and on nothing else.

A value is a function of its stream's key and its position. So there is no generator state to
store or share, no library's release can change the numbers, and any device can compute them.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from parambudget.training.spec import RunSpec


def splitmix64(key: int, count: int) -> NDArray[np.uint64]:
    """The first `count` outputs of SplitMix64 (Steele, Lea and Flood, 2014)."""
    z: NDArray[np.uint64] = np.arange(1, count + 1, dtype=np.uint64)
    z = np.uint64(key) + z * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return z


def initial_values(spec: RunSpec, tensor: int, count: int) -> NDArray[np.float64]:
    """Uniform on [-1, 1), for the network's `tensor`-th parameter."""
    top_bits = splitmix64(_key(spec, f"weights {tensor}"), count) >> np.uint64(11)
    return top_bits.astype(np.float64) / 2.0**52 - 1.0


def batch_order(spec: RunSpec, epoch: int, examples: int) -> NDArray[np.intp]:
    # SplitMix64 repeats no value within a stream, so the sort has no ties to break.
    return np.argsort(splitmix64(_key(spec, f"order {epoch}"), examples))


def _key(spec: RunSpec, purpose: str) -> int:
    text = f"{spec.seed} {list(spec.widths)} {purpose}"
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big")
