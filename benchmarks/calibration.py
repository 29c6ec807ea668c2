"""Error rates and coverage, in seeded simulations of studies whose truth is known.

Each case has 5,000 studies, or 1,000 for prediction intervals. The cases have equal and unequal
standard deviations, skewed runs, and means from equal to far apart. An interval's coverage is how
often it contains the truth.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from tabulate import tabulate

from parambudget.analysis.comparisons import Comparison, PairTests
from parambudget.analysis.example_noise import with_test_examples
from parambudget.analysis.groups import Group
from parambudget.analysis.interactions import interactions
from parambudget.analysis.statistics import Sample, sum_of_means
from parambudget.claims.paper import figures
from parambudget.records.datasets import Description, Scaling
from parambudget.study.model import ALPHA, Analysis
from parambudget.tasks import CLASSIFICATION, REGRESSION

SEEDS = (3, 10, 30)
LOOKS = (3, 5, 10, 15, 20, 30)

_ACCURACY, _ANALYSIS = CLASSIFICATION.test, Analysis()
_EXAMPLES = 500
_UNSCALED = Description(0, _EXAMPLES, 1, (), None, target=Scaling(0, 1))
_UNEQUAL = np.array([[1], [1.5], [2], [2.5], [3]]) / 1000

# Around one true mean, for studies × five architectures × seeds.
NOISES: dict[str, Callable[[np.random.Generator, tuple[int, ...]], Sample]] = {
    "equal SDs": lambda random, shape: random.normal(0, 0.002, shape),
    "unequal SDs": lambda random, shape: random.normal(0, _UNEQUAL, shape),
    "skewed": lambda random, shape: -random.gamma(4, 0.001, shape).round(4),
}
# The five architectures' true means and SDs.
WORLDS = {
    "equal": ([0, 0, 0, 0, 0], [1, 1, 1, 1, 1]),
    "close": ([0, 0.4, 0.8, 1.2, 1.6], [1, 1, 1, 1, 1]),
    "far apart": ([0, 4, 8, 12, 16], [2, 1, 1, 1, 0.5]),
    "one noisy straggler": ([-3, 0, 0, 0, 0], [2, 1, 1, 1, 1]),
    "one six times as noisy": ([0, 0, 0, 0, 0], [1, 1, 1, 1, 6]),
}


def false_winners(noise: str, seeds: int, studies: int) -> tuple[float, float]:
    """The share of studies that name one, and the coverage of the intervals."""
    values = 0.977 + NOISES[noise](np.random.default_rng(0), (studies, 5, seeds))
    outcomes = list(map(_compare, values))
    covered = [row.low <= 0 <= row.high for rows in outcomes for row in rows]
    return float(np.mean(list(map(_has_winner, outcomes)))), float(np.mean(covered))


def false_equivalence(seeds: int, studies: int) -> float:
    means = [[0.977], [0.977 + _ANALYSIS.margins.test_accuracy]]
    values = np.random.default_rng(0).normal(means, 0.0005, (studies, 2, seeds))
    return float(np.mean([_compare(study)[0].p_equivalence < ALPHA for study in values]))


def false_interactions(seeds: int, studies: int) -> tuple[float, float]:
    """Three conditions whose effects only add to those of the architectures. Also the coverage."""
    random = np.random.default_rng(0)
    noise = random.normal(size=(studies, 3, 5, seeds)) + random.normal(size=(studies, 1, 5, seeds))
    effects = (np.arange(3)[:, None, None] + np.arange(5)[:, None]) / 100
    outcomes = [
        interactions({str(c): _groups(part) for c, part in enumerate(study)}, _ACCURACY, _ANALYSIS)
        for study in _UNEQUAL * noise + effects
    ]
    found = [any(row.verdict == "changes" for row in rows) for rows in outcomes]
    covered = [row.low <= 0 <= row.high for rows in outcomes for row in rows]
    return float(np.mean(found)), float(np.mean(covered))


def coverage_over_test_sets(own_difficulty: float, seeds: int, studies: int) -> tuple[float, float]:
    """Of the joint interval, and of that over seeds. Each network may find other examples hard."""
    random = np.random.default_rng(0)

    def answers() -> Sample:
        ease = random.normal(3, 2, _EXAMPLES) + random.normal(0, own_difficulty, (2, 1, _EXAMPLES))
        skill = random.normal(0, 0.1, (2, seeds, 1))
        return np.asarray(ease + skill + random.normal(size=(2, seeds, _EXAMPLES)) > 0, float)

    return _coverage_of_no_difference(answers, studies)


def coverage_of_rmse(own_errors: float, seeds: int, studies: int) -> tuple[float, float]:
    """Likewise for a regression, whose errors have heavy tails."""
    random, labels = np.random.default_rng(0), np.zeros(_EXAMPLES)

    def scores() -> Sample:
        usual = random.standard_t(5, _EXAMPLES) + random.laplace(0, own_errors, (2, 1, _EXAMPLES))
        luck = random.gamma(100, 0.003, (2, seeds, 1)) * random.normal(size=(2, seeds, _EXAMPLES))
        return np.apply_along_axis(by_example, -1, usual + luck)

    def by_example(errors: Sample) -> Sample:
        assert REGRESSION.test.by_example
        return np.asarray(REGRESSION.test.by_example(errors[:, None], labels, _UNSCALED))

    return _coverage_of_no_difference(scores, studies)


def _coverage_of_no_difference(draw: Callable[[], Sample], studies: int) -> tuple[float, float]:
    """`draw` gives the scores of two networks × seeds × examples."""
    covered = []
    for _ in range(studies):
        a, b = draw()
        estimate = sum_of_means([a.mean(axis=1), -b.mean(axis=1)])
        if estimate:
            intervals = with_test_examples(estimate, a - b).interval(), estimate.interval()
            covered.append([low <= 0 <= high for low, high in intervals])
    joint, over_seeds = np.mean(covered, axis=0)
    return joint, over_seeds


def prediction_coverage(world: str, seeds: int, studies: int) -> list[float]:
    """For a new three-seed study's lowest mean, its highest, and their spread."""
    random, (means, sds) = np.random.default_rng(0), np.array(WORLDS[world])[..., None]
    ours = random.normal(means, sds, (studies, 5, seeds))
    theirs = random.normal(means, sds, (2000, 1, 5, 3)).mean(axis=-1)
    least, most = theirs.min(axis=-1), theirs.max(axis=-1)
    observed = {figures.lowest: least, figures.highest: most, figures.spread: most - least}
    coverages = []
    for figure, values in observed.items():
        lows, highs = np.transpose([figures.prediction_interval(figure, r, 0.95) for r in ours])
        coverages.append(float(((lows <= values) & (values <= highs)).mean()))
    return coverages


