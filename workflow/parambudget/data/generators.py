"""Data that is made from a seed: the reasoning tasks, the tent map and MNIST-1D."""

import math
from importlib.metadata import version
from itertools import count as counting
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account, LoadedData
from parambudget.data.source import require_within_limits
from parambudget.data.splitting import SplitRule
from parambudget.records.datasets import Dataset, Description, Grid, Scaling, Split
from parambudget.records.streams import shuffled, splitmix64
from parambudget.study.datasets import Hierarchy, Mnist1d, ReasoningTask, SparseParity, Tent
from parambudget.system.files import value_checksum

Strings = NDArray[np.uint8]

# Twice the most examples, so that among more strings at least every second draw is new.
_MOST_LISTED = 2**22
_DRAWN_AT_ONCE = 4096

# So that a network's weights are those of the function on [0, 1] that the tutorial speaks of.
UNSCALED = Scaling(mean=0.0, sd=1.0)


def permutation(count: int, seed: int, purpose: str) -> NDArray[np.int64]:
    return shuffled(_key(seed, purpose), np.arange(1, count + 1))


def distinct_strings(symbols: int, length: int, count: int, seed: int) -> Strings:
    """Draw strings without repeats. A larger count gives the same ones first."""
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


def sparse_parity(task: SparseParity) -> LoadedData:
    grid = Grid(1, (task.bits,))
    bits = _strings(task, grid)
    deciding = np.sort(permutation(task.bits, task.seed, "deciding bits")[: task.difficulty])
    rule = (
        f"An example is {task.bits} random bits, each as −1 or 1. Its class is the parity of the "
        f"ones among {task.difficulty} of them (positions {', '.join(map(str, deciding + 1))})."
    )
    labels = bits[:, deciding].sum(axis=1, dtype=np.int64) % 2
    return _as_loaded(task, 2 * bits.astype(np.float32) - 1, labels, 2, grid, rule)


def hierarchy(task: Hierarchy) -> LoadedData:
    """The Random Hierarchy Model (Cagnetta et al., 2024), with two children and every pair used."""
    symbols, length = task.strings
    grid = Grid(symbols, (length,), channels_last=True)
    leaves = _strings(task, grid)
    nodes = leaves
    for level in range(task.difficulty):
        table = permutation(symbols**2, task.seed, f"level {level}").reshape(symbols, -1) % symbols
        nodes = table.astype(np.uint8)[nodes[:, 0::2], nodes[:, 1::2]]
    rule = (
        f"An example is {length} random symbols out of {symbols}, each one-hot and standardised. "
        "A random table, which gives each symbol equally often, turns each pair of neighbours into "
        f"one symbol. After {task.difficulty} such levels, each with its own table, the symbol "
        "that is left is the class."
    )
    codes = (symbols * np.eye(symbols) - 1) / math.sqrt(symbols - 1)
    inputs = codes.astype(np.float32)[leaves].reshape(len(leaves), -1)
    return _as_loaded(task, inputs, nodes[:, 0].astype(np.int64), symbols, grid, rule)


def _strings(task: ReasoningTask, grid: Grid) -> Strings:
    count = task.test_examples + task.train_examples
    require_within_limits(Path(task.name), count * math.prod(grid.shape))
    return distinct_strings(*task.strings, count, task.seed)


def _as_loaded(
    task: ReasoningTask,
    inputs: NDArray[np.float32],
    labels: NDArray[np.int64],
    classes: int,
    grid: Grid,
    rule: str,
) -> LoadedData:
    # The test part comes first, so that it stays the same with more training examples.
    held = task.test_examples
    test, train = Split(inputs[:held], labels[:held]), Split(inputs[held:], labels[held:])
    sizes = Description(task.train_examples, held, inputs.shape[1], tuple(range(classes)), None)
    account = Account(
        files=[f"Generated from seed {task.seed}, at difficulty {task.difficulty}"],
        task="by a fixed rule without noise",
        split=f"Both parts are drawn from seed {task.seed}, and no input occurs twice.",
        inputs=rule,
    )
    return LoadedData(Dataset(sizes, train, test), SplitRule(), account, grid)


def tent(task: Tent) -> LoadedData:
    held = task.test_examples
    digits = distinct_strings(*task.strings, held + task.train_examples, task.seed)
    places = (digits @ 0.5 ** np.arange(1, digits.shape[1] + 1)).astype(np.float32)
    targets = places
    for _ in range(task.difficulty):
        targets = np.minimum(2 * targets, 2 - 2 * targets)
    test, train = (Split(places[p, None], targets[p]) for p in (slice(held), slice(held, None)))
    account = Account(
        files=[f"Generated from seed {task.seed}, at difficulty {task.difficulty}"],
        task="of a fixed function without noise",
        split=f"Both parts are drawn from seed {task.seed}, and no input occurs twice.",
        inputs="An input is uniform on [0, 1), and its target is the tent map, applied as often "
        "as the difficulty says. Neither is scaled.",
    )
    sizes = Description(task.train_examples, held, 1, (), None, UNSCALED)
    return LoadedData(Dataset(sizes, train, test), SplitRule(), account)


def mnist1d(_: Mnist1d) -> LoadedData:
    from mnist1d.data import make_dataset  # late, since it takes seconds

    made = make_dataset()  # get_dataset would download a pickle
    train, test = (
        Split(made[f"x{part}"].astype(np.float32), made[f"y{part}"].astype(np.int64))
        for part in ("", "_test")
    )
    length, classes = train.inputs.shape[1], tuple(np.unique(train.labels).tolist())
    description = Description(len(train.labels), len(test.labels), length, classes, None)
    account = Account(
        files=[f"The package mnist1d {version('mnist1d')}, with its default settings"],
        task="with a class for each digit",
        split="The test part is the one that its authors' generator makes.",
        inputs=f"An example is a sequence of {length} values, as the generator standardises them.",
        published="With networks and training of their own, MNIST-1D's authors give about 32% for "
        "logistic regression, 68% for an MLP and 94% for a CNN.",
    )
    return LoadedData(Dataset(description, train, test), SplitRule(), account, Grid(1, (length,)))
