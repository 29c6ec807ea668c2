"""Finding the passages that a text repeats, without holding the text in memory.

Only passages that start at an anchor are compared. An anchor is chosen by the bytes that follow it,
so a copy has the same ones as its original, wherever it stands (Manber, 1994).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from parambudget.data.own.text_bytes import CHUNK
from parambudget.records.datasets import Array
from parambudget.records.streams import splitmix64

PASSAGE = 128  # bytes, which seldom recur by chance
_WORD = 8
_LEAST_SPACING, _MOST_ANCHORS = 32, 4_000_000
_REACH = 3  # A copy is taken to go on for so many spacings on either side of a passage.
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Repeats:
    """Every occurrence of a passage that has several. Those of one passage are neighbours."""

    positions: Array
    firsts: Array  # for each, the index of its passage's first occurrence
    reach: int  # in bytes, on either side

    def windows(self, starts: Array) -> Iterator[tuple[Array, Array]]:
        """Pair the occurrences, by their indices, with each window that they may cover."""
        ends = (self.positions - self.reach, self.positions + PASSAGE + self.reach)
        first, last = (window_at(starts, end) for end in ends)
        for offset in range((last - first).max(initial=-1) + 1):
            indices = np.flatnonzero(first + offset <= last)
            yield indices, first[indices] + offset


def window_at(starts: Array, positions: Array) -> Array:
    found = starts.searchsorted(np.maximum(positions, starts[0]).astype(starts.dtype), "right")
    return np.asarray(found - 1)


def repeats_in(text: Array) -> tuple[Repeats, Array]:
    """The repeats, and a hash of the passage at each anchor."""
    bits = math.ceil(math.log2(max(_LEAST_SPACING, len(text) / _MOST_ANCHORS)))
    found = [_anchored(text, start, bits) for start in range(0, len(text), CHUNK)]
    positions, hashes = map(np.concatenate, zip(*found, strict=True))
    order = hashes.argsort(kind="stable")
    counts = np.unique(hashes, return_counts=True)[1]
    repeated, counts = order[np.repeat(counts > 1, counts)], counts[counts > 1]
    firsts = np.repeat(counts.cumsum() - counts, counts)
    return Repeats(positions[repeated], firsts, _REACH << bits), hashes


def _anchored(text: Array, start: int, bits: int) -> tuple[Array, Array]:
    """The anchors of one chunk, at one position in about 2**bits, and their passages' hashes."""
    chunk = text[start : start + CHUNK + PASSAGE - 1]
    if len(chunk) < PASSAGE:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    words: Array = np.ndarray(len(chunk) - _WORD + 1, np.uint64, chunk, strides=(1,))
    count = len(chunk) - PASSAGE + 1
    mixed = words[:count] * _ODD ^ words[_WORD : _WORD + count]
    anchors = np.flatnonzero(mixed * _ODD < 1 << (64 - bits))
    # A row of dashes may be all anchors.
    anchors = anchors[np.diff(anchors, prepend=-_WORD) >= _WORD]
    hashes = np.zeros(len(anchors), np.int64)
    for offset in range(0, PASSAGE, _WORD):
        hashes = splitmix64(hashes, words[anchors + offset].view(np.int64))
    return start + anchors, hashes
