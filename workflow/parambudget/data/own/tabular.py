"""From a table to a dataset: its rows, its target, its split and its inputs."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import SPLITS_BY, Account, ColumnAccount, LoadedData, some
from parambudget.data.overlap import Marks, marks_of_labels, marks_of_numbers, sketch_of
from parambudget.data.own.arff import is_arff, read_arff
from parambudget.data.own.arrays import grid_of, read_arrays
from parambudget.data.own.cells import SURELY_MISSING, Column
from parambudget.data.own.delimited import read_delimited
from parambudget.data.own.dependence import Dependence, with_series_or_copies
from parambudget.data.own.features import (
    Feature,
    as_inputs,
    describe_inputs,
    feature_of,
    has_dates,
    is_named_as_an_id,
    is_saved_index,
    labels_of,
    left_out,
    pool_of,
    require_inputs,
)
from parambudget.data.own.folds import given_folds
from parambudget.data.own.formats import format_of, paths
from parambudget.data.own.screening import Screening
from parambudget.data.own.sheet import Kind, Sheet, read_json_lines, read_parquet
from parambudget.data.own.spellings import respelled
from parambudget.data.own.split_columns import Finding, among_columns, as_named
from parambudget.data.own.table import SourceTable
from parambudget.data.own.target import (
    Target,
    assemble,
    caution_on_a_series_in_folds,
    make_target,
    rows_to_test,
    without_labels,
)
from parambudget.data.own.text_file import TextFile
from parambudget.data.splitting import Mask, Numbers, SplitRule
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "mean", "average"}
_TASKS = {"numeric": "regression", "categorical": "classification"}
_CODE = re.compile("[A-Z]{2,4}")
_COMMON = 0.1  # A word such as NA may be a class if it fills this share of the rows.


@dataclass(frozen=True)
class _Rows:
    """A table without the rows that cannot be used, and what is known of its columns."""

    table: SourceTable
    target: Target
    dependence: Dependence
    inputs: list[str]
    kinds: dict[str, Kind]  # the types that the study gives
    unused: dict[str, str]  # the columns that are left out, each with the reason
    folds: Numbers | None  # rounds × rows, if the table has its own


@dataclass(frozen=True)
class _Encoded:
    target: Target
    rule: SplitRule
    test: Mask
    features: list[Feature]
    account: Account
    folds: Numbers | None
    file_rows: Numbers
    sketch: tuple[int, ...]


def read_tabular(settings: OwnData) -> LoadedData:
    if settings.shape:
        return _as_images(settings)
    encoded = _encoded(settings)  # The table's memory is free again before the inputs are built.
    features, test, rule = encoded.features, encoded.test, encoded.rule
    inputs = as_inputs(features, ~test), as_inputs(features, test)
    data = assemble(inputs, encoded.target, test, f"{settings.path}: the target")
    pool = None if settings.test else pool_of(features, test, rule, encoded.folds)
    file_rows = encoded.file_rows[np.argsort(test, kind="stable")]
    return LoadedData(
        data,
        rule.among(~test),
        encoded.account,
        None,
        pool,
        rule.among(test),
        file_rows,
        encoded.sketch,
    )


def _as_images(settings: OwnData) -> LoadedData:
    rows = _rows(_sheets(settings), settings)
    table, grid = rows.table, grid_of(settings.shape, settings)
    pixels = _pixels(table, rows.inputs, rows.unused, settings)
    return read_arrays(
        pixels,
        grid,
        rows.target,
        table.in_test_file,
        settings,
        table.account,
        rows.dependence,
        rows.folds,
        table.file_rows,
    )


def _encoded(settings: OwnData) -> _Encoded:
    """Split as the study says. If rows turn out to belong together, begin again with that."""
    sheets = _sheets(settings)
    rows = _rows(sheets, settings)
    encoded, screening = _split_and_encoded(rows, settings)
    if settings.independent_rows or settings.time:
        return encoded
    found = _search(rows, encoded.features, screening)
    if not found.dependence.actions:
        return encoded
    if settings.folds and (found.settings or found.dependence.times is not None):
        caution_on_a_series_in_folds(encoded.account)
        return encoded
    del encoded, screening
    settings = settings.model_copy(update=found.settings)
    rows = _rows(sheets, settings)
    dependence = found.dependence.beside_folds() if settings.folds else found.dependence
    if settings.time:
        dependence = replace(rows.dependence, actions=dependence.actions)
    rows = replace(rows, dependence=dependence, unused=found.unused | rows.unused)
    return _split_and_encoded(rows, settings)[0]


def _search(rows: _Rows, features: list[Feature], screening: Screening) -> Finding:
    found = among_columns(rows.table, rows.target, rows.dependence, features, screening, rows.kinds)
    if found.settings or found.dependence.times is not None:
        return found
    inputs = np.column_stack([each.values for each in features if each.values is not None])
    measured = (
        (each.account.name, each.values if each.as_read is None else each.as_read)
        for each in features
        if each.values is not None and each.account.kind == "number"
    )
    dependence = with_series_or_copies(
        found.dependence, rows.target.values, inputs, measured, rows.table.in_test_file
    )
    return replace(found, dependence=dependence)


def _sheets(settings: OwnData) -> list[Sheet]:
    sheets: list[Sheet] = []
    for file in paths(settings):
        sheets.append(read_sheet(file, settings, sheets[0].names if sheets else ()))
    return sheets


def _rows(sheets: list[Sheet], settings: OwnData) -> _Rows:
    table = SourceTable(sheets, settings, Account())
    name, kinds = table.find(settings.target, "target"), _kinds(table, settings)
    unused = {table.find(column, "ignore"): "as the study says" for column in settings.ignore}
    _leave_out_rows(table, name, settings)
    target = _target(table, table.column(name), settings.task, kinds.get(name))
    for key, column in (("group", settings.group), ("time", settings.time)):
        if column and table.find(column, key) not in kinds:
            unused[table.find(column, key)] = SPLITS_BY[key]
    folds = given_folds(table, settings) if settings.folds else None
    for column in settings.folds:
        if (own := table.find(column, "folds")) == name:
            raise InputError(f"dataset.folds: `{name}` is the target. Name the column of folds.")
        unused[own] = SPLITS_BY["folds"]
    if settings.group:
        _refuse_unclear_gaps(table, table.column(table.find(settings.group, "group")), settings)
    names = [each for each in table.names if each != name]
    indexes = (each for each in names if each not in kinds and is_saved_index(table, each))
    unused = dict.fromkeys(indexes, "a saved index") | unused
    return _Rows(table, target, as_named(table, settings), names, kinds, unused, folds)


def _split_and_encoded(rows: _Rows, settings: OwnData) -> tuple[_Encoded, Screening]:
    table, target, dependence = rows.table, rows.target, rows.dependence
    account = table.account
    account.actions += dependence.actions
    rule = SplitRule(settings.split_seed, dependence.groups, dependence.times)
    test = rows_to_test(
        target, table.in_test_file, rule, dependence.by, settings, account, rows.folds
    )
    marks = target.marks()
    screening, features = Screening(target, test, settings, account, table.place), []
    for name in rows.inputs:
        if name in rows.unused:
            features.append(left_out(name, rows.unused[name]))
            with suppress(InputError):  # It may name subjects or dates, but need not be readable.
                cells = table.column(name)
                features[-1] = replace(features[-1], has_dates=has_dates(cells))
                screening.add(cells, features[-1])
        else:
            cells = table.column(name)
            features.append(feature_of(table, cells, ~test, rows.kinds.get(name), settings))
            marks = _with_column(marks, cells, features[-1])
            screening.add(cells, features[-1])
    describe_inputs(features, settings.scaling, account)
    require_inputs(features, table.path, len(test))
    meant = list(rows.kinds)
    if table.declared.get(account.target) == "categorical":
        meant.append(account.target)
    screening.finish(meant, bool(settings.test))
    return _Encoded(
        target, rule, test, features, account, rows.folds, table.file_rows, sketch_of(marks)
    ), screening


def _with_column(marks: Marks, cells: Column, feature: Feature) -> Marks:
    """Hash the cells as they were read. A column that one fold leaves out must count alike."""
    if np.isfinite(cells.numbers).any() and not is_named_as_an_id(cells.name):
        return marks_of_numbers(marks, cells.numbers)
    if feature.values is not None and feature.account.categories:
        return marks_of_labels(marks, feature.values, feature.account.categories)
    return marks


def read_sheet(path: Path, settings: OwnData, training_names: Sequence[str] = ()) -> Sheet:
    """Read a table in any format. Only a test file has the `training_names` of the columns."""
    kind = format_of(path)
    if kind == "Parquet":
        return read_parquet(path)
    if kind == "JSON Lines":
        return read_json_lines(path)
    if kind in ("workbook", "Stata"):
        from parambudget.data.own import workbooks  # late: pandas takes a second

        if kind == "Stata":
            return workbooks.read_stata(path, settings)
        return workbooks.read_workbook(path, settings, training_names)
    file = TextFile.read(path, settings.encoding)
    # A study that counts the columns or lines of an ARFF file takes it as delimited text.
    by_position = settings.header is not None or (settings.target or "").startswith("column_")
    if is_arff(file) and not by_position:
        sheet = read_arff(file)
    else:
        sheet = read_delimited(file, settings, training_names)
    if not (settings.encoding or file.encoding.startswith("utf")):
        sheet.actions.append(
            f"{path.name} is not Unicode, and is read as {file.encoding} (`encoding` names "
            "another, such as cp1251)."
        )
    return sheet


def _pixels(
    table: SourceTable, names: list[str], unused: dict[str, str], settings: OwnData
) -> NDArray[np.float32]:
    """The columns as examples of the study's `shape`. Constant ones stay, to keep their places."""
    wanted = math.prod(settings.shape)
    if sum(name not in unused for name in names) > wanted:
        unused = dict.fromkeys(filter(is_named_as_an_id, names), "named as an id") | unused
    table.account.columns += (left_out(n, unused[n]).account for n in names if n in unused)
    if len(names := [name for name in names if name not in unused]) != wanted:
        raise InputError(
            f"dataset.shape: it takes {wanted:,} columns, and {table.path} has {len(names):,} "
            f"beside its target ({some(names)}). Mend `shape`, or list the others under `ignore`."
        )
    columns = []
    for column in map(table.column, names):
        if column.missing.any():
            raise InputError(
                f"{table.cell(column, int(column.missing.argmax()))} is missing, and with `shape` "
                "no value may be. Fill it in, or remove that row."
            )
        columns.append(table.numbers(column, "remove `shape`").astype(np.float32))
    return np.column_stack(columns).reshape(-1, *settings.shape)


