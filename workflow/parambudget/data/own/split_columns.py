"""The columns that a table is split by: those that the study names, or that are found."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import numpy as np

from parambudget.data.account import SPLITS_BY
from parambudget.data.own.cells import Column
from parambudget.data.own.dependence import Dependence, in_order, in_time
from parambudget.data.own.features import Feature, labels_of
from parambudget.data.own.leaks import Sampled
from parambudget.data.own.screening import Screening
from parambudget.data.own.series import follows_the_rows, likeness_in_time
from parambudget.data.own.spellings import respelled
from parambudget.data.own.subjects import names_subjects, stems_of, subject_column
from parambudget.data.own.table import SourceTable
from parambudget.data.own.target import Target
from parambudget.data.splitting import Mask, Numbers
from parambudget.study.own_data import OwnData

_NUMERIC_DATE = re.compile(
    r"(?i:(.*[\W_])?(date|datetime|time[\W_]?stamp|unix[\W_]?time))|.*[a-z]Date"
)
_CALENDAR = re.compile(r"(?i)(.*[\W_])?(year|yr|month|week|day|time)")
_EIGHT_DIGITS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
# In a table with a row for each shop and day, the rows of one shop are a lane.
_MOST_LANES = 10  # columns that are tried as the lanes
_ROWS_IN_A_LANE = 20  # at least, on average
_MOST_DATES = 3  # columns
_FEW_UNDATED = 0.05  # of the rows, which a split in time leaves out


@dataclass(frozen=True)
class Finding:
    """Which rows were found to belong together, and what follows for reading the table."""

    dependence: Dependence
    settings: dict[str, str | None] = field(default_factory=dict)  # as if the study gave them
    unused: dict[str, str] = field(default_factory=dict)  # columns, with the reason


def as_named(table: SourceTable, settings: OwnData) -> Dependence:
    if settings.group:
        column = table.column(table.find(settings.group, "group"))
        return Dependence(_group_numbers(table, column), by=f"the rows of each {settings.group}")
    if settings.time:
        from parambudget.data.own.times import time_ranks  # late: pandas takes a second

        column = table.column(table.find(settings.time, "time"))
        return Dependence(times=time_ranks(table, column, settings.time_format), by=settings.time)
    return Dependence()


def among_columns(
    table: SourceTable,
    target: Target,
    known: Dependence,
    features: list[Feature],
    screening: Screening,
    meant: Collection[str],
) -> Finding:
    """Look for subjects or dates. A column that is named like subjects goes first."""
    sampled, rows = screening.sampled, screening.rows
    # If the study names the groups or a column's type, only a telling name makes it a candidate.
    candidates = [
        name
        for name in sampled
        if names_subjects(name) or (known.groups is None and name not in meant)
    ]
    seen = len(rows) / len(target.values)
    subject = subject_column(target.values[rows], sampled, candidates, seen)
    is_settled = known.groups is not None or (subject and names_subjects(subject[0]))
    if not is_settled and (dated := _dated(table, target, features, sampled)):
        return dated
    if not is_settled and (ordered := _in_calendar_order(table, target)):
        return Finding(ordered)
    if not subject:
        return Finding(known)
    name, alike, likeness = subject
    column, same = table.column(name), f"“{name}”"
    if sampled[name].is_by_stem:
        column = replace(column, texts=partial(stems_of, column.texts()))
        same += ", but for its last number,"
    why = f"Rows with the same {same} have similar {alike} (correlation {likeness:.2f})"
    groups = _group_numbers(table, column)
    found = known.with_groups(groups, f"the rows of each {name}", why)
    # Other numbers may be a real input, and do no harm if they are not.
    is_a_name = names_subjects(name) or sampled[name].numbers is None
    is_unused = is_a_name and name not in meant and found is not known
    return Finding(found, unused={name: SPLITS_BY["group"]} if is_unused else {})


def _dated(
    table: SourceTable, target: Target, features: list[Feature], sampled: Mapping[str, Sampled]
) -> Finding | None:
    names = [each.account.name for each in features if _may_be_dates(each, sampled)]
    # A year may be any input, unless something has a row for each, as a country does.
    years = [name for name in sampled if name.casefold() == "year" and name not in names]
    found = []
    for name in filter(table.is_in_every_file, [*names[:_MOST_DATES], *years]):
        column = table.column(name)
        if column.missing.mean() > _FEW_UNDATED or column.unreadable:
            continue
        from parambudget.data.own.times import possible_ranks  # late: pandas takes a second

        dated = ~column.missing
        for form, ranks in possible_ranks(column).items():
            lanes: list[Numbers | None] = [] if name in years else [None]
            if ranks.max() < len(ranks) / 2:
                lanes += _lanes(features, dated)
            for own in lanes:
                found.append((likeness_in_time(target.values[dated], ranks, own), name, form))
    likeness, name, form = max(found, key=lambda each: each[0], default=(0, "", None))
    if not likeness:
        return None
    dependence = Dependence(actions=(in_time(name, likeness),))
    return Finding(dependence, {"time": name, "time_format": form})


def _may_be_dates(feature: Feature, sampled: Mapping[str, Sampled]) -> bool:
    name = feature.account.name
    if feature.has_dates or _NUMERIC_DATE.fullmatch(name):
        return True
    numbers = sampled[name].numbers if name in sampled else None
    known = () if numbers is None else numbers[~np.isnan(numbers)]
    return bool(len(known)) and all(_EIGHT_DIGITS.fullmatch(f"{n:.15g}") for n in known)


def _lanes(features: list[Feature], rows: Mask) -> Iterator[Numbers]:
    values = (each.values[rows] for each in features if each.values is not None)
    codes = (np.unique(own, return_inverse=True)[1] for own in values)
    return islice((own for own in codes if own.max() < len(own) / _ROWS_IN_A_LANE), _MOST_LANES)


def _in_calendar_order(table: SourceTable, target: Target) -> Dependence | None:
    """Find a series whose rows are sorted by a column such as year, month or day."""
    for name in filter(table.is_in_every_file, filter(_CALENDAR.fullmatch, table.names)):
        steps = np.diff(table.column(name).numbers)
        for way in (1, -1):
            if (way * steps >= 0).all() and steps.any() and follows_the_rows(target.values):
                return in_order(
                    len(target.values),
                    f"The rows are sorted by “{name}”, and the target follows itself",
                    way,
                )
    return None


def _group_numbers(table: SourceTable, column: Column) -> Numbers:
    """Number the groups as they first appear. A row without a group is one of its own."""
    labels = np.where(column.missing, "", labels_of(column))
    labels = respelled(labels, table.in_test_file, column.name, table.account)
    numbers: dict[object, int] = {}
    cells = enumerate(zip(labels, column.missing, strict=True))
    return np.array(
        [numbers.setdefault(n if gap else text, len(numbers)) for n, (text, gap) in cells]
    )
