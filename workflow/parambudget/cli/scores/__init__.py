"""Reading scores that were made elsewhere, into the form of runs.csv."""

from dataclasses import dataclass, replace

import pandas as pd

from parambudget.cli.scores.completeness import complete
from parambudget.cli.scores.file import METRIC, SCORE, Request, ScoreFile
from parambudget.cli.scores.layouts import runs_in
from parambudget.cli.scores.scales import metrics_of
from parambudget.data.own.sheet import TableError
from parambudget.system.errors import InputError
from parambudget.tasks.metrics import Metric

__all__ = ["Request", "Scores", "read_scores"]


@dataclass(frozen=True)
class Scores:
    """The runs of one dataset under one condition. Either name may be empty."""

    dataset: str
    condition: str
    metric: Metric
    runs: pd.DataFrame


def read_scores(request: Request) -> tuple[list[Scores], list[str]]:
    """Read the scores, and say in sentences how the file was understood."""
    try:
        return _read(request)
    except TableError as error:  # Its message names a study's keys, and this command has flags.
        if error.remedy:
            raise InputError(f"{error.problem} Save a mended file as plain CSV.") from error
        raise InputError(f"--{error.key}: {error.problem}") from error


def _read(request: Request) -> tuple[list[Scores], list[str]]:
    file = ScoreFile(request)
    runs = runs_in(file)
    _check_test_share(file, runs)
    runs = complete(file, runs)
    metrics = metrics_of(file, runs)
    if request.test_share is not None:
        # A study's own column has the share that each of its datasets came to.
        stated = runs.groupby(["dataset", "condition"])["test_share"].transform("first")
        runs["test_share"] = stated.fillna(request.test_share)
    parts = [
        _scores(own, metrics[own[METRIC].iloc[0]])
        for _, own in runs.groupby(["dataset", "condition"], sort=False)
    ]
    return parts, [*file.readings, *(f"Left out: {each}" for each in file.left_out)]


def _check_test_share(file: ScoreFile, runs: pd.DataFrame) -> None:
    share = file.request.test_share
    if "split" in runs and share is None:
        raise InputError(
            f"{file.path} has {runs['split'].nunique():,} splits or folds, and their overlap "
            "decides the intervals. Give the share of the examples that each tests on, such as "
            "`--test-share 0.2`, or 1/k for k folds."
        )
    if share and "split" not in runs and not (file.is_from_a_study or file.part_column):
        raise InputError(
            f"{file.path} has no column `split`, so --test-share has no use. Name the column of "
            "the splits or folds with --split, or leave --test-share out."
        )


def _scores(runs: pd.DataFrame, metric: Metric) -> Scores:
    if metric.is_steps and runs["steps"].isna().all():  # nothing says how long those runs were
        metric = replace(metric, unit="units")
    if "split" in runs and runs["run"].iloc[0] and runs["split"].nunique() == 1:
        runs = runs.drop(columns="split")  # A study has that column if any dataset has splits.
    dataset, condition = runs["dataset"].iloc[0], runs["condition"].iloc[0]
    return Scores(dataset, condition, metric, runs.assign(**{metric.name: runs[SCORE]}))
