"""The yardsticks of a text, which count what follows the latest few bytes.

They are interpolated as by Witten and Bell (1991), down to an even guess. Like a network, they look
back no further than the start of a window.
"""

from dataclasses import dataclass

import numpy as np

from parambudget.learners.interface import Estimator, Fit
from parambudget.records.datasets import NO_SYMBOL, Array, Dataset, Split, evenly_spaced
from parambudget.records.specs import RunSpec
from parambudget.system.machine import installed_version

_MOST_COUNTED, _AT_ONCE = 10_000_000, 1_000_000  # bytes


class Ngram(Estimator):
    def __init__(self, title: str, order: int) -> None:
        self.title, self._order = title, order

    def library(self, spec: RunSpec) -> str:
        return f"numpy {installed_version('numpy')}"

    def fit(self, spec: RunSpec, data: Dataset) -> Fit:
        context, symbols = data.description.inputs, data.description.outputs
        windows, note = len(data.train.labels), ""
        if (counted := min(windows, _MOST_COUNTED // context)) < windows:
            note = f"counted in {counted * context:,} of the training bytes, evenly spaced"
        grams = _Grams(data.train, evenly_spaced(counted, windows), symbols)
        tables = [
            _Counts.of(grams.of_order(n), symbols)
            for n in range(1, 1 + min(self._order, context + 1))
        ]
        losses, places = [], np.arange(len(data.test.labels))
        for some in np.array_split(places, 1 + len(places) * context // _AT_ONCE):
            grams = _Grams(data.test, some, symbols)
            probabilities = np.full(grams.labels.shape, 1 / symbols)
            for order, table in enumerate(tables, 1):
                reached = probabilities[:, max(0, order - 2) :]
                reached[:] = table.interpolated(grams.of_order(order), reached)
            losses.append(-np.log(probabilities).sum(axis=1, where=grams.labels != NO_SYMBOL))
        return Fit(np.concatenate(losses)[:, None], note)


class _Grams:
    """Each label of some windows with the symbols before it, as the digits of a number."""

    def __init__(self, part: Split, places: Array, symbols: int) -> None:
        (self._inputs, self.labels), self._base = part.examples(places), symbols

    def of_order(self, order: int) -> Array:
        """The first positions of a window have too few symbols before them, and are left out."""
        skipped, length = max(0, order - 2), self.labels.shape[1]
        grams = np.maximum(self.labels[:, skipped:], 0)
        for back in range(order - 1):
            grams += self._inputs[:, skipped - back : length - back] * self._base ** (back + 1)
        return np.asarray(grams)


@dataclass(frozen=True)
class _Counts:
    symbols: int
    grams: Array
    counts: Array
    histories: Array  # the grams without their last symbol
    totals: Array
    kinds: Array  # of symbols that followed each history

    @classmethod
    def of(cls, seen: Array, symbols: int) -> "_Counts":
        grams, counts = np.unique(seen, return_counts=True)
        histories, firsts, kinds = np.unique(
            grams // symbols, return_index=True, return_counts=True
        )
        return cls(symbols, grams, counts, histories, np.add.reduceat(counts, firsts), kinds)

    def interpolated(self, grams: Array, shorter: Array) -> Array:
        """The probabilities of the grams' last symbols, given those of the next lower order."""
        (count,) = _looked_up(grams, self.grams, self.counts)
        total, kinds = _looked_up(grams // self.symbols, self.histories, self.totals, self.kinds)
        return np.where(total, (count + kinds * shorter) / np.maximum(1, total + kinds), shorter)


def _looked_up(wanted: Array, keys: Array, *columns: Array) -> list[Array]:
    places = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    is_there = keys[places] == wanted
    return [column[places] * is_there for column in columns]
