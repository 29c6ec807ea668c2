"""From a table to a dataset: its rows, its target, its split and its inputs."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account, ColumnAccount, LoadedData, some
from parambudget.data.own.arff import is_arff, read_arff
from parambudget.data.own.arrays import Inputs, as_images, grid_of
from parambudget.data.own.cells import SURELY_MISSING, Column
from parambudget.data.own.delimited import read_delimited
from parambudget.data.own.features import (
    SCALINGS,
    Feature,
    Kind,
    as_inputs,
    feature_of,
    is_named_as_an_id,
    is_saved_index,
    labels_of,
    left_out,
    pool_of,
    require_inputs,
)
from parambudget.data.own.formats import format_of, paths
from parambudget.data.own.screening import Screening
from parambudget.data.own.sheet import Sheet, read_parquet
from parambudget.data.own.spellings import as_in_training
from parambudget.data.own.table import SourceTable
from parambudget.data.own.target import Target, assemble, make_target, rows_to_test, without_labels
from parambudget.data.own.text_file import TextFile
from parambudget.data.splitting import Mask, Numbers, SplitRule
from parambudget.records.cautions import Caution
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "mean", "average"}
# Western words have few accents in a row. Other scripts, read as Western, have nothing else.
_GARBLED = re.compile(r"[^\x00-\x7f]{4,}")
_ACCENTED = re.compile(r"\w{0,9}[^\x00-\x7f]\w*")
_BYTES_TO_LOOK_AT = 1_000_000
_INPUTS = (
    "Numbers are {}, with the median for a missing one, and categories are one-hot "
    "encoded, all as fitted on the training part."
)


def read_tabular(settings: OwnData) -> LoadedData:
    account = Account(inputs=_INPUTS.format(SCALINGS[settings.scaling]))
    inputs, features, target, test, rule = _encoded(settings, account)
    data = assemble(inputs(), target, test, f"{settings.path}: the target")
    grid = grid_of(settings.shape, settings) if settings.shape else None
    pool = None if settings.test else pool_of(features, test, rule)
    return LoadedData(data, rule.among(~test), account, grid, pool)


def _encoded(
    settings: OwnData, account: Account
) -> tuple[Callable[[], Inputs], list[Feature] | None, Target, Mask, SplitRule]:
    """Read and encode the table. Its memory is free again before the inputs are built."""
    path, sheets = paths(settings)[0], list[Sheet]()
    for file in paths(settings):
        sheets.append(read_sheet(file, settings, sheets[0].names if sheets else ()))
    table = SourceTable(sheets, settings, account)
    name, kinds = table.find(settings.target, "target"), _kinds(table, settings)
    unused = {table.find(column, "ignore"): "as the study says" for column in settings.ignore}
    _leave_out_rows(table, name, settings)
    target = _target(table, table.column(name), settings.task, kinds.get(name), account)
    rule = _split_rule(table, settings)
    test = rows_to_test(target, table.in_test_file, rule, settings, account)
    _caution_on_overlaps(rule, test, settings, account)
    for key, column in (("group", settings.group), ("time", settings.time)):
        if column and table.find(column, key) not in kinds:
            unused[table.find(column, key)] = f"the split's {key}"
    names = [each for each in table.names if each != name]
    indexes = (each for each in names if each not in kinds and is_saved_index(table, each))
    unused = dict.fromkeys(indexes, "a saved index") | unused
    if settings.shape:
        pixels = _pixels(table, names, unused, settings)
        return lambda: as_images(pixels, test, path, account), None, target, test, rule

    screening, features = Screening(target, test, settings, account, table.place), []
    for each in names:
        if each in unused:
            features.append(left_out(each, unused[each]))
            with suppress(InputError):  # it may name subjects, but need not be readable
                screening.add(table.column(each), "left out")
        else:
            cells = table.column(each)
            features.append(feature_of(table, cells, ~test, kinds.get(each), settings.scaling))
            screening.add(cells, features[-1].account.kind)
    account.columns += (feature.account for feature in features)
    require_inputs(features, path, len(test))
    screening.finish()
    return (
        lambda: (as_inputs(features, ~test), as_inputs(features, test)),
        features,
        target,
        test,
        rule,
    )


def read_sheet(path: Path, settings: OwnData, known: Sequence[str] = ()) -> Sheet:
    if format_of(path) == "Parquet":
        return read_parquet(path)
    file = TextFile.read(path, settings.encoding)
    # A study that counts the columns or lines of such a file takes it as delimited text.
    by_position = settings.header is not None or (settings.target or "").startswith("column_")
    as_arff = is_arff(file) and not by_position
    sheet = read_arff(file) if as_arff else read_delimited(file, settings, known)
    if settings.encoding or file.encoding.startswith("utf"):
        return sheet
    # Any other encoding is the library's guess at a file that is not even valid cp1252.
    odd = _GARBLED if file.encoding == "cp1252" else _ACCENTED
    if garbled := odd.search(file.start(_BYTES_TO_LOOK_AT)):
        text = (
            f"{path} is not Unicode, and was read as {file.encoding}, which gives words such as "
            f"“{garbled[0]:.20}”. If that is garbled, set `encoding` under `dataset`, such as "
            "cp1251, or save the file as UTF-8."
        )
        sheet.cautions.append(Caution("garbled_text", str(path), text))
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
    if as_text:
        values = as_in_training(values.astype(object), table.in_test_file, column.name, account)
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


def _caution_on_overlaps(rule: SplitRule, test: Mask, settings: OwnData, account: Account) -> None:
    """Warn of groups or times that both parts share, which only a test file can cause."""
    groups, times = rule.groups, rule.times
    remedy = "To keep the parts apart, join the files and leave `test` out."
    if groups is not None and (both := np.intersect1d(groups[test], groups[~test]).size):
        text = f"{both:,} values of “{settings.group}” stand in both parts. {remedy}"
        account.caution("overlapping_parts", settings.group, text)
    if times is not None and (early := (times[test] < times[~test].max()).sum()):
        text = f"By “{settings.time}”, {early:,} test rows are earlier than the last training row."
        account.caution("overlapping_parts", settings.time, f"{text} {remedy}")


def _group_numbers(column: Column) -> Numbers:
    """Number the groups as they first appear. A row without a group is one of its own."""
    numbers: dict[object, int] = {}
    cells = enumerate(zip(labels_of(column), column.missing, strict=True))
    return np.array(
        [numbers.setdefault(n if gap else text, len(numbers)) for n, (text, gap) in cells]
    )
