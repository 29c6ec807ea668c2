"""From a dataset's stored outputs to what its tests need beyond the table of runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan

import numpy as np
import pandas as pd

from parambudget.analysis.comparisons import PairTests, as_table
from parambudget.analysis.example_noise import Examples, unit_scores, units_of
from parambudget.analysis.groups import ByExample, Group, groups_of
from parambudget.analysis.statistics import Sample
from parambudget.data.reading import read_planned
from parambudget.data.splitting import SplitRule
from parambudget.planning.cells import Cell
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.records.datasets import Description, HeldOut
from parambudget.records.specs import PlannedRun
from parambudget.store.outputs import read_outputs
from parambudget.store.runs import RunStore
from parambudget.study.model import ALPHA
from parambudget.study.own_data import OwnData
from parambudget.tasks.metrics import Scores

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
    count = source.examples if groups is None else len(groups)  # A text's split leaves some out.
    return Examples(count, source.folds, units_of(SplitRule(groups=groups)))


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


@dataclass(frozen=True)
class Yardstick:
    """A baseline's scores in one metric."""

    name: str
    scores: Sample  # on each split
    by_example: Sample | None

    def beside(self, group: Group) -> Group:
        """Paired with a group's runs. It has no seeds, so its one fit meets each of theirs."""
        values = self.scores if group.diverged else np.resize(self.scores, len(group.values))
        own = replace(group, name=self.name, values=values, diverged=0, runs=(self.name,))
        return replace(own, by_example=self.by_example)


class AgainstBaselines:
    """One condition's architectures against the baselines, in the metric that tuning goes by."""

    def __init__(
        self,
        runs: pd.DataFrame,
        by_example: ByExample | None,
        baselines: Sequence[Sequence[PlannedRun]],
        scores: Mapping[str, Scores],
        dataset: DatasetPlan,
        store: RunStore,
    ) -> None:
        """`baselines` has those of each split, and `scores` theirs by id."""
        analysis = dataset.study.analysis
        self._metric = metric = analysis.test_metric(dataset.task)
        self._margin, self._is_primary = (
            analysis.margins.of(metric.name),
            metric.name == analysis.metric,
        )
        self._groups = groups_of(runs, metric, by_example)
        self._yardsticks = {}
        for fits in zip(*baselines, strict=True):
            values, units = (
                np.array([scores[run.id].get(metric.measure) for run in fits], float),
                None,
            )
            if by_example:
                units = unit_scores(_outputs(enumerate(fits), store), by_example.examples)
            name = fits[0].architecture
            self._yardsticks[name] = Yardstick(
                name, values, units.get(metric.name) if units else None
            )

    def comparisons(self) -> pd.DataFrame:
        """One family of tests, apart from that of the architectures. a is one, and b a baseline."""
        fitted = [each for each in self._yardsticks.values() if not np.isnan(each.scores).any()]
        pairs = [(group, each.beside(group)) for each in fitted for group in self._groups]
        tests = PairTests(pairs, self._metric, self._margin, self._is_primary)
        return as_table(tests.comparisons())

    def beat_trivial(self) -> dict[str, float]:
        """For each architecture, 1 if it beats the trivial guess by more than the margin, or 0.

        A small lead must also pass any test, one-sided and with Bonferroni's correction.
        """
        guess, metric, level = self._yardsticks["trivial"], self._metric, ALPHA / len(self._groups)

        def beats(group: Group) -> float:
            lead = (group.mean - guess.scores.mean()) * (1 if metric.higher_is_better else -1)
            if group.diverged or np.isnan(lead):
                return nan
            if lead > max(self._margin, _LARGE_LEAD * metric.error_of(guess.scores.mean())):
                return 1
            test = group.minus(guess.beside(group))
            return float(lead > self._margin and (not test or test.p_nonzero() / 2 < level))

        return {group.name: beats(group) for group in self._groups}
