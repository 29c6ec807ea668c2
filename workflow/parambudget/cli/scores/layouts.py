"""From any layout of a file of scores to a row for each run."""

import re
from difflib import get_close_matches

import numpy as np
import pandas as pd

from parambudget.cli.scores.file import METRIC, OF_A_STUDY, ROW, SCORE, ScoreFile
from parambudget.cli.scores.metric_names import nature_of
from parambudget.cli.scores.names import (
    is_named_like,
    is_size_or_spread,
    is_summary,
    may_count_folds,
    role_of,
)
from parambudget.data.account import quoted, some
from parambudget.data.own.features import is_saved_index
from parambudget.system.errors import InputError

_ROLES = ("architecture", "dataset", "condition", "split", "seed")
_ARROW = re.compile("([↑↓])")


def runs_in(file: ScoreFile) -> pd.DataFrame:
    roles = {role: name for role in _ROLES if (name := file.column_for(role))}
    _refuse_false_repeats(file, roles)
    for role in ("dataset", "split", "seed"):
        if role in roles:
            file.leave_out_summaries(roles[role])
    wanted, present = file.request.metrics, {name.casefold() for name in file.names}
    scorer = wanted[0].removeprefix("mean_").removeprefix("test_")
    folds = re.compile(rf"split(\d+)_(?:test_)?{re.escape(scorer)}")
    if columns := {found[1]: name for name in file.names if (found := folds.fullmatch(name))}:
        runs = _of_a_search(file, roles, columns)
    elif wanted[0].casefold() in present:
        runs = _of_columns(file, roles)
    elif "architecture" in roles and (names := _column_of_metrics(file, wanted[0])):
        runs = _of_named_rows(file, roles, names)
    else:
        runs = _of_a_wide_table(file, roles)
    if roles:
        (role, name), *others = roles.items()
        rest = "".join(f", `{name}` the {role}" for role, name in others)
        file.readings.insert(0, f"In {file.path.name}, `{name}` names the {role}{rest}.")
    return _as_runs(file, file.held_out(runs), roles)


def _column_of_metrics(file: ScoreFile, metric: str) -> str | None:
    """The column that names each row's metric, if some row has this one."""
    names = file.column_for("metric")
    return names if names and metric in {*file.labels(names)} else None


def _refuse_false_repeats(file: ScoreFile, roles: dict[str, str]) -> None:
    for role in ("seed", "split"):
        name = roles.get(role, "")
        if is_named_like("epoch", name) and not (role == "split" and may_count_folds(name)):
            raise InputError(
                f"--{role}: `{name}` of {file.path} counts the course of one run, and its scores "
                "are no independent runs. Keep one row for each run, and train several seeds."
            )
    seed = roles.get("seed")
    if seed and is_named_like("split", seed):
        raise InputError(
            f"--seed: `{seed}` of {file.path} names splits, which share their examples. As seeds "
            f"they would be far too sure. Give `--split {seed}` and --test-share instead."
        )


def _labelled(file: ScoreFile, roles: dict[str, str]) -> pd.DataFrame:
    """The file's rows, with their label for each role."""
    rows = pd.DataFrame({ROW: np.arange(len(file.labels(file.names[0])))})
    for role, name in roles.items():
        rows[role] = file.labels(name)
    if "split" in roles and (repeat := file.column_for("repeat")):
        rows["split"] = file.labels(repeat) + "/" + rows["split"]
        file.readings.append(f"Each `{roles['split']}` of each `{repeat}` is a split of its own.")
    return rows


def _require_architectures(file: ScoreFile, roles: dict[str, str]) -> None:
    if "architecture" not in roles:
        file.table.find("architecture", "architecture")  # It refuses, and lists the columns.


def _of_columns(file: ScoreFile, roles: dict[str, str]) -> pd.DataFrame:
    """A row for each run, and a column for each metric."""
    _require_architectures(file, roles)
    rows = _labelled(file, roles)
    names = [file.table.find(name, "metric") for name in file.request.metrics]
    part = rows.groupby([r for r in ("dataset", "condition") if r in rows] or np.zeros(len(rows)))
    rows[SCORE], rows[METRIC], parts = np.nan, names[0], part.ngroup()
    for name in reversed(names):
        scores = pd.Series(file.scores(name))
        has_some = scores.notna().groupby(parts).transform("any")
        rows.loc[has_some, SCORE], rows.loc[has_some, METRIC] = scores, name
    _note_spreads(file, names)
    if len(names) == 1 and not nature_of(names[0]) and (column := file.column_for("metric")):
        rows[METRIC] = file.labels(column)
        file.readings.append(f"`{column}` says which metric `{names[0]}` is in each row.")
    return rows


def _of_named_rows(file: ScoreFile, roles: dict[str, str], names: str) -> pd.DataFrame:
    """A row for each run and metric."""
    values = file.column_for("value") or file.table.find("value", "metric")
    rows = _labelled(file, roles)
    rows[SCORE], rows[METRIC] = file.scores(values), file.labels(names)
    choice = rows[METRIC].map({name: place for place, name in enumerate(file.request.metrics)})
    parts = [rows[role] for role in ("dataset", "condition") if role in rows]
    first = choice.groupby(parts).transform("min") if parts else choice.min()
    rows = rows[choice == first]
    file.readings.append(f"The scores are `{values}` where `{names}` is {quoted({*rows[METRIC]})}.")
    return rows