def _kinds(table: SourceTable, settings: OwnData) -> dict[str, Kind]:
    numeric: dict[str, Kind] = {table.find(n, "numeric"): "numeric" for n in settings.numeric}
    names = [table.find(name, "categorical") for name in settings.categorical]
    if both := numeric.keys() & names:
        raise InputError(f"dataset: `{min(both)}` is both numeric and categorical. Keep one.")
    return numeric | dict.fromkeys(names, "categorical")


def _leave_out_rows(table: SourceTable, name: str, settings: OwnData) -> None:
    if table.is_in_every_file(table.names[0]):
        table.leave_out(_totals(table, table.column(table.names[0])), "totals")
    if not table.is_in_every_file(name):
        raise without_labels(f"{settings.test} lacks the column `{name}`. It")
    target, in_test = table.column(name), table.in_test_file
    if in_test is not None and target.missing[in_test].all():
        raise without_labels(settings.test)
    if target.unreadable:
        raise InputError(
            f"{table.path}: `{name}` holds {target.unreadable}. Name another `target`."
        )
    _refuse_unclear_gaps(table, target, settings)
    spellings = set(target.texts()[target.missing]) if target.missing.any() else set()
    shown = some([f"“{spelling}”" if spelling else "empty" for spelling in sorted(spellings)])
    table.leave_out(target.missing, f"the target is missing ({shown})")
    if settings.time:
        table.leave_out(table.column(table.find(settings.time, "time")).missing, "no time")


