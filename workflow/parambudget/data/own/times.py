"""The order of a table's rows in time."""

import re
import warnings
from itertools import product

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from parambudget.data.own.cells import Column
from parambudget.data.own.table import SourceTable
from parambudget.data.splitting import Numbers
from parambudget.system.errors import InputError

_REMEDY = "Set `time_format` under `dataset`, such as '%d/%m/%Y' or '%m/%d/%y %H:%M'."
# pandas guesses a format from one date. These are tried too, since it misses or mistakes them.
_DAYS = [f"%{a}{mark}%{b}{mark}%{y}" for a, b in ("dm", "md") for mark in "/.-" for y in "yY"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
_OTHERS = ["%m/%Y", "%m-%Y", "%Y/%m", "%Ym%m", "%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%d-%b-%y"]
_OTHERS += ["%d%b%Y", "%d%b%Y %H:%M:%S", "%d%b%Y:%H:%M:%S", "%d%b%y"]
# Dates such as 01.1970, which would sort wrongly as numbers. They may have lost their outer zeros.
_MONTH_AND_YEAR = re.compile(r"(0?[1-9]|1[0-2])\.(1[6-9]|20)\d{0,2}|(0?[1-9]|1[0-2])\.2")
_YEAR_AND_MONTH = re.compile(r"(1[6-9]|20)\d\d\.(0?[1-9]|1[0-2])")
_QUARTER = re.compile(r"(?i)^(?:(\d{4})\W?Q([1-4])|Q([1-4])\W?(\d{4}))$")


def time_ranks(table: SourceTable, column: Column, given_format: str | None) -> Numbers:
    """Number the different times in their order, and give each row its number."""
    texts: list[str] = column.texts().tolist()
    if not (given_format or column.is_text.any()):
        numbers = _months(texts) or table.numbers(column, "set `time_format`")
        return np.unique(numbers, return_inverse=True)[1]
    try:
        parsed = _parsed(texts, given_format).values()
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


def possible_ranks(column: Column) -> dict[str | None, Numbers]:
    """The order of the rows that have a time, under each `time_format` that reads them all."""
    texts: list[str] = column.texts()[~column.missing].tolist()
    if not column.is_text.any():
        numbers = _months(texts) or column.numbers[~column.missing]
        return {None: np.unique(numbers, return_inverse=True)[1]}
    parsed = _parsed(texts, None).items()
    return {form: pd.factorize(times, sort=True)[0] for form, times in parsed if not times.hasnans}


def _months(texts: list[str]) -> list[int]:
    """Count the months in dates such as 01.1970 or 1970.10. Empty for any other numbers."""
    parts = [text.partition(".")[::2] for text in texts]
    if all(map(_MONTH_AND_YEAR.fullmatch, texts)) and any(len(year) == 4 for _, year in parts):
        return [12 * int(year.ljust(4, "0")) + int(month) for month, year in parts]
    is_unpadded = {"2", "11"} <= {month for _, month in parts}
    if is_unpadded and all(map(_YEAR_AND_MONTH.fullmatch, texts)):
        return [12 * int(year) + int(month) for year, month in parts]
    return []


def _parsed(texts: list[str], given_format: str | None) -> dict[str, pd.DatetimeIndex]:
    if given_format in (None, "ISO8601") and _QUARTER.match(texts[0]):
        texts = [_QUARTER.sub(r"\1\4-0\2\3", text) for text in texts]  # only the order counts
    formats = [given_format] if given_format else _likely_formats(texts[0])
    return {f: pd.to_datetime(texts, format=f, errors="coerce", utc=True) for f in formats}


def _likely_formats(text: str) -> list[str]:
    if text[:4].isdigit() and text[4:5] == "-" and text[5:6].isdigit():
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore"):
        # Nobody writes the year first and then the day.
        orders = (False,) if text[:4].isdigit() else (False, True)
        guesses = [guess_datetime_format(text, dayfirst=day_first) for day_first in orders]
    formats = [*filter(None, guesses), *_OTHERS, *map("".join, product(_DAYS, _CLOCKS))]
    fitting = [f for f in formats if pd.notna(pd.to_datetime(text, format=f, errors="coerce"))]
    return list(dict.fromkeys(fitting)) or formats[:1]
