"""Reading scores that were made elsewhere, into the form of runs.csv."""

import re
from dataclasses import dataclass, replace
from math import nan
from pathlib import Path

import numpy as np
import pandas as pd

from parambudget.analysis.csv_files import GUARD
from parambudget.analysis.metrics import CLASSIFICATION, REGRESSION, Metric
from parambudget.data.account import Account, some
from parambudget.data.own.cells import Numbers
from parambudget.data.own.features import labels_of
from parambudget.data.own.formats import format_of
from parambudget.data.own.table import SourceTable
from parambudget.data.own.tabular import read_sheet
from parambudget.study.model import MAX_ARCHITECTURES
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

# Columns of a study's own runs.csv, which tell what runs share their streams.
_OF_A_STUDY = ("family", "widths", "options", "run", "status")
_KNOWN = {metric.name: metric for task in (REGRESSION, CLASSIFICATION) for metric in task.metrics}
_LOWER_IS_BETTER = {
    *("loss", "logloss", "nll", "entropy", "perplexity", "ppl", "brier", "err", "error", "errors"),
    *(
        "rmse",
        "mse",
        "msle",
        "rmsle",
        "mae",
        "mape",
        "smape",
        "fid",
        "cer",
        "wer",
        "gap",
        "steps",
        "time",
        "seconds",
    ),
}
_MAY_BE_PERCENT = {
    *("acc", "accuracy", "auc", "auroc", "ap", "map", "precision", "recall", "f", "top"),
    *("iou", "miou", "dice", "percent"),
}
_STUDY_REMEDY = re.compile(r"(?<=\.) [A-Z](?:(?!\. ).)*(?:`dataset[`.]|`target`).*")


@dataclass(frozen=True)
class Request:
    path: Path
    metrics: tuple[str, ...]  # each dataset takes the first that it has values of
    columns: dict[str, str | None]  # the file's name for each of ours; None for the same name
    test_share: float | None = None
    higher_is_better: bool | None = None


@dataclass(frozen=True)
class Scores:
    """The runs of one dataset under one condition. Either name may be empty."""

    dataset: str
    condition: str
    metric: Metric
    runs: pd.DataFrame


def read_scores(request: Request) -> tuple[list[Scores], list[str]]:
    """The scores, and a sentence on any rows that were left out."""
    try:
        return _read(request)
    except InputError as error:  # the readers of tables name a study's keys as remedies
        text = str(error).replace("dataset.target:", "dataset.architecture:", 1)
        text, has_flag = re.subn(r"^dataset\.(\w+):", r"--\1:", text)
        remedy = "Name it as the header does" if has_flag else "Save a mended file as plain CSV"
        raise InputError(_STUDY_REMEDY.sub(f" {remedy}.", text)) from error


def _read(request: Request) -> tuple[list[Scores], list[str]]:
    table = _table(request.path, request.columns["architecture"] or "architecture")
    rows = _rows(table, request)
    _require_distinct(rows, table)
    _require_paired(rows, table, ["dataset", "condition", *["split"] * ("split" in rows)])
    if (count := rows["architecture"].nunique()) not in range(2, MAX_ARCHITECTURES + 1):
        raise InputError(
            f"{table.path} has {count:,} architectures. Give from 2 to {MAX_ARCHITECTURES}, or "
            "name their column with --architecture."
        )
    # Every dataset then has its pairs in one order.
    order = {name: place for place, name in enumerate(rows["architecture"].unique())}
    parts = rows.groupby(["dataset", "condition"], sort=False)
    metrics = [table.find(name, "metric") for name in request.metrics]
    return [
        _scores(
            own.sort_values("architecture", key=lambda c: c.map(order), kind="stable"),
            metrics,
            table,
            request,
        )
        for _, own in parts
    ], table.account.left_out


def _table(path: Path, in_header: str) -> SourceTable:
    if not path.is_file():
        raise InputError(f"there is no file {path.absolute()}. Name a table of scores.")
    if format_of(path) == "NPZ":
        raise InputError(f"{path} is no table. Save the scores as CSV.")
    settings = OwnData(path=str(path), target=in_header)
    return SourceTable([read_sheet(path, settings)], settings, Account())