def false_winners_by_peeking(studies: int) -> float:
    values = np.random.default_rng(0).normal(size=(studies, 2, max(LOOKS)))
    return float(np.mean([any(_has_winner(_compare(s[:, :n])) for n in LOOKS) for s in values]))


def _groups(study: Sample) -> list[Group]:
    return [Group(str(i), str(i), values) for i, values in enumerate(study)]


def _compare(study: Sample) -> list[Comparison]:
    return PairTests.among(_groups(study), _ACCURACY, _ANALYSIS.margins.test_accuracy).comparisons()


def _has_winner(rows: list[Comparison]) -> bool:
    return any(row.verdict in ("better", "worse") for row in rows)


def _column(seeds: int, studies: int) -> dict[str, str]:
    winners, covered = np.transpose([false_winners(noise, seeds, studies) for noise in NOISES])
    changes, covered_changes = false_interactions(seeds, studies)
    predicted = map(partial(prediction_coverage, seeds=seeds, studies=studies // 5), WORLDS)
    rates = {
        "studies with a false winner": winners,
        "false equivalence": [false_equivalence(seeds, studies)],
        "studies with a false interaction": [changes],
        "coverage over seeds": covered,
        "coverage of a change": [covered_changes],
        "joint coverage": [coverage_over_test_sets(d, seeds, studies)[0] for d in (0, 1.5)],
        "joint coverage, RMSE": [coverage_of_rmse(e, seeds, studies)[0] for e in (0, 0.3)],
        "coverage of predictions": np.ravel(list(predicted)),
    }
    return {
        name: " to ".join(dict.fromkeys(f"{100 * end(values):.1f}" for end in (np.min, np.max)))
        for name, values in rates.items()
    }


def main() -> None:
    columns = {f"{seeds} seeds": _column(seeds, studies=5000) for seeds in SEEDS}
    table = {"%": list(columns["3 seeds"])} | {k: list(c.values()) for k, c in columns.items()}
    print(tabulate(table, "keys", "github", disable_numparse=True))
    print(f"\nA false winner, looking after {LOOKS} seeds: {false_winners_by_peeking(20_000):.1%}")


if __name__ == "__main__":
    main()
