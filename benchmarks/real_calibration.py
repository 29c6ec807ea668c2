"""How often intervals, verdicts and advice are right on real tables: `make bench-calibration`.

Each case draws samples of one size from one population, and `samples.py` trains a study on each.
The truth for a sample is the mean difference in all the other samples of its case, and 0 for a
network against itself. The aims are a coverage of at least 93% on the whole and 88% in every case,
at most 5% of false winners, and three times the power of the corrected test on the same runs.

The estimator was fixed before the populations `accidents` and `grid` were looked at.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.samples import SEEDS_ON_ONE_SPLIT, SPLITS, Case, Run, Sample, trained_sample
from parambudget.analysis.comparisons import Comparison, PairTests
from parambudget.analysis.example_noise import Examples, unit_scores, units_of
from parambudget.analysis.groups import Group, Splits
from parambudget.data.source import DataSource
from parambudget.data.splitting import SplitRule
from parambudget.tasks import task_of
from parambudget.tasks.metrics import Metric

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
_ON_EVERY_METRIC = ("8 rounds", "40 splits, corrected t", "1 split, 5 seeds")
_CASE = ["population", "size", "is_tuned", "pair"]

_SIZES = {
    **dict.fromkeys(("adult", "california", "casp", "chess"), (200, 500, 1500)),
    **dict.fromkeys(("accidents", "grid"), (200, 500, 1000)),
    "districts": (40, 100),
    "ratings": (20, 80),
}
_TUNED = {"adult": 500, "california": 200, "casp": 500, "accidents": 200, "grid": 200}
# Each with its number of samples.
CASES = {Case(name, size): 100 for name, sizes in _SIZES.items() for size in sizes} | {
    Case(name, size, is_tuned=True): 40 for name, size in _TUNED.items()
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
    """A row of comparisons.csv for each way, pair and metric. The margins are the defaults.

    `later` is the verdict with the splits that are advised, or else with all of them.
    """
    task = task_of(source)

    def compared(way: Way, other: str, metric: Metric) -> Comparison:
        both = [_as_in(way, groups[name, way.splits > 1][metric.name]) for name in ("wide", other)]
        margin = metric.margin * (task.scale_of(metric, source) or 1)
        return PairTests.among(both, metric, margin, metric == task.primary).comparisons()[0]

    for (title, way), (pair, other) in product(WAYS.items(), PAIRS.items()):
        for metric in task.test_metrics if title in _ON_EVERY_METRIC else [task.primary]:
            row, later = compared(way, other, metric), ""
            if row.settled_by and 1 < way.splits < SPLITS:
                later = compared(Way(row.splits_needed or SPLITS), other, metric).verdict
            yield vars(row) | {"way": title, "pair": pair, "later": later}


def judged(case: Case, number: int) -> pd.DataFrame:
    sample = trained_sample(case, number)
    rows = pd.DataFrame(verdicts(groups_in(sample), sample.source) if sample else [])
    return rows.assign(**vars(case), number=number)


def _with_outcomes(rows: pd.DataFrame) -> pd.DataFrame:
    """Whether each interval covers the truth, and whether each verdict is false or a right win."""
    rows, sample = rows.dropna(subset="difference"), [*_CASE, "metric", "number"]
    best = rows[rows["way"] == "8 rounds"].set_index(sample)["difference"]
    alike = best.groupby(sample[:-1])
    truths = ((alike.transform("sum") - best) / (alike.transform("size") - 1)).rename("truth")
    rows = rows.join(truths, on=sample, how="inner")
    truth = rows["truth"].where(rows["pair"] != "itself", 0)
    has_winner, has_sign = rows["verdict"].isin(["better", "worse"]), rows["difference"] * truth > 0
    return rows.assign(
        covers=~((truth < rows["low"]) | (rows["high"] < truth)),
        false=has_winner & ~has_sign,
        right=(has_winner & has_sign).astype(float).where(rows["pair"] != "itself"),
        falsely_equivalent=(rows["verdict"] == "equivalent") & (truth.abs() > rows["margin"]),
    )


def _rates(rows: pd.DataFrame, by: list[str]) -> str:
    """In percent. Each case counts once."""
    outcomes = ["covers", "false", "right", "falsely_equivalent"]
    cases = 100 * rows.groupby(list(dict.fromkeys([*by, *_CASE])), sort=False)[outcomes].mean()
    table = cases.groupby(by, sort=False).agg(
        coverage=("covers", "mean"),
        worst_case=("covers", "min"),
        false_winners=("false", "mean"),
        most_in_a_case=("false", "max"),
        right_winners=("right", "mean"),
        falsely_equivalent=("falsely_equivalent", "mean"),
    )
    return table.reset_index().to_markdown(index=False, floatfmt=".1f")


def summary(rows: pd.DataFrame) -> str:
    rows = _with_outcomes(rows)
    primary = rows[rows["role"] == "primary"]
    by_default = primary[primary["way"] == "8 rounds"]
    advised = primary[primary["later"] != ""]
    settled = (advised["later"] != "inconclusive").groupby([advised["way"], advised["settled_by"]])
    return "\n\n".join(
        [
            f"{len(by_default) // len(PAIRS):,} samples. By the default primary metric:",
            _rates(primary, ["way"]),
            _rates(primary[primary["way"].isin(_ON_EVERY_METRIC)], ["way", "pair"]),
            "With 8 rounds:",
            _rates(by_default, ["population", "is_tuned"]),
            "By every metric:",
            _rates(rows[rows["way"].isin(_ON_EVERY_METRIC)], ["way", "metric"]),
            "The share of inconclusive pairs that the advised splits, or else 40, have settled:",
            settled.agg(["size", "mean"]).reset_index().to_markdown(index=False, floatfmt=".2f"),
        ]
    )


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        jobs = [pool.submit(judged, case, n) for case, count in CASES.items() for n in range(count)]
        print(summary(pd.concat([job.result() for job in jobs], ignore_index=True)))
