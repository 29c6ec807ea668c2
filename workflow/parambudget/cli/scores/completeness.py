"""Whether the runs make a fair comparison: each once, all finished, and none without a partner."""

import numpy as np
import pandas as pd

from parambudget.analysis.groups import MISSING
from parambudget.cli.scores.file import METRIC, ROW, SCORE, ScoreFile
from parambudget.cli.scores.names import is_named_like, may_count_folds
from parambudget.data.account import quoted, some, with_noun
from parambudget.study.model import MAX_ARCHITECTURES
from parambudget.system.errors import InputError

_FINISHED = "ok|complete|completed|finished|success|successful|succeeded|done|terminated"
_UNFINISHED = (
    r"pruned|fail\w*|crash\w*|killed|running|waiting|pending|scheduled|error\w*|time\w*out|oom|"
    r"cancell?ed|aborted|preempted|diverged|stopped"
)
_PARTS = ["dataset", "condition"]
_MOST_LISTED = 200
_MOST_LEFT_OUT = 10  # lines, in what is printed above the verdicts


def complete(file: ScoreFile, runs: pd.DataFrame) -> pd.DataFrame:
    """Check the runs, and sort them so that every dataset has all architectures in one order.

    With --shared, an architecture that a dataset lacks gets a row without a score.
    """
    names = runs["architecture"].unique()
    if len(names) not in range(2, MAX_ARCHITECTURES + 1):
        raise InputError(
            f"{file.path} has {len(names):,} architectures. Give from 2 to {MAX_ARCHITECTURES}, or "
            "name their column with --architecture."
        )
    keys = [*_PARTS, "split"] if "split" in runs else _PARTS
    wanted = runs[keys].drop_duplicates().merge(pd.Series(names, name="architecture"), how="cross")
    runs, failures = _finished(file, runs)
    _require_one_metric(file, runs)
    _require_distinct(file, runs)
    lacking = _not_among(wanted, runs, [*keys, "architecture"])
    if problems := [*failures, *_spelled_gaps(lacking, runs)]:
        if not file.request.shared or runs.empty:
            listed = problems[:_MOST_LISTED]
            if len(problems) > _MOST_LISTED:
                listed.append(f"and {len(problems) - _MOST_LISTED:,} more")
            raise InputError(
                "\n  ".join([f"{file.path} lacks scores:", *listed])
                + "\nAdd them, or pass --shared to compare each pair on what both have. If runs "
                "failed for a reason, the rest flatter their architecture."
            )
        file.readings.append(
            "Each pair is compared on the splits and datasets that both have, and the table's "
            "means are over those that all have. If runs failed for a reason, the rest "
            "flatter their architecture."
        )
        file.left_out.append(f"{some(problems, _MOST_LEFT_OUT, '; ')}.")
    parts = runs.drop_duplicates(_PARTS).drop(columns="architecture")
    everywhere = parts.merge(wanted[["architecture"]].drop_duplicates(), how="cross")
    absent = _not_among(everywhere, runs, [*_PARTS, "architecture"])
    absent = absent.assign(**{SCORE: np.nan}, status=MISSING, family=absent["architecture"])
    runs = pd.concat([runs, absent], ignore_index=True)
    places = runs["architecture"].map({name: place for place, name in enumerate(names)})
    return runs.iloc[np.lexsort((places, runs.groupby(_PARTS, sort=False).ngroup()))]


