"""How often the architectures that may be the best hold the true one: `make bench-best`.

Each case simulates 1,000 sweeps of six depths whose true errors are known. Where depths tie, the
first counts as the true best. Differences are in standard errors of a pair's difference.
"""

from collections.abc import Callable
from itertools import combinations, product

import numpy as np
import pandas as pd
from tabulate import tabulate

from parambudget.analysis.best import best_table
from parambudget.analysis.comparisons import PairTests, as_table
from parambudget.analysis.example_noise import Examples
from parambudget.analysis.groups import Group, Splits
from parambudget.analysis.statistics import Sample, holm, ranks_lie_below_zero, signed_rank_p
from parambudget.study.model import ALPHA
from parambudget.tasks import REGRESSION

Random = np.random.Generator

_DEPTHS, _FOLDS, _ROUNDS, _EXAMPLES = 6, 5, 4, 200
WORLDS = {
    "all equal": [0, 0, 0, 0, 0, 0],
    "a slope": [0, 1, 2, 3, 4, 5],
    "two lead": [0, 0.5, 4, 4, 4, 4],
    "one leads": [0, 4, 4, 4, 4, 4],
}


def _best_of(groups: list[Group]) -> pd.DataFrame:
    pairs = PairTests.among(groups, REGRESSION.test, margin=np.nan, is_primary=False).comparisons()
    return best_table(groups, False, {}, as_table(pairs))


def _over_seeds(random: Random, errors: Sample) -> pd.DataFrame:
    """Five seeds, and the best is three times as noisy as the others."""
    values = random.normal(errors[:, None], [[1.5], *[[0.5]] * 5], (_DEPTHS, 5))
    return _best_of([Group(str(n), str(n), own) for n, own in enumerate(values)])


def _over_rounds(random: Random, errors: Sample) -> pd.DataFrame:
    """An example is as much luck in training as in testing, as the test assumes."""
    sd, groups = np.sqrt(_EXAMPLES / 5), []
    orders = [random.permutation(_EXAMPLES).reshape(_FOLDS, -1) for _ in range(_ROUNDS)]
    for n, error in enumerate(errors):
        of_sample = random.normal(0, sd, _EXAMPLES) + random.normal(0, sd / np.sqrt(_EXAMPLES))
        scores = error + of_sample + random.normal(0, sd * np.sqrt(2), (_ROUNDS, _EXAMPLES))
        values = np.concatenate([own[o].mean(1) for own, o in zip(scores, orders, strict=True)])
        examples, splits = Examples(_EXAMPLES, _FOLDS), Splits(1 / (_FOLDS - 1))
        groups.append(
            Group(str(n), str(n), values, splits=splits, by_example=scores, examples=examples)
        )
    return _best_of(groups)


def _over_datasets(random: Random, errors: Sample) -> pd.DataFrame:
    """Fifteen datasets, on a few of which a depth errs far more than usual."""
    values = errors[:, None] + np.sqrt(15 / 4) * (random.gamma(2, 1, (_DEPTHS, 15)) - 2)
    groups = [Group(str(n), "paired", own, runs=(str(n),)) for n, own in enumerate(values)]
    rows = list(combinations(groups, 2))
    adjusted = holm(np.array([signed_rank_p(a.values - b.values) for a, b in rows]))
    pairs = [
        (a.name, b.name, "better" if ranks_lie_below_zero(a.values - b.values) else "worse")
        for (a, b), p in zip(rows, adjusted, strict=True)
        if p < ALPHA
    ]
    verdicts = pd.DataFrame(pairs, columns=["a", "b", "verdict"])
    return best_table(groups, False, {}, verdicts, by_ranks=True)


DESIGNS: dict[str, Callable[[Random, Sample], pd.DataFrame]] = {
    "5 seeds": _over_seeds,
    "4 rounds": _over_rounds,
    "15 datasets": _over_datasets,
}


def rates(design: str, world: str, studies: int) -> tuple[float, float, float]:
    """How often the set holds the best, how often all intervals cover, and the set's mean size."""
    random, errors = np.random.default_rng(0), np.array(WORLDS[world], float)
    behind = [error - np.delete(errors, n).min() for n, error in enumerate(errors)]
    outcomes = []
    for _ in range(studies):
        table = DESIGNS[design](random, errors)
        covers = ((table["low"] <= behind) & (behind <= table["high"])).all()
        outcomes.append([table["may_be_best"][0], covers, table["may_be_best"].sum()])
    holds, covered, size = np.mean(outcomes, axis=0).tolist()
    return holds, covered, size


def main() -> None:
    rows = [[*case, *rates(*case, studies=1000)] for case in product(DESIGNS, WORLDS)]
    headers = ["design", "true errors", "holds the best", "all intervals cover", "depths left"]
    print(tabulate(rows, headers, floatfmt=".3f"))


if __name__ == "__main__":
    main()
