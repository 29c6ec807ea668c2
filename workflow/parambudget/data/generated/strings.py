"""Random strings without repeats. No library's release can change them."""

from itertools import count as counting

import numpy as np
from numpy.typing import NDArray

from parambudget.files import value_checksum
from parambudget.training.streams import shuffled, splitmix64

Strings = NDArray[np.uint8]

# Twice the most examples, so that among more strings at least every second draw is new.
_MOST_LISTED = 2**22
_DRAWN_AT_ONCE = 4096


def permutation(count: int, seed: int, purpose: str) -> NDArray[np.int64]:
    return shuffled(_key(seed, purpose), np.arange(1, count + 1))


def distinct_strings(symbols: int, length: int, count: int, seed: int) -> Strings:
    """A larger count gives the same ones first."""
    if symbols**length <= _MOST_LISTED:
        numbers = permutation(symbols**length, seed, "strings")[:count]
        return np.column_stack(np.unravel_index(numbers, (symbols,) * length)).astype(np.uint8)
    found: dict[bytes, None] = {}
    starts = counting(1, _DRAWN_AT_ONCE * length)
    while len(found) < count:
        words = splitmix64(_key(seed, "strings"), next(starts) + np.arange(_DRAWN_AT_ONCE * length))
        drawn = (words % symbols).astype(np.uint8).reshape(-1, length)
        found.update(dict.fromkeys(map(bytes, drawn)))
    return np.frombuffer(b"".join(found), np.uint8).reshape(-1, length)[:count]


def _key(seed: int, purpose: str) -> NDArray[np.int64]:
    return np.array(int(value_checksum([seed, purpose])[:15], 16))