def _refuse_unclear_gaps(table: SourceTable, column: Column, settings: OwnData) -> None:
    """In a column of labels, refuse a word that may be one of them or may mean “missing”."""
    if not column.missing.any() or column.is_text.sum() <= np.isfinite(column.numbers).sum():
        return
    texts = column.texts()
    has_codes = any(map(_CODE.fullmatch, set(texts[~column.missing])))
    for spelling in sorted(set(texts[column.missing]) - {*settings.missing}):
        is_a_word = spelling[:1].isalpha() and spelling.lower() != "nan"
        fits_in = (spelling == "NA" and has_codes) or (texts == spelling).mean() >= _COMMON
        if spelling not in SURELY_MISSING or (is_a_word and fits_in):
            raise InputError(
                f"{table.cell(column, int((texts == spelling).argmax()))} may be a class or a "
                "missing value. List it under `dataset.not_missing` or `dataset.missing`."
            )


def _totals(table: SourceTable, first: Column) -> Mask:
    """Mark each file's last row if it begins with a word such as Total, and no other row does."""
    ends = np.zeros(len(first.missing), bool)
    ends[-1] = True
    if (in_test := table.in_test_file) is not None:
        ends[in_test.argmax() - 1] = True
    if not first.is_text[ends].any():
        return np.zeros_like(ends)
    texts = first.texts()
    words = {text for text in texts[ends] if str(text).lower().rstrip(":") in _TOTALS}
    return ends & np.isin(texts, list(words - set(texts[~ends])))


def _target(table: SourceTable, column: Column, task: str | None, kind: Kind | None) -> Target:
    account, declared = table.account, table.declared.get(column.name)
    if declared == "numeric" and len(np.unique(column.numbers)) == 2:  # as ARFF files say yes or no
        declared = None
    is_declared = declared and not (task or kind)
    task = task or _TASKS.get(kind or declared or "")
    as_text = _holds_labels(column, task)
    values = labels_of(column) if as_text else table.numbers(column, "set `task: classification`")
    unit = f"in {column.unit}" if column.unit and not as_text else ""
    account.columns.append(ColumnAccount(column.name, "target", unit))
    if as_text:
        values = respelled(values.astype(object), table.in_test_file, column.name, account)
    target = make_target(values, task, f"{table.path}: the target `{column.name}`", account)
    if is_declared:
        account.task = f"since the file declares the target as {declared}"
    return target


def _holds_labels(column: Column, task: str | None) -> bool:
    """Whether a target is read as text, and not as numbers."""
    if task == "classification":
        if column.is_text.any():
            return True
        # The labels 3.1 and 3.10 would be one number.
        return len(set(labels_of(column))) > len(np.unique(column.numbers))
    return not task and bool(column.is_text.mean() > 0.5)
