"""From a dataset's stored outputs to what its tests need beyond the table of runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import nan

import numpy as np
import pandas as pd

from parambudget.analysis.example_noise import Examples, unit_scores, units_of
from parambudget.analysis.groups import ByExample, Group, groups_of
from parambudget.data.reading import read_planned
from parambudget.data.splitting import SplitRule
from parambudget.planning.cells import Cell
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.records.datasets import Description, HeldOut
from parambudget.records.specs import PlannedRun
from parambudget.store.outputs import read_outputs, scores_of
from parambudget.store.runs import RunStore
from parambudget.study.model import ALPHA
from parambudget.study.own_data import OwnData

_LARGE_LEAD = 0.1  # Of the trivial guess's error. A test over a few groups could miss even that.


def examples_of(dataset: DatasetPlan, first: Cell) -> Examples | None:
    """None where the corrected test takes the splits' scores alone."""
    source, splits = first.data, dataset.study.splits
    is_own = isinstance(dataset.study.dataset, OwnData)
    loaded = read_planned(source) if source.groups or source.has_times else None
    if splits == 1 or (is_own and not source.pool):
        units = units_of(loaded.test_rule) if loaded else None
        return Examples(source.test_examples, units=units, decide=is_own)
    if not source.has_whole_rounds(splits):
        return None
    groups = loaded.pool.groups if loaded and loaded.pool else None
    return Examples(source.examples, source.folds, units_of(SplitRule(groups=groups)))


def scores_by_example(runs: Sequence[PlannedRun], examples: Examples, store: RunStore) -> ByExample:
    has_splits = any(run.spec.split for run in runs)
    placed: dict[str, list[tuple[int, PlannedRun]]] = defaultdict(list)
    for run in runs:
        own = placed[run.architecture]
        own.append((run.spec.split if has_splits else len(own), run))
    scores = {name: unit_scores(_outputs(own, store), examples) for name, own in placed.items()}
    return ByExample(examples, scores)


def _outputs(
    runs: Iterable[tuple[int, PlannedRun]], store: RunStore
) -> Iterator[tuple[int, HeldOut | None, Description]]:
    for position, run in runs:
        record = store.record(run.id)
        yield position, read_outputs(store, run.id, record), record.data


def beats_trivial(
    runs: pd.DataFrame,
    by_example: ByExample | None,
    guesses: Sequence[PlannedRun],
    dataset: DatasetPlan,
    store: RunStore,
) -> "pd.Series[int]":
    """For each run, 1 if its architecture beats the trivial guess by more than the margin, or 0.

    A small lead must also pass any test, one-sided and with Bonferroni's correction.
    `guesses` has the trivial baseline's run for each split.
    """
    analysis = dataset.study.analysis
    metric, margin = dataset.task.metric(analysis.metric), analysis.margins.of(analysis.metric)
    groups, sign = groups_of(runs, metric, by_example), 1 if metric.higher_is_better else -1
    scores = np.array([scores_of(store, run.id).get(metric.measure) for run in guesses], float)
    units = None
    if by_example:
        outputs = _outputs(enumerate(guesses), store)
        units = unit_scores(outputs, by_example.examples).get(metric.name)

    def beats(group: Group) -> float:
        lead = sign * (group.mean - scores.mean())
        if group.diverged or np.isnan(lead):
            return nan
        if lead > max(margin, _LARGE_LEAD * metric.error_of(scores.mean())):
            return 1
        guess = replace(group, values=np.resize(scores, len(group.values)), by_example=units)
        test = group.minus(guess)
        return float(lead > margin and (not test or test.p_nonzero() / 2 < ALPHA / len(groups)))

    return runs["architecture"].map({group.name: beats(group) for group in groups}).astype("Int64")
