"""The order of a table's rows in time."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from parambudget.data.own.cells import Column
from parambudget.data.own.table import SourceTable
from parambudget.data.splitting import Numbers
from parambudget.system.errors import InputError

_REMEDY = "Set `time_format` under `dataset`, such as '%d/%m/%Y' or '%m/%d/%y %H:%M'."
_SHORT_YEARS = [f"%{a}{mark}%{b}{mark}%y" for a, b in ("dm", "md") for mark in "/.-"]


def time_ranks(table: SourceTable, column: Column, given_format: str | None) -> Numbers:
    if not (given_format or column.is_text.any()):
        return np.unique(table.numbers(column, "set `time_format`"), return_inverse=True)[1]
    texts: list[str] = column.texts().tolist()
    try:
        formats = [given_format] if given_format else _likely_formats(texts[0])
        parsed = [pd.to_datetime(texts, format=f, errors="coerce", utc=True) for f in formats]
    except ValueError as error:
        raise InputError(f"dataset.time_format: {error}. {_REMEDY}") from error
    orders = [pd.factorize(times, sort=True)[0] for times in parsed if not times.hasnans]
    if not orders:
        nearest = min(parsed, key=lambda times: np.count_nonzero(times.isna()))
        raise InputError(
            f"{table.cell(column, int(nearest.isna().argmax()))} is no time. {_REMEDY}"
        )
    if any((order != orders[0]).any() for order in orders):
        raise InputError(f"{table.cell(column, 0)} may have the day or the month first. {_REMEDY}")
    return orders[0]


def _likely_formats(text: str) -> list[str]:
    if text[:4].isdigit() and text[4:5] == "-":
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore"):
        # Nobody writes the year first and then the day.
        orders = (False,) if text[:4].isdigit() else (False, True)
        guesses = [guess_datetime_format(text, dayfirst=day_first) for day_first in orders]
    return [*filter(None, guesses), *_SHORT_YEARS]