def _rows(table: SourceTable, request: Request) -> pd.DataFrame:
    """A row for each run, without its scores. The index is its row in the table."""
    present = {name.casefold() for name in table.names}
    rows = pd.DataFrame()
    for ours, given in request.columns.items():
        if given or ours in present or ours == "architecture":
            column = table.column(table.find(given or ours, ours))
            labels = pd.Series(labels_of(column) if ours in ("seed", "split") else column.texts())
            if (empty := labels.isna() | (labels == "")).any():
                raise InputError(f"{table.place(int(empty.argmax()))} has no {ours}. Fill it in.")
            rows[ours] = labels.astype(str).str.replace(re.compile(GUARD), "", regex=True)
    if {"seed", "split", "dataset"}.isdisjoint(rows):
        table.find("seed", "seed")
    if "split" in rows and request.test_share is None:
        raise InputError(
            f"{table.path} has splits, and their overlap decides the intervals. Give the share of "
            "the examples that each tests on, such as `--test-share 0.2`, or 1/k for k folds."
        )
    is_ours = present >= {*_OF_A_STUDY}
    if request.test_share and "split" not in rows and not is_ours:
        raise InputError(
            f"{table.path} has no column `split`, so --test-share has no use. Name the column of "
            "the splits or folds with --split, or leave --test-share out."
        )
    rows = rows.assign(
        **{name: "" for name in ("dataset", "condition", "seed") if name not in rows}
    )
    for name in _OF_A_STUDY:
        rows[name] = table.column(name).texts() if is_ours else ""
    rows["status"] = rows["status"] if is_ours else "ok"
    rows["family"] = rows["family"] if is_ours else rows["architecture"]
    for name in ("batch_size", "steps", "test_share", "groups"):
        rows[name] = table.column(name).numbers if is_ours and name in present else nan
    return rows


def _require_distinct(rows: pd.DataFrame, table: SourceTable) -> None:
    keys = [key for key in ("dataset", "condition", "architecture", "split", "seed") if key in rows]
    if (repeats := rows.duplicated(keys)).any():
        row = int(repeats.argmax())
        first = int((rows[keys] == rows[keys].iloc[row]).all(axis=1).argmax())
        others = f", and {repeats.sum() - 1:,} more rows repeat others" * bool(repeats.sum() > 1)
        raise InputError(
            f"{table.place(row)} repeats {table.place(first).rpartition(', ')[2]} "
            f"({_spelled(rows.iloc[row], keys)}){others}. Keep one row for each run, or name the "
            "column that tells them apart with --split, --dataset or --condition."
        )


def _require_paired(rows: pd.DataFrame, table: SourceTable, keys: list[str]) -> None:
    names = rows["architecture"].unique()
    for _, own in rows.groupby(keys, sort=False):
        if lacking := [name for name in names if name not in set(own["architecture"])]:
            raise InputError(
                f"{table.place(own.index[0])} ({_spelled(own.iloc[0], ['architecture', *keys])}) "
                f"has no partner for {some(lacking)}. Add those runs, or remove this one."
            )


def _spelled(row: "pd.Series[str]", keys: list[str]) -> str:
    return ", ".join(f"{key} {row[key]}" for key in keys if row[key])


def _scores(rows: pd.DataFrame, names: list[str], table: SourceTable, request: Request) -> Scores:
    columns = (table.column(name) for name in names)
    column = next((c for c in columns if not c.missing[rows.index].all()), table.column(names[0]))
    everywhere = table.numbers(column, "")
    values = pd.Series(everywhere[rows.index], rows.index)
    metric = _metric(column.name, everywhere, request.higher_is_better)
    lacking = values.isna() & (rows["status"] == "ok")
    if metric.is_steps and rows["steps"].isna().all():  # nothing says how long those runs were
        metric = replace(metric, unit="units")
    if lacking.any() and not metric.is_steps:
        raise InputError(
            f"{table.place(rows.index[lacking][0])} has no `{column.name}`. Fill it in, or give "
            "each dataset's metric with a further --metric. If that run failed, the "
            "architecture's other runs are no fair sample, so remove them all."
        )
    rows = rows.assign(**{metric.name: values})
    if request.test_share is not None:
        # A study's own column has the share that each of its datasets came to.
        rows["test_share"] = rows["test_share"].fillna(request.test_share)
    if (margin := f"margin_{column.name}") in table.names:
        rows["margin"] = table.column(margin).numbers[rows.index]
    return Scores(rows["dataset"].iloc[0], rows["condition"].iloc[0], metric, rows)


def _metric(name: str, values: Numbers, higher: bool | None) -> Metric:
    """The metric that a column holds. Its differences stay in the column's own units."""
    known, values = _KNOWN.get(name), values[np.isfinite(values)]
    lowest, largest = values.min(initial=np.inf), values.max(initial=-np.inf)
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)}
    if higher is None:
        is_error = bool(words & _LOWER_IS_BETTER) and "neg" not in words  # as scikit-learn says
        higher = known.higher_is_better if known else not is_error
    fits = known and name != "test_loss" and not (known.is_share and largest > 1)
    if known and fits and known.higher_is_better == higher:
        return known
    scales = (
        (largest <= 0, 0),
        (largest <= 1, 1),
        (largest <= 100 and bool(words & _MAY_BE_PERCENT), 100),
        (lowest > 0, np.inf),
    )
    perfect = next((best for holds, best in scales if holds), nan)
    return Metric(name, name, higher, "points" if higher and perfect == 1 else "units", perfect)
