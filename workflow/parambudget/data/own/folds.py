"""A benchmark's own folds, from the columns that the study names."""

import re

import numpy as np

from parambudget.data.account import some
from parambudget.data.own.features import labels_of
from parambudget.data.own.table import SourceTable
from parambudget.data.resplitting import MOST_FOLDS
from parambudget.data.splitting import Numbers
from parambudget.study.model import MAX_SPLITS
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

_PART = re.compile(r"(?i)train(ing)?|test(ing)?|val(id|idation)?|true|false")
_MOST_UNEVEN = 1.5  # Of two folds, the larger has at most so many times the rows of the smaller.


def given_folds(table: SourceTable, settings: OwnData) -> Numbers:
    """Rounds × rows: the fold in which each row is tested, counted from 0 in sorted order."""
    rounds = {name: _folds(table, table.find(name, "folds")) for name in settings.folds}
    counts = {name: int(folds.max()) + 1 for name, folds in rounds.items()}
    if len(set(counts.values())) > 1:
        found = some([f"{count} in `{name}`" for name, count in counts.items()])
        raise InputError(f"dataset.folds: {table.path} has {found}. Give each round as many folds.")
    if (splits := sum(counts.values())) > MAX_SPLITS:
        raise InputError(
            f"dataset.folds: these columns of {table.path} make {splits:,} splits, and the limit "
            f"is {MAX_SPLITS}. Name fewer."
        )
    return np.array(list(rounds.values()), np.intp)


def _folds(table: SourceTable, name: str) -> Numbers:
    column = table.column(name)
    if (unassigned := column.missing | (column.numbers < 0)).any():
        raise InputError(
            f"{table.cell(column, int(unassigned.argmax()))} names no fold. Under `folds`, every "
            "row is tested once; give it a fold, or remove the row."
        )
    values = labels_of(column).astype(str) if column.is_text.any() else column.numbers
    labels, folds, sizes = np.unique(values, return_inverse=True, return_counts=True)
    where = f"dataset.folds: the column `{name}` of {table.path}"
    are_flags = len(labels) == 2 and sizes.max() > _MOST_UNEVEN * sizes.min()
    if are_flags or any(_PART.fullmatch(str(label)) for label in labels):
        raise InputError(
            f"{where} seems to mark a training and a test part. Name a column with the number of "
            "the fold in which each row is tested or, for one split, save the parts as two files "
            "and name the second as `test`."
        )
    if not 2 <= len(labels) <= MOST_FOLDS:
        raise InputError(
            f"{where} has {len(labels):,} different values, and a round has 2 to {MOST_FOLDS} "
            "folds. Name another column, or use `group` for subjects."
        )
    if sizes.min() < 2:
        raise InputError(
            f"{table.cell(column, int((sizes[folds] < 2).argmax()))} is a fold of one row. Mend "
            "that cell, or merge the fold with another."
        )
    return folds
