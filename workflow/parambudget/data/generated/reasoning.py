"""Tasks whose label follows from a string of symbols by a rule that is drawn from the seed."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parambudget.data.dataset import Dataset, Description, Split
from parambudget.data.generated.strings import Strings, distinct_strings, permutation
from parambudget.data.grid import Grid
from parambudget.data.limits import require_room
from parambudget.data.own.account import Account
from parambudget.data.own.parts import Reading
from parambudget.data.splitting import SplitRule
from parambudget.study.generated import Hierarchy, ReasoningTask, SparseParity


def sparse_parity(task: SparseParity) -> Reading:
    grid = Grid(1, (task.bits,))
    bits = _strings(task, grid)
    deciding = np.sort(permutation(task.bits, task.seed, "deciding bits")[: task.difficulty])
    rule = (
        f"An example is {task.bits} random bits, each as −1 or 1. Its class is the parity of the "
        f"ones among {task.difficulty} of them (positions {', '.join(map(str, deciding + 1))})."
    )
    labels = bits[:, deciding].sum(axis=1, dtype=np.int64) % 2
    return _reading(task, 2 * bits.astype(np.float32) - 1, labels, 2, grid, rule)


def hierarchy(task: Hierarchy) -> Reading:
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
    return _reading(task, inputs, nodes[:, 0].astype(np.int64), symbols, grid, rule)


def _strings(task: ReasoningTask, grid: Grid) -> Strings:
    count = task.test_examples + task.train_examples
    require_room(Path(task.name), count * math.prod(grid.shape))
    return distinct_strings(*task.strings, count, task.seed)


def _reading(
    task: ReasoningTask,
    inputs: NDArray[np.float32],
    labels: NDArray[np.int64],
    classes: int,
    grid: Grid,
    rule: str,
) -> Reading:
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
    return Reading(Dataset(sizes, train, test), SplitRule(), account, grid)
