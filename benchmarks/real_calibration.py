"""How often intervals, verdicts and advice are right on real tables: `make bench-calibration`.

Each case draws samples of one size from one population, and `samples.py` trains a study on each.
The truth for a sample is the mean difference in all the other samples of its case, and 0 for a
network against itself. The aims are a coverage of at least 93% on the whole and 88% in every case,
at most 5% of false winners, and three times the power of the corrected test on the same runs.

The estimator was fixed before the populations `accidents` and `grid` were looked at.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.samples import SEEDS_ON_ONE_SPLIT, SPLITS, Run, Sample
from parambudget.analysis.comparisons import PairTests
from parambudget.analysis.example_noise import Examples, unit_scores, units_of
from parambudget.analysis.groups import Group, Splits
from parambudget.data.source import DataSource
from parambudget.data.splitting import SplitRule
from parambudget.tasks import task_of

# For each learner, over the splits (True) or over the seeds of one, and for each metric.
Groups = dict[tuple[str, bool], dict[str, Group]]

# What `wide` is compared with.
PAIRS = {
    "depth 1 and 3": "deep",
    "itself": "again",
    "near twins": "twin",
    "linear": "linear",
}


@dataclass(frozen=True)
class Way:
    splits: int
    by_example: bool = True


WAYS = {
    "8 rounds": Way(SPLITS),
    "4 rounds": Way(20),
    "2 rounds": Way(10),
    "1 round": Way(5),
    "40 splits, corrected t": Way(SPLITS, by_example=False),
    "1 split, 5 seeds": Way(1),
    "1 split, over seeds alone": Way(1, by_example=False),
}


def _groups(sample: Sample, runs: Sequence[Run], examples: Examples) -> dict[str, Group]:
    """One learner's group for each metric: over all splits, or over the seeds of the first."""
    source, name, task = sample.source, runs[0].learner, task_of(sample.source)
    outputs = [(run.split + run.seed, run.held_out, run.data) for run in runs]
    by_example, share = unit_scores(outputs, examples), source.test_examples / source.examples
    scores = pd.DataFrame(
        task.scores_of(own.outputs, own.labels, data) if own else {} for _, own, data in outputs
    )
    count = SPLITS if examples.folds else SEEDS_ON_ONE_SPLIT  # also for a baseline, which has one
    return {
        metric.name: Group(
            name,
            "wide" if name == "twin" else name,
            np.resize(scores[metric.measure].to_numpy(float), count),
            runs=(name,),
            splits=Splits(share / (1 - share), most=SPLITS) if examples.folds else None,
            by_example=by_example.get(metric.name),
            examples=examples,
        )
        for metric in task.test_metrics
    }


def groups_in(sample: Sample) -> Groups:
    source, groups = sample.source, sample.groups
    tested = None if groups is None else groups[-source.test_examples :]
    in_rounds = Examples(source.examples, source.folds, units_of(SplitRule(groups=groups)))
    on_one_split = Examples(source.test_examples, units=units_of(SplitRule(groups=tested)))
    found = {}
    for name in ("wide", *PAIRS.values()):
        runs = [run for run in sample.runs if run.learner == name]
        found[name, True] = _groups(sample, [run for run in runs if not run.seed], in_rounds)
        found[name, False] = _groups(sample, [run for run in runs if not run.split], on_one_split)
    return found


def _as_in(way: Way, group: Group) -> Group:
    if not way.by_example or group.by_example is None:
        group = replace(group, by_example=None)
    elif group.examples and group.examples.folds:
        group = replace(group, by_example=group.by_example[: way.splits // group.examples.folds])
    return replace(group, values=group.values[: way.splits]) if group.splits else group


def verdicts(groups: Groups, source: DataSource) -> Iterator[dict[str, object]]:
    """A row of comparisons.csv for each way, pair and metric. The margins are the defaults."""
    task = task_of(source)
    for (title, way), (pair, other) in product(WAYS.items(), PAIRS.items()):
        for metric in task.test_metrics:
            both = [groups[name, way.splits > 1][metric.name] for name in ("wide", other)]
            margin = metric.margin * (task.scale_of(metric, source) or 1)
            (row,) = PairTests([_as_in(way, g) for g in both], metric, margin).comparisons()
            yield vars(row) | {"way": title, "pair": pair}
