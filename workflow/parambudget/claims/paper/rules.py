"""The rule for each of the paper's empirical claims. Accuracies are in percent."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import permutations

from parambudget.analysis.statistics import Sample
from parambudget.claims.paper import stated
from parambudget.claims.paper.evidence import (
    Evidence,
    above,
    all_of,
    any_of,
    below,
    sd_below,
    varies_less,
)

# How well the paper knows its own means: 95% of the way, with its SD bound and its three seeds.
TOLERANCE = 1.96 * stated.SD_BOUND / math.sqrt(stated.SEEDS)
# The standard error of MNIST's 10,000 test images at 97.7% accuracy.
CLEAR_BENEFIT = 0.15
# "About" a figure: within this share of it.
ABOUT = 0.5

Samples = Mapping[str, Sample]
Finding = tuple[str, Evidence]


@dataclass(frozen=True)
class Reading:
    """The five architectures' seeds, under one reading of the paper's ambiguous points."""

    test: Samples
    first_epoch: Samples  # training accuracies from here on
    second_epoch: Samples
    last_epoch: Samples
    paper_divides_by_n: bool = False

    @property
    def gap(self) -> Samples:
        return {name: self.last_epoch[name] - test for name, test in self.test.items()}


@dataclass(frozen=True)
class Rule:
    claim: str
    stated: str
    wording: str
    apply: Callable[[Reading], Finding]
    ambiguity: str | None = None


TRAINING_ACCURACY = "With training accuracy from a full pass"
STANDARD_DEVIATION = "If the paper's SD divides by n"


def _means(samples: Samples) -> dict[str, float]:
    return {name: float(sample.mean()) for name, sample in samples.items()}


def _listing(values: Mapping[str, float], unit: str = "") -> str:
    return ", ".join(f"{name} {value:.2f}{unit}" for name, value in values.items())


def _ascending(values: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(values.items(), key=lambda item: item[1]))


def _spread(samples: Samples) -> float:
    return max(_means(samples).values()) - min(_means(samples).values())


def _sds(samples: Samples) -> dict[str, float]:
    return {name: float(s.std(ddof=1)) for name, s in samples.items() if len(s) > 1}


def _spans(samples: Samples, ends: tuple[float, float], template: str) -> Finding:
    low, high = ends
    means, values = _means(samples).values(), samples.values()
    evidence = all_of(
        [
            *(above([sample], low - TOLERANCE) for sample in values),
            *(below([sample], high + TOLERANCE) for sample in values),
            any_of(below([sample], low + TOLERANCE) for sample in values),
            any_of(above([sample], high - TOLERANCE) for sample in values),
        ]
    )
    return template.format(min(means), max(means)), evidence


def _accuracy_spread(seeds: Reading) -> Finding:
    def exceeds(size: float) -> Evidence:
        return any_of(above([a, -b], size) for a, b in permutations(seeds.test.values(), 2))

    least, most = (stated.ACCURACY_SPREAD * (1 + side * ABOUT) for side in (-1, 1))
    return f"{_spread(seeds.test):.2f} points", all_of([exceeds(least), ~exceeds(most)])


def _early_convergence(seeds: Reading) -> Finding:
    level = stated.CONVERGENCE_THRESHOLD
    evidence = all_of(
        [
            *(above([seeds.first_epoch[name]], level) for name in stated.SHALLOW),
            *(below([seeds.first_epoch[name]], level) for name in stated.DEEPER),
            *(above([seeds.second_epoch[name]], level) for name in stated.DEEPER),
        ]
    )
    first, second = _listing(_means(seeds.first_epoch), "%"), _means(seeds.second_epoch)
    return f"epoch 1: {first}; epoch 2: at least {min(second.values()):.2f}%", evidence


def _seed_sd(seeds: Reading) -> Finding:
    n = stated.SEEDS
    bound = stated.SD_BOUND * (math.sqrt(n / (n - 1)) if seeds.paper_divides_by_n else 1)
    sds = _sds(seeds.test).values()
    measured = f"SDs from {min(sds):.2f} to {max(sds):.2f}" if sds else "no SD from one seed"
    evidence = all_of(sd_below(sample, bound) for sample in seeds.test.values())
    return f"{measured}, against a bound of {bound:.2f}", evidence


def _lowest_variance(seeds: Reading) -> Finding:
    evidence = all_of(
        varies_less(seeds.test[name], other)
        for name in stated.LEAST_VARIABLE
        for other_name, other in seeds.test.items()
        if other_name not in stated.LEAST_VARIABLE
    )
    sds = _sds(seeds.test)
    return f"SDs: {_listing(_ascending(sds))}" if sds else "no SD from one seed", evidence


def _smallest_gap(seeds: Reading) -> Finding:
    others = dict(seeds.gap)
    smallest = others.pop(stated.SMALLEST_GAP)
    evidence = all_of(below([smallest, -other], 0) for other in others.values())
    return f"gaps: {_listing(_ascending(_means(seeds.gap)))}", evidence


def _no_gain_from_depth(seeds: Reading) -> Finding:
    others = dict(seeds.test)
    deepest = others.pop(stated.DEEPEST)
    best = max(others, key=lambda name: others[name].mean())
    lead = deepest.mean() - others[best].mean()
    evidence = any_of(below([deepest, -other], CLEAR_BENEFIT) for other in others.values())
    side = "behind" if lead < 0 else "ahead of"
    return f"{stated.DEEPEST} is {abs(lead):.2f} points {side} the best other, {best}", evidence


def _dynamics_over_accuracy(seeds: Reading) -> Finding:
    def wider_early(early: tuple[str, ...], final: tuple[str, ...]) -> Evidence:
        # A run's early and final accuracy are not independent, so combine them run by run.
        terms: dict[str, list[Sample]] = defaultdict(list)
        for sign, early_name, final_name in zip((1, -1), early, final, strict=True):
            terms[early_name].append(sign * seeds.first_epoch[early_name])
            terms[final_name].append(-sign * seeds.test[final_name])
        return above([sum(parts[1:], parts[0]) for parts in terms.values()], 0)

    pairs = list(permutations(seeds.test, 2))
    evidence = any_of(all_of(wider_early(early, final) for final in pairs) for early in pairs)
    measured = (
        f"best minus worst: {_spread(seeds.first_epoch):.2f} points in the training accuracy of "
        f"epoch 1, {_spread(seeds.test):.2f} in final test accuracy"
    )
    return measured, evidence


_ENDS = f"are each within {TOLERANCE:.2f} points of the stated ends."

RULES = (
    Rule(
        "accuracy_range",
        "Mean test accuracies lie from {}% to {}%.".format(*stated.ACCURACY_RANGE),
        f"The lowest and the highest mean test accuracy {_ENDS}",
        lambda seeds: _spans(seeds.test, stated.ACCURACY_RANGE, "from {:.2f}% to {:.2f}%"),
    ),
    Rule(
        "accuracy_spread",
        f"Best minus worst is about {stated.ACCURACY_SPREAD} points.",
        f"The largest difference of two means is within {ABOUT:.0%} of the stated one.",
        _accuracy_spread,
    ),
    Rule(
        "early_convergence",
        f"Shallow networks reach {stated.CONVERGENCE_THRESHOLD}% training accuracy in one epoch; "
        "deeper ones need about two.",
        f"In mean training accuracy, {' and '.join(stated.SHALLOW)} pass the threshold in epoch 1, "
        f"and {' and '.join(stated.DEEPER)} pass it in epoch 2 but not before.",
        _early_convergence,
        TRAINING_ACCURACY,
    ),
    Rule(
        "seed_sd",
        f"Every SD over seeds is below {stated.SD_BOUND} points.",
        "Each of the five SDs of test accuracy is below the bound.",
        _seed_sd,
        STANDARD_DEVIATION,
    ),
    Rule(
        "lowest_variance",
        f"{' and '.join(stated.LEAST_VARIABLE)} vary least over seeds.",
        "Each of the two varies less in test accuracy than each of the other three.",
        _lowest_variance,
    ),
    Rule(
        "gap_range",
        "Gaps lie from {} to {} points.".format(*stated.GAP_RANGE),
        f"The lowest and the highest mean gap {_ENDS}",
        lambda seeds: _spans(seeds.gap, stated.GAP_RANGE, "from {:.3f} to {:.3f} points"),
        TRAINING_ACCURACY,
    ),
    Rule(
        "smallest_gap",
        f"{stated.SMALLEST_GAP} has the smallest gap.",
        "Its mean gap is below that of each other architecture.",
        _smallest_gap,
        TRAINING_ACCURACY,
    ),
    Rule(
        "no_gain_from_depth",
        "The deepest, narrowest network brings no clear benefit.",
        f"Some shallower network is better than {stated.DEEPEST} in mean test accuracy, or less "
        f"than {CLEAR_BENEFIT} points behind it.",
        _no_gain_from_depth,
    ),
    Rule(
        "dynamics_over_accuracy",
        "Architecture affects early training more than final accuracy.",
        "Best minus worst, in points, is larger for the training accuracy of epoch 1 than for "
        "final test accuracy.",
        _dynamics_over_accuracy,
        TRAINING_ACCURACY,
    ),
)
