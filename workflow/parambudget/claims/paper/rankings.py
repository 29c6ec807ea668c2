"""The paper's rankings and bounds: how often do three seeds find each, and does it hold?

Each claim has two functions. The one named `_finds_…` says whether a study's sample means and SDs
agree with the claim, as the paper would have decided. The other tests whether the true ones do.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from parambudget.analysis.statistics import Sample, varies
from parambudget.claims.paper import stated
from parambudget.claims.paper.figures import three_seed_studies
from parambudget.claims.paper.rules import (
    STANDARD_DEVIATION,
    TRAINING_ACCURACY,
    Accuracies,
    Evidence,
    Finding,
    Rule,
    Samples,
    above,
    all_of,
    any_of,
    below,
    sd_below,
    varies_less,
)

# The standard error of MNIST's 10,000 test images at 97.7% accuracy.
CLEAR_BENEFIT = 0.15

Found = NDArray[np.bool_]  # For each simulated study, whether it agrees with a claim.
Weighed = tuple[str, Evidence]  # What was measured, in words, and the test's result.


def _judge(
    found: Callable[[Accuracies], Found], weigh: Callable[[Accuracies], Weighed]
) -> Callable[[Accuracies], Finding]:
    def apply(ours: Accuracies) -> Finding:
        measured, evidence = weigh(ours)
        if not any(map(varies, ours.test.values())):
            return Finding(measured, evidence.verdict)
        share = found(three_seed_studies(ours)).mean()
        here = f"our {ours.seeds:,} seeds {'find it too' if found(ours) else 'do not'}"
        return Finding(measured, evidence.verdict, f"{_roughly(share)} find it; {here}")

    return apply


def _roughly(share: float) -> str:
    if share < 0.01:
        return "under 1%"
    return "over 99%" if share > 0.99 else f"about {share:.0%}"


def _means(samples: Samples) -> dict[str, Sample]:
    return {name: sample.mean(axis=-1) for name, sample in samples.items()}


def _sds(samples: Samples) -> dict[str, Sample]:
    return {name: s.std(axis=-1, ddof=1) for name, s in samples.items() if s.shape[-1] > 1}


def _spread(samples: Samples) -> Sample:
    return np.asarray(np.ptp(list(_means(samples).values()), axis=0))


def _every(parts: Iterable[Found]) -> Found:
    return np.asarray(np.all(list(parts), axis=0))


def _are_lowest(names: tuple[str, ...], values: Mapping[str, Sample]) -> Found:
    return _every(values[name] < values[other] for name in names for other in values.keys() - names)


def _listing(values: Mapping[str, Sample], unit: str = "") -> str:
    return ", ".join(f"{name} {value:.2f}{unit}" for name, value in values.items())


def _ascending(values: Mapping[str, Sample]) -> dict[str, Sample]:
    return dict(sorted(values.items(), key=lambda item: float(item[1])))


def _finds_early_convergence(study: Accuracies) -> Found:
    first, second = _means(study.first_epoch), _means(study.second_epoch)
    level = stated.CONVERGENCE_THRESHOLD
    shallow = _every(first[name] >= level for name in stated.SHALLOW)
    return shallow & _every((first[n] < level) & (second[n] >= level) for n in stated.DEEPER)


def _early_convergence(ours: Accuracies) -> Weighed:
    level = stated.CONVERGENCE_THRESHOLD
    evidence = all_of(
        [
            *(above([ours.first_epoch[name]], level) for name in stated.SHALLOW),
            *(below([ours.first_epoch[name]], level) for name in stated.DEEPER),
            *(above([ours.second_epoch[name]], level) for name in stated.DEEPER),
        ]
    )
    first, second = _listing(_means(ours.first_epoch), "%"), _means(ours.second_epoch)
    return f"epoch 1: {first}; epoch 2: at least {min(map(float, second.values())):.2f}%", evidence


def _sd_bound(study: Accuracies) -> float:
    """The paper's bound, for an SD that divides by n − 1."""
    n = stated.SEEDS
    return stated.SD_BOUND * (math.sqrt(n / (n - 1)) if study.paper_divides_by_n else 1)


def _finds_seed_sd(study: Accuracies) -> Found:
    return _every(sd < _sd_bound(study) for sd in _sds(study.test).values())


def _seed_sd(ours: Accuracies) -> Weighed:
    bound, sds = _sd_bound(ours), list(map(float, _sds(ours.test).values()))
    measured = f"SDs from {min(sds):.2f} to {max(sds):.2f}" if sds else "no SD from one seed"
    evidence = all_of(sd_below(sample, bound) for sample in ours.test.values())
    return f"{measured}, against a bound of {bound:.2f}", evidence


def _finds_lowest_variance(study: Accuracies) -> Found:
    return _are_lowest(stated.LEAST_VARIABLE, _sds(study.test))


