"""The columns that tell a table's conditions apart. A study that varies nothing has none."""

from collections.abc import Iterable

import pandas as pd

from parambudget.study.conditions import Condition


def joined(tables: Iterable[tuple[Condition, pd.DataFrame]]) -> pd.DataFrame:
    return pd.concat([_labelled(table, c) for c, table in tables], ignore_index=True)


def rows_under(condition: Condition, table: pd.DataFrame) -> pd.DataFrame:
    return table[table["condition"] == condition.name] if condition.name else table


def _labelled(table: pd.DataFrame, condition: Condition) -> pd.DataFrame:
    if not condition.name:
        return table
    labels = {"condition": condition.name} | condition.settings
    # As objects, so that whole numbers stay whole beside the rows of no condition.
    front = pd.DataFrame(labels, index=table.index, dtype=object)
    # A varied `epochs` takes the place of the count of finished epochs.
    return front.join(table.drop(columns=list(labels), errors="ignore"))
