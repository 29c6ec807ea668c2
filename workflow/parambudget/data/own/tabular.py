"""From a table to a dataset: its rows, its target, its split and its inputs."""

from collections.abc import Iterator

import numpy as np

from parambudget.data.account import Account, ColumnAccount, LoadedData, some
from parambudget.data.own.cells import SURELY_MISSING, Column
from parambudget.data.own.delimited import read_delimited
from parambudget.data.own.features import (
    Feature,
    Kind,
    as_inputs,
    feature_of,
    labels_of,
    left_out,
    require_inputs,
)
from parambudget.data.own.formats import format_of, paths
from parambudget.data.own.sheet import read_parquet
from parambudget.data.own.table import SourceTable
from parambudget.data.own.target import Target, assemble, make_target, rows_to_test
from parambudget.data.splitting import Mask, Numbers, SplitRule
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "mean", "average"}
_INPUTS = (
    "Numbers are standardised, with the median for a missing one, and categories are one-hot "
    "encoded, all as fitted on the training part."
)


def read_tabular(settings: OwnData) -> LoadedData:
    account = Account(inputs=_INPUTS)
    features, target, test, rule = _encoded(settings, account)
    account.columns += (feature.account for feature in features)
    require_inputs(features, paths(settings)[0], len(test))
    inputs = as_inputs(features, ~test), as_inputs(features, test)
    data = assemble(inputs, target, test, f"{settings.path}: the target")
    return LoadedData(data, rule.among(~test), account)


def _encoded(settings: OwnData, account: Account) -> tuple[list[Feature], Target, Mask, SplitRule]:
    """Read and encode the table. Its memory is free again before the inputs are built."""
    sheets = [
        read_parquet(path) if format_of(path) == "Parquet" else read_delimited(path, settings)
        for path in paths(settings)
    ]
    table = SourceTable(sheets, settings, account)
    name, kinds = table.find(settings.target, "target"), _kinds(table, settings)
    unused = {table.find(column, "ignore"): "as the study says" for column in settings.ignore}
    _leave_out_rows(table, name, settings)
    target = _target(table, table.column(name), settings.task, kinds.get(name), account)
    rule = _split_rule(table, settings)
    test = rows_to_test(target, table.in_test_file, rule, settings, account)
    account.cautions += _overlaps(rule, test, settings)
    for key, column in (("group", settings.group), ("time", settings.time)):
        if column and table.find(column, key) not in kinds:
            unused[table.find(column, key)] = f"the split's {key}"
    features = [
        left_out(n, unused[n]) if n in unused else feature_of(table, n, ~test, kinds.get(n))
        for n in table.names
        if n != name
    ]
    return features, target, test, rule


def _kinds(table: SourceTable, settings: OwnData) -> dict[str, Kind]:
    numeric: dict[str, Kind] = {table.find(n, "numeric"): "numeric" for n in settings.numeric}
    names = [table.find(name, "categorical") for name in settings.categorical]
    if both := numeric.keys() & names:
        raise InputError(f"dataset: `{min(both)}` is both numeric and categorical. Keep one.")
    return numeric | dict.fromkeys(names, "categorical")


def _leave_out_rows(table: SourceTable, name: str, settings: OwnData) -> None:
    if table.is_in_every_file(table.names[0]):
        table.leave_out(_totals(table, table.column(table.names[0])), "totals")
    target = table.column(name)
    if target.unreadable:
        raise InputError(
            f"{table.path}: `{name}` holds {target.unreadable}. Name another `target`."
        )
    spellings = set(target.texts()[target.missing]) if target.missing.any() else set()
    if target.is_text.sum() > np.isfinite(target.numbers).sum():
        for spelling in sorted(spellings - {*SURELY_MISSING, *settings.missing}):
            raise InputError(
                f"{table.cell(target, int((target.texts() == spelling).argmax()))} may be a class "
                "or a missing value. List it under `dataset.not_missing` or `dataset.missing`."
            )
    shown = some([f"“{spelling}”" if spelling else "empty" for spelling in sorted(spellings)])
    table.leave_out(target.missing, f"the target is missing ({shown})")
    if settings.time:
        table.leave_out(table.column(table.find(settings.time, "time")).missing, "no time")


def _totals(table: SourceTable, first: Column) -> Mask:
    """A file's last row, if it begins with such a word and no earlier row does."""
    ends = np.zeros(len(first.missing), bool)
    files = table.in_test_file
    ends[[-1, *([] if files is None else [int(files.argmax()) - 1])]] = True
    if not first.is_text[ends].any():
        return ends & False
    texts = first.texts()
    words = {text for text in texts[ends] if str(text).lower().rstrip(":") in _TOTALS}
    return ends & np.isin(texts, list(words - set(texts[~ends])))


def _target(
    table: SourceTable, column: Column, task: str | None, kind: Kind | None, account: Account
) -> Target:
    task = task or {"numeric": "regression", "categorical": "classification"}.get(kind or "")
    words = column.is_text.sum()
    as_text = words and (task == "classification" or (not task and words > len(column.missing) / 2))
    if task == "classification" and not as_text:
        as_text = len(set(labels_of(column))) > len(np.unique(column.numbers))
    values = labels_of(column) if as_text else table.numbers(column, "set `task: classification`")
    unit = f"in {column.unit}" if column.unit and not as_text else ""
    account.columns.append(ColumnAccount(column.name, "target", unit))
    return make_target(values, task, f"{table.path}: the target `{column.name}`", account)


def _split_rule(table: SourceTable, settings: OwnData) -> SplitRule:
    groups = times = None
    if settings.group:
        groups = _group_numbers(table.column(table.find(settings.group, "group")))
    if settings.time:
        # Imported late: pandas takes a second.
        from parambudget.data.own.times import time_ranks

        column = table.column(table.find(settings.time, "time"))
        times = time_ranks(table, column, settings.time_format)
    return SplitRule(settings.split_seed, groups, times)


def _overlaps(rule: SplitRule, test: Mask, settings: OwnData) -> Iterator[str]:
    """Warn of groups or times that both parts share, which only a test file can cause."""
    groups, times = rule.groups, rule.times
    if groups is not None and (both := np.intersect1d(groups[test], groups[~test]).size):
        yield f"{both:,} values of {settings.group} stand in both parts."
    if times is not None and (early := (times[test] < times[~test].max()).sum()):
        yield f"By {settings.time}, {early:,} test rows are earlier than the last training row."


def _group_numbers(column: Column) -> Numbers:
    """Number the groups as they first appear. A row without a group is one of its own."""
    numbers: dict[object, int] = {}
    cells = enumerate(zip(labels_of(column), column.missing, strict=True))
    return np.array(
        [numbers.setdefault(n if gap else text, len(numbers)) for n, (text, gap) in cells]
    )
