"""The random streams of records/streams.py, compiled. The tests check that the two agree."""

import numpy as np
from numpy.typing import NDArray

from parambudget.records.streams import DRAW_BITS
from parambudget.training.fast.compiling import compiled, inner

Rows = NDArray[np.uint32]  # examples × lanes


@inner
def _splitmix64(key: int, position: int) -> np.uint64:
    z = np.uint64(key) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inner
def dropout_factor(key: int, position: int, rate: float) -> np.float32:
    """0 for a unit that is dropped, and for the others what keeps the mean as it is."""
    draw = _splitmix64(key, position + 1) >> np.uint64(64 - DRAW_BITS)
    return np.float32(1 / (1 - rate) if np.int64(draw) >= np.int64(rate * 2**DRAW_BITS) else 0)


@inner
def _bucket(word: np.uint64, buckets: int) -> np.uint64:
    return (word >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)


@compiled("void(u4[:, ::1], intp, i8, intp, intp)")
def shuffle(rows: Rows, lane: int, key: int, first: int, count: int) -> None:
    """Fill a lane with `count` rows from the `first` on, in a key's order, and then with the last.

    The words that are sorted are spread evenly. So counting them into buckets all but sorts them,
    and insertion does the rest.
    """
    buckets = 2 * count
    places = np.zeros(buckets + 1, np.uint32)
    words, order = np.empty(count, np.uint64), np.empty(count, np.uint32)
    for n in range(count):
        places[_bucket(_splitmix64(key, n + 1), buckets) + np.uint64(1)] += 1
    for bucket in range(buckets):
        places[bucket + 1] += places[bucket]
    for n in range(count):
        word = _splitmix64(key, n + 1)
        place = places[_bucket(word, buckets)]
        words[place], order[place] = word, n
        places[_bucket(word, buckets)] += 1
    for n in range(1, count):
        while n and words[n - 1] > words[n]:
            words[n - 1], words[n] = words[n], words[n - 1]
            order[n - 1], order[n] = order[n], order[n - 1]
            n -= 1
    for n in range(len(rows)):
        rows[n, lane] = first + order[min(n, count - 1)]
