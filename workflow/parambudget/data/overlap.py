"""Noticing that two datasets are made of the same rows, however each is split and scaled.

Each dataset keeps the smallest hashes of its rows, as in MinHash (Broder, 1997).
"""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.records.streams import splitmix64

Marks = NDArray[np.int64]  # a hash for each row

_KEPT = 128
_FEWEST_COMPARED = 32  # Fewer different rows may well be the same by chance.
_SHARED = 2 / 3  # of the smaller dataset. Two training parts of five folds share three quarters.
_MOST_COLUMNS = 256


def marks_of_numbers(earlier: Marks, numbers: NDArray[Any]) -> Marks:
    """Mix a column into the rows' hashes. As float32, so that a saved copy has the same."""
    with np.errstate(over="ignore"):
        bits = (np.nan_to_num(numbers).astype(np.float32) + 0).view(np.int32)
    return splitmix64(earlier, bits.astype(np.int64))


def marks_of_labels(earlier: Marks, positions: NDArray[Any], labels: Iterable[object]) -> Marks:
    """Likewise for a column that holds positions among these labels."""
    hashes = np.array([zlib.crc32(str(label).encode(errors="replace")) for label in labels])
    return splitmix64(earlier, hashes[positions].astype(np.int64))


def marks_of_arrays(earlier: Marks, values: NDArray[Any]) -> Marks:
    flat = values.reshape(len(values), -1)
    for column in flat.T[:: -(-flat.shape[1] // _MOST_COLUMNS)]:
        earlier = marks_of_numbers(earlier, column)
    return earlier


def sketch_of(marks: Marks) -> tuple[int, ...]:
    return tuple(np.unique(marks.view(np.uint64) >> np.uint64(24))[:_KEPT].tolist())


def share_their_rows(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    """Below the lower of two full sketches' ends, both hold every hash of their datasets."""
    end = min((sketch[-1] for sketch in (a, b) if len(sketch) == _KEPT), default=np.inf)
    first, second = ({mark for mark in sketch if mark <= end} for sketch in (a, b))
    fewer = min(len(first), len(second))
    return fewer >= _FEWEST_COMPARED and len(first & second) > _SHARED * fewer