def _not_among(wanted: pd.DataFrame, runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return wanted[
        ~pd.MultiIndex.from_frame(wanted[keys]).isin(pd.MultiIndex.from_frame(runs[keys]))
    ]


def _finished(file: ScoreFile, runs: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The runs that have a result, with their status, and a phrase for each kind of the others."""
    states, failures = pd.Series("", runs.index), []
    known = f"(?i){_FINISHED}|{_UNFINISHED}"
    columns = (name for name in file.names if is_named_like("state", name))
    if column := next((n for n in columns if file.labels(n).str.fullmatch(known).any()), None):
        states = pd.Series(file.labels(column).to_numpy()[runs[ROW]], runs.index)
    has_diverged = (states == "diverged") & file.is_from_a_study
    is_done = states.str.fullmatch(f"(?i){_FINISHED}|") | has_diverged
    for state, own in runs[~is_done].groupby(states, sort=False):
        failures.append(f"`{column}` is “{state}” on {file.places(own[ROW], _MOST_LISTED)}")
    # A study's run that never reached the threshold has no such score, but has its length.
    is_cut_off = (runs[METRIC] == "steps_to_threshold") & runs["steps"].notna()
    is_empty = is_done & runs[SCORE].isna() & ~has_diverged & ~is_cut_off
    if is_empty.any():
        failures.append(f"there is no score on {file.places(runs[is_empty][ROW], _MOST_LISTED)}")
    if has_diverged.any():
        file.readings.append(
            f"`{column}` marks {has_diverged.sum():,} of the runs as diverged, so their pairs get "
            "no test."
        )
    if column and (unmarked := (states == "") & ~is_empty).any():
        where = file.places(runs.loc[unmarked, ROW], 5)
        file.readings.append(f"`{column}` is empty on {where}, which count as finished runs.")
    runs = runs.assign(status=np.where(has_diverged, "diverged", "ok"))
    return runs[is_done & ~is_empty], failures


def _require_one_metric(file: ScoreFile, runs: pd.DataFrame) -> None:
    kinds = runs.drop_duplicates([*_PARTS, METRIC])
    if (are_several := kinds.duplicated(_PARTS, keep=False)).any():
        first = kinds[are_several].iloc[0]
        names = kinds.loc[(kinds[_PARTS] == first[_PARTS]).all(axis=1), METRIC]
        raise InputError(
            f"{file.path} has several metrics{_on(first)}: {quoted(names)}. Name the one to "
            "compare with --metric."
        )


def _require_distinct(file: ScoreFile, runs: pd.DataFrame) -> None:
    if "seed" not in runs and "split" not in runs:
        _take_rows_as_runs(file, runs)
        return
    keys = [key for key in (*_PARTS, "architecture", "split", "seed") if key in runs]
    if (repeats := runs.duplicated(keys)).any():
        _refuse_curves(file, runs, runs.groupby(keys).ngroup())
        row = runs[repeats].iloc[0]
        first = runs[(runs[keys] == row[keys]).all(axis=1)].iloc[0]
        others = f", and {repeats.sum() - 1:,} more rows repeat others" if repeats.sum() > 1 else ""
        spelled = ", ".join(f"{key} {row[key]}" for key in keys if row[key])
        raise InputError(
            f"{file.table.place(row[ROW])} repeats {file.places([first[ROW]], 1)} ({spelled})"
            f"{others}. Keep one row for each run, or name the column that tells them apart with "
            "--seed, --split, --dataset or --condition."
        )


def _take_rows_as_runs(file: ScoreFile, runs: pd.DataFrame) -> None:
    groups = runs.groupby([*_PARTS, "architecture"]).ngroup()
    if not groups.duplicated().any():
        return
    _refuse_curves(file, runs, groups)
    file.readings.append("It names no seeds, so each row counts as an independent run.")


def _refuse_curves(file: ScoreFile, runs: pd.DataFrame, groups: "pd.Series[int]") -> None:
    for name in (name for name in file.names if is_named_like("epoch", name)):
        epochs = pd.Series(file.table.column(name).numbers[runs[ROW]], runs.index)
        if epochs.groupby(groups).agg(_are_evenly_spaced).mean() > 0.5:
            or_folds = ""
            if may_count_folds(name):
                or_folds = f" If it counts folds, give `--split {name}`."
            raise InputError(
                f"{file.path}: `{name}` counts up within each architecture, so the rows follow the "
                f"course of a run, and are no independent runs. Keep one row for each.{or_folds}"
            )


def _are_evenly_spaced(epochs: "pd.Series[float]") -> bool:
    """The epochs of one run are evenly spaced, and those at which several runs stopped are not."""
    steps = np.diff(np.unique(epochs.dropna()))
    return len(steps) > 1 and bool((steps == np.median(steps)).mean() > 0.75)


def _spelled_gaps(lacking: pd.DataFrame, runs: pd.DataFrame) -> list[str]:
    present = {
        *runs[[*_PARTS, "architecture"]].drop_duplicates().itertuples(index=False, name=None)
    }
    phrases = []
    for key, own in lacking.groupby([*_PARTS, "architecture"], sort=False):
        what = "has no score"
        if key in present:
            what = f"lacks {with_noun('split', own['split'].tolist(), _MOST_LISTED)}"
        phrases.append(f"{key[-1]} {what}{_on(own.iloc[0])}")
    return phrases


def _on(row: "pd.Series[str]") -> str:
    dataset = f" on {row['dataset']}" if row["dataset"] else ""
    condition = f" with {row['condition']}" if row["condition"] else ""
    return dataset + condition
