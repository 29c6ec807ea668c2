"""Random numbers that depend on the seed and the network, and on nothing else.

A value is a function of its stream's key and its position. So there is no generator state to
store or share, no library's release can change the numbers, and any device can compute them.
"""

import hashlib
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from parambudget.records.specs import RunSpec

if TYPE_CHECKING:
    from torch import Tensor

# 64 bits each. Signed, since torch has no arithmetic on unsigned ones; both wrap alike.
Words = TypeVar("Words", NDArray[np.int64], "Tensor")
DRAW_BITS = 53


def splitmix64(key: Words, positions: Words) -> Words:
    """The outputs of SplitMix64 (Steele, Lea and Flood, 2014) at `positions`, from 1."""
    z = key + positions * _signed(0x9E3779B97F4A7C15)
    z = (z ^ _shifted(z, 30)) * _signed(0xBF58476D1CE4E5B9)
    z = (z ^ _shifted(z, 27)) * _signed(0x94D049BB133111EB)
    return z ^ _shifted(z, 31)


def initial_values(spec: RunSpec, tensor: int, count: int) -> NDArray[np.float64]:
    """Draw values uniformly from [-1, 1), for the network's `tensor`-th parameter."""
    words = splitmix64(np.array(_key(spec, f"weights {tensor}")), np.arange(1, count + 1))
    return _shifted(words, 11).astype(np.float64) / 2.0**52 - 1.0


def batch_order(spec: RunSpec, epoch: int, examples: int) -> NDArray[np.intp]:
    return shuffled(np.array(order_key(spec, epoch)), np.arange(1, examples + 1))


def order_key(spec: RunSpec, epoch: int) -> int:
    return _key(spec, f"order {epoch}")


def dropout_key(spec: RunSpec, epoch: int) -> int:
    return _key(spec, f"dropout {epoch}")


def dropout_draws(key: Words, places: Words, units: Words) -> Words:
    """Draw a number below 2**DRAW_BITS for each place in the epoch's order and hidden unit."""
    return _shifted(splitmix64(key, places[:, None] * len(units) + units + 1), 64 - DRAW_BITS)


def shuffled(key: Words, positions: Words) -> Words:
    """A permutation along the last axis. No value repeats within a stream, so there are no ties."""
    # With the top bit flipped, signed words sort as the unsigned ones would.
    return (splitmix64(key, positions) ^ _signed(1 << 63)).argsort(-1)


def _key(spec: RunSpec, purpose: str) -> int:
    text = f"{spec.stream_seed} {list(spec.widths)} {purpose}"
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big", signed=True)


def _signed(word: int) -> int:
    return word - (1 << 64) if word >> 63 else word


def _shifted(words: Words, bits: int) -> Words:
    """Shift to the right, with zeros coming in."""
    return (words >> bits) & ((1 << (64 - bits)) - 1)