def _of_a_search(file: ScoreFile, roles: dict[str, str], folds: dict[str, str]) -> pd.DataFrame:
    """scikit-learn's `cv_results_`: a row for each candidate, and a column for each split."""
    if "architecture" not in file.given and "params" in file.names:
        roles["architecture"] = "params"
    _require_architectures(file, roles)
    file.is_from_scikit_learn, metric = True, file.request.metrics[0].removeprefix("mean_")
    file.readings.append(f"It has scikit-learn's `{metric}` on {len(folds):,} splits.")
    return _melted(file, roles, "split", folds, metric)


def _of_a_wide_table(file: ScoreFile, roles: dict[str, str]) -> pd.DataFrame:
    """A paper's table, with a column for each model or, if the rows are models, each dataset."""
    metric, texts = file.request.metrics[0], [n for n in file.names if not file.holds_scores(n)]
    if texts and not roles:
        file.leave_out_summaries(texts[0])
        roles[role_of(file.labels(texts[0])[~file.are_summaries].tolist())] = texts[0]
    rest = [name for name in file.names if name not in roles.values()]
    columns = _scored_columns(file, [name for name in rest if name not in texts], metric)
    role = role_of(columns) if "architecture" in roles else "architecture"
    is_long = get_close_matches(metric, columns) or any(
        nature_of(_ARROW.sub("", name)) or is_named_like("value", name) for name in columns
    )
    # Beside models and their seeds or splits, further numbers are more likely settings.
    is_ambiguous = role in roles or (role == "dataset" and {"seed", "split"} & {*roles})
    if len(columns) < 2 or not roles or is_long or is_ambiguous:
        file.table.find(metric, "metric")  # It refuses, and lists the columns.
    file.readings.append(f"The columns {some(columns, 20)} each hold the {metric} of one {role}.")
    names = file.column_for("metric")
    if unused := [name for name in rest if name not in (*columns, names)]:
        file.left_out.append(f"The columns {quoted(unused)}, which are not taken for scores.")
    _note_spreads(file, columns)
    runs = _melted(file, roles, role, dict(zip(columns, columns, strict=True)), metric)
    if names:
        runs[METRIC] = file.labels(names).to_numpy()[runs[ROW]]
        file.readings.append(f"`{names}` says which metric each row has.")
    return runs[runs[METRIC] == metric] if _column_of_metrics(file, metric) else runs


def _scored_columns(file: ScoreFile, numeric: list[str], metric: str) -> list[str]:
    columns = [
        name
        for name in numeric
        if not (is_saved_index(file.table, name) or is_summary(name) or is_size_or_spread(name))
    ]
    if not ((nature := nature_of(metric)) and nature.most == 1):
        return columns
    # Among shares with decimals, a column of whole numbers counts something.
    scores = {name: pd.Series(file.scores(name)[~file.are_summaries]).dropna() for name in columns}
    shares = [n for n, own in scores.items() if (own % 1).any() or own.isin([0, 1, 100]).all()]
    return shares if len(shares) > 1 else columns


def _melted(
    file: ScoreFile, roles: dict[str, str], role: str, columns: dict[str, str], metric: str
) -> pd.DataFrame:
    rows = _labelled(file, roles)
    runs = pd.concat([rows] * len(columns), ignore_index=True)
    runs[role], runs[METRIC] = np.repeat([*columns], len(rows)), metric
    runs[SCORE] = np.concatenate([*map(file.scores, columns.values())])
    return runs


def _note_spreads(file: ScoreFile, names: list[str]) -> None:
    if any(map(file.has_spreads, names)):
        file.readings.append("A cell counts as one score. The spread beside it is not used.")


def _as_runs(file: ScoreFile, runs: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    """Leave out the summaries, and add the other columns of a study's runs.csv."""
    runs = runs[~pd.Series(file.are_summaries[runs[ROW]], runs.index)]
    for key in roles:
        if (empty := runs[key] == "").any():
            place = file.table.place(runs.loc[empty, ROW].iloc[0])
            raise InputError(f"{place} has no {key}. Fill it in.")
    rows = runs[ROW].to_numpy()
    runs = runs.assign(**{name: "" for name in ("dataset", "condition") if name not in runs})
    # A paper marks which way each dataset's scores go.
    runs[METRIC] += (" " + runs["dataset"].str.extract(_ARROW)[0]).fillna("")
    for name in OF_A_STUDY:
        runs[name] = file.labels(name).to_numpy()[rows] if file.is_from_a_study else ""
    runs["family"] = runs["family"].where(runs["family"] != "", runs["architecture"])
    for name in (
        "batch_size",
        "steps",
        "test_share",
        "groups",
        "beats_trivial",
        "margin_error_ratio",
    ):
        is_stated = file.is_from_a_study and name in file.names
        runs[name] = file.table.column(name).numbers[rows] if is_stated else np.nan
    runs["margin"] = np.nan
    for metric in runs[METRIC].unique():
        if (name := f"margin_{metric}") in file.names:
            margins = file.table.column(name).numbers[rows]
            runs["margin"] = runs["margin"].where(runs[METRIC] != metric, margins)
            file.readings.append(f"`{name}` gives the margin, unless --margin does.")
    # That speaks of the primary metric, which alone has its margin in the file.
    runs["beats_trivial"] = runs["beats_trivial"].where(runs["margin"].notna())
    if file.is_from_a_study:
        file.readings.append(
            "It is a study's runs.csv, so `family`, `widths`, `options` and `run` tell which runs "
            "are paired or the same."
        )
    return runs.reset_index(drop=True)
