"""A small table, and how to look at what was read."""

import numpy as np
import pandas as pd

from parambudget.data.reading import source_of
from parambudget.study.own_data import OwnData

ROWS = 60


def fruit():
    """Sorted by class."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "weight": random.normal(1500, 400, ROWS).round(2),
            "größe": np.where(np.arange(ROWS) % 7, random.normal(0, 3, ROWS).round(1), np.nan),
            "colour": random.choice(["grün", "red, dark", "yellow"], ROWS),
            "kind": np.repeat(["apple", "pear", "quince"], [30, 20, 10]),
        }
    )


def arrays(reading):
    data = reading.data
    return [a.tolist() for part in (data.train, data.test) for a in (part.inputs, part.labels)]


def identity(reading):
    return source_of(reading, OwnData(path="anywhere")).identity


def columns(reading):
    return {column.name: column for column in reading.account.columns}


def cautions(reading):
    return {caution.kind: caution for caution in reading.account.cautions}


def actions(reading):
    return " ".join(reading.account.actions)


def planks(rows=300, seed=0):
    """A regression with nothing wrong."""
    random = np.random.default_rng(seed)
    sizes = random.normal(10, 2, (rows, 3)).round(2)
    table = pd.DataFrame(sizes, columns=["length", "width", "depth"])
    return table.assign(kind=(table.length * table.width / 10 + random.normal(0, 1, rows)).round(2))
