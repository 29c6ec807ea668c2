"""The columns that a table is split by: those that the study names, or that are found."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from parambudget.data.own.cells import Column
from parambudget.data.own.dependence import Dependence, in_time
from parambudget.data.own.features import Feature, labels_of
from parambudget.data.own.screening import Screening
from parambudget.data.own.series import likeness_in_time
from parambudget.data.own.spellings import respelled
from parambudget.data.own.subjects import names_subjects, subject_column
from parambudget.data.own.table import SourceTable
from parambudget.data.own.target import Target
from parambudget.data.splitting import Numbers
from parambudget.study.own_data import OwnData

_NUMERIC_DATE = re.compile(r"(?i)(.*[\W_])?(date|datetime|time[\W_]?stamp|unix[\W_]?time)")
_MOST_DATES = 3  # columns
_FEW_UNDATED = 0.05  # of the rows, which a split in time leaves out


@dataclass(frozen=True)
class Finding:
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
    # Where the study has said what to split by, or what a column is, only its name counts.
    candidates = [
        name
        for name in sampled
        if names_subjects(name) or (known.groups is None and name not in meant)
    ]
    seen = len(rows) / len(target.values)
    subject = subject_column(target.values[rows], sampled, candidates, seen)
    is_settled = known.groups is not None or (subject and names_subjects(subject[0]))
    if not is_settled and (dated := _dated(table, target, features)):
        return dated
    if not subject:
        return Finding(known)
    name, alike, likeness = subject
    why = f"Rows with the same “{name}” have similar {alike} (correlation {likeness:.2f})"
    groups = _group_numbers(table, table.column(name))
    found = known.with_groups(groups, f"the rows of each {name}", why)
    # Other numbers may be a real input, and do no harm if they are not.
    is_a_name = names_subjects(name) or sampled[name].numbers is None
    is_unused = is_a_name and name not in meant and found is not known
    return Finding(found, unused={name: "the split's group"} if is_unused else {})


def _dated(table: SourceTable, target: Target, features: list[Feature]) -> Finding | None:
    names = [
        each.account.name
        for each in features
        if each.has_dates or _NUMERIC_DATE.fullmatch(each.account.name)
    ]
    found = []
    for name in filter(table.is_in_every_file, names[:_MOST_DATES]):
        column = table.column(name)
        if column.missing.mean() > _FEW_UNDATED or column.unreadable:
            continue
        from parambudget.data.own.times import possible_ranks  # late: pandas takes a second

        for form, ranks in possible_ranks(column).items():
            likeness = likeness_in_time(target.values[~column.missing], ranks)
            found.append((likeness, name, form))
    likeness, name, form = max(found, key=lambda each: each[0], default=(0, "", None))
    if not likeness:
        return None
    dependence = Dependence(actions=(in_time(name, likeness),))
    return Finding(dependence, {"time": name, "time_format": form})


def _group_numbers(table: SourceTable, column: Column) -> Numbers:
    """Number the groups as they first appear. A row without a group is one of its own."""
    labels = np.where(column.missing, "", labels_of(column))
    labels = respelled(labels, table.in_test_file, column.name, table.account)
    numbers: dict[object, int] = {}
    cells = enumerate(zip(labels, column.missing, strict=True))
    return np.array(
        [numbers.setdefault(n if gap else text, len(numbers)) for n, (text, gap) in cells]
    )