def _lowest_variance(ours: Accuracies) -> Weighed:
    evidence = all_of(
        varies_less(ours.test[name], other)
        for name in stated.LEAST_VARIABLE
        for other_name, other in ours.test.items()
        if other_name not in stated.LEAST_VARIABLE
    )
    sds = _sds(ours.test)
    return f"SDs: {_listing(_ascending(sds))}" if sds else "no SD from one seed", evidence


def _finds_smallest_gap(study: Accuracies) -> Found:
    return _are_lowest((stated.SMALLEST_GAP,), _means(study.gap))


def _smallest_gap(ours: Accuracies) -> Weighed:
    others = dict(ours.gap)
    smallest = others.pop(stated.SMALLEST_GAP)
    evidence = all_of(below([smallest, -other], 0) for other in others.values())
    return f"gaps: {_listing(_ascending(_means(ours.gap)))}", evidence


def _finds_no_gain_from_depth(study: Accuracies) -> Found:
    others = _means(study.test)
    deepest = others.pop(stated.DEEPEST)
    return ~_every(deepest - other >= CLEAR_BENEFIT for other in others.values())


def _no_gain_from_depth(ours: Accuracies) -> Weighed:
    others = dict(ours.test)
    deepest = others.pop(stated.DEEPEST)
    best = max(others, key=lambda name: others[name].mean())
    lead = deepest.mean() - others[best].mean()
    evidence = any_of(below([deepest, -other], CLEAR_BENEFIT) for other in others.values())
    side = "behind" if lead < 0 else "ahead of"
    return f"{stated.DEEPEST} is {abs(lead):.2f} points {side} the best other, {best}", evidence


def _finds_dynamics_over_accuracy(study: Accuracies) -> Found:
    return _spread(study.first_epoch) > _spread(study.test)


def _dynamics_over_accuracy(ours: Accuracies) -> Weighed:
    def wider_early(early: tuple[str, ...], final: tuple[str, ...]) -> Evidence:
        # A run's early and final accuracy are not independent, so combine them run by run.
        terms: dict[str, list[Sample]] = defaultdict(list)
        for sign, early_name, final_name in zip((1, -1), early, final, strict=True):
            terms[early_name].append(sign * ours.first_epoch[early_name])
            terms[final_name].append(-sign * ours.test[final_name])
        return above([sum(parts[1:], parts[0]) for parts in terms.values()], 0)

    pairs = list(permutations(ours.test, 2))
    evidence = any_of(all_of(wider_early(early, final) for final in pairs) for early in pairs)
    measured = (
        f"best minus worst: {_spread(ours.first_epoch):.2f} points in the training accuracy of "
        f"epoch 1, {_spread(ours.test):.2f} in final test accuracy"
    )
    return measured, evidence


EARLY_CONVERGENCE = Rule(
    "early_convergence",
    "the slower start of deep networks",
    f"Shallow networks reach {stated.CONVERGENCE_THRESHOLD}% training accuracy in one epoch; "
    "deeper ones need about two.",
    f"In mean training accuracy, {' and '.join(stated.SHALLOW)} pass the threshold in epoch 1, "
    f"and {' and '.join(stated.DEEPER)} pass it in epoch 2 but not before.",
    _judge(_finds_early_convergence, _early_convergence),
    TRAINING_ACCURACY,
)
SEED_SD = Rule(
    "seed_sd",
    "the small spread over seeds",
    f"Every SD over seeds is below {stated.SD_BOUND} points.",
    "Each of the five SDs of test accuracy is below the bound.",
    _judge(_finds_seed_sd, _seed_sd),
    STANDARD_DEVIATION,
)
LOWEST_VARIANCE = Rule(
    "lowest_variance",
    "the pair that varies least",
    f"{' and '.join(stated.LEAST_VARIABLE)} vary least over seeds.",
    "Each of the two varies less in test accuracy than each of the other three.",
    _judge(_finds_lowest_variance, _lowest_variance),
)
SMALLEST_GAP = Rule(
    "smallest_gap",
    "the network with the smallest gap",
    f"{stated.SMALLEST_GAP} has the smallest gap.",
    "Its mean gap is below that of each other architecture.",
    _judge(_finds_smallest_gap, _smallest_gap),
    TRAINING_ACCURACY,
)
NO_GAIN_FROM_DEPTH = Rule(
    "no_gain_from_depth",
    "the lack of a gain from depth",
    "The deepest, narrowest network brings no clear benefit.",
    f"Some shallower network is better than {stated.DEEPEST} in mean test accuracy, or less "
    f"than {CLEAR_BENEFIT} points behind it.",
    _judge(_finds_no_gain_from_depth, _no_gain_from_depth),
)
DYNAMICS_OVER_ACCURACY = Rule(
    "dynamics_over_accuracy",
    "the larger effect on early training",
    "Architecture affects early training more than final accuracy.",
    "Best minus worst, in points, is larger for the training accuracy of epoch 1 than for "
    "final test accuracy.",
    _judge(_finds_dynamics_over_accuracy, _dynamics_over_accuracy),
    TRAINING_ACCURACY,
)
