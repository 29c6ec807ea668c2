"""Which examples are held out: for the test set, and from the training part for validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Dataset
from parambudget.records.streams import shuffled, splitmix64

Mask = NDArray[np.bool_]
Numbers = NDArray[np.intp]

# How much of a group its strata must still lack, in each pass over the groups.
_FITS = (1, 0.75, 0.5, 0.25, 0, -np.inf)


@dataclass(frozen=True)
class SplitRule:
    seed: int = 0
    groups: Numbers | None = None  # for each example; those of a group stay together
    times: Numbers | None = None  # for each example, its rank; the latest are held out

    def among(self, kept: Mask) -> "SplitRule":
        groups, times = (None if ids is None else ids[kept] for ids in (self.groups, self.times))
        return SplitRule(self.seed, groups, times)


def seed_of_split(seed: int, split: int) -> int:
    """The first split has the study's seed. The others' are unlike any that users choose."""
    return (
        int(splitmix64(np.array(seed), np.array([-(2**32) - split]))[0]) % 2**63 if split else seed
    )


def held_out(strata: Numbers, share: float, rule: SplitRule) -> Mask:
    """Choose the examples to hold out: never all, and none if there are too few."""
    if rule.times is not None:
        return _latest(rule.times, share)
    if rule.groups is not None:
        return _whole_groups(strata, rule.groups, share, rule.seed)
    order = _permutation(len(strata), rule.seed)
    order = order[np.argsort(strata[order], kind="stable")]
    sizes = np.bincount(strata)
    wanted = _apportioned(sizes, share, rule.seed)
    ranks = np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)
    mask = np.zeros(len(order), bool)
    mask[order] = ranks < np.repeat(wanted, sizes)
    return mask


def dealt(strata: Numbers, folds: int, rule: SplitRule) -> Numbers:
    """Each example's fold. Examples, or whole groups, are dealt out like cards, suit by suit.

    A group's suit is its rarest stratum and its rough size, so the folds get their share of both.
    """
    groups = np.arange(len(strata)) if rule.groups is None else rule.groups
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    rarest = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest, groups, rarity[strata])
    suits = np.unique(rarest + len(rarity) * np.frexp(sizes)[1], return_inverse=True)[1]
    # The suits are shuffled too, or a few groups, each of its own suit, would be dealt alike.
    suits = _permutation(suits.max() + 1, rule.seed ^ 1)[suits]
    order = _permutation(len(sizes), rule.seed)
    order = order[np.argsort(suits[order], kind="stable")]
    return np.asarray(np.argsort(order)[groups] % folds)


def with_validation(data: Dataset, held: Mask, is_for_trials: bool) -> Dataset:
    """Split the training part once more. A trial is tested on the validation part too."""
    train, validation = data.train.among(~held), data.train.among(held)
    test = validation if is_for_trials else data.test
    sizes = replace(
        data.description, train_examples=len(train.labels), test_examples=len(test.labels)
    )
    return Dataset(sizes, train, test, validation)


def _permutation(count: int, seed: int) -> Numbers:
    return shuffled(np.array(seed), np.arange(1, count + 1))


def _apportioned(sizes: Numbers, share: float, seed: int) -> Numbers:
    """How many of each stratum to hold out, by largest remainders, so that they add up."""
    quotas = share * sizes
    counts = quotas.astype(np.intp)
    order = _permutation(len(sizes), seed)
    order = order[np.argsort((counts - quotas)[order], kind="stable")]
    # Each class keeps an example to train on.
    order = order[counts[order] < sizes[order] - 1]
    counts[order[: max(0, int(share * sizes.sum() + 0.5) - counts.sum())]] += 1
    return counts


def _latest(times: Numbers, share: float) -> Mask:
    """Cut between two different times, as near to the share as that allows."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        return np.zeros(len(times), bool)
    later = len(times) - counts.cumsum()[:-1]
    return np.asarray(times > distinct[np.abs(later - share * len(times)).argmin()])


def _whole_groups(strata: Numbers, groups: Numbers, share: float, seed: int) -> Mask:
    """Hold out the groups that bring the total nearer to its share: best fits first, at random."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    # For each group in turn, its strata and its examples in each.
    cells, counts = np.unique(groups * (strata.max() + 1) + strata, return_counts=True)
    owners, owns = np.divmod(cells, strata.max() + 1)
    starts = owners.searchsorted(np.arange(len(sizes) + 1)).tolist()
    lacking, chosen = share * np.bincount(strata), np.zeros(len(sizes), bool)
    order, held = _permutation(len(sizes), seed), 0
    for fit in _FITS:
        waiting = order[~chosen[order]]
        # A group that would overshoot now would do so later too.
        waiting = waiting[_is_nearer(held, held + sizes[waiting], len(strata), share)]
        for group, size in zip(waiting.tolist(), sizes[waiting].tolist(), strict=True):
            if not _is_nearer(held, held + size, len(strata), share):
                continue
            own, count = (each[starts[group] : starts[group + 1]] for each in (owns, counts))
            if (count * lacking[own]).sum() >= fit * (count * count).sum():
                lacking[own] -= count
                chosen[group], held = True, held + size
    return np.asarray(chosen[groups])


def _is_nearer(fewer: int, more: Any, total: int, share: float) -> Any:
    """Whether `more` is nearer to the share than `fewer`, by odds, so that 0 and 1 are far off."""
    low, high = fewer / total, more / total
    return low * high * (1 - share) ** 2 < (1 - low) * (1 - high) * share**2
