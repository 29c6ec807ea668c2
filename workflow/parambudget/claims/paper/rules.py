"""What a rule for the paper's claims looks at, and how it weighs evidence. Accuracies are in %.

A claim is built from one-sided tests with "all of" and "any of". Showing that all parts hold
needs no correction (the intersection-union test); showing that any does needs Bonferroni's.
So `reproduced` and `not reproduced` are each wrong with a probability of at most ALPHA.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from scipy.special import chdtr, fdtr

from parambudget.analysis.statistics import Sample, sum_of_means, varies
from parambudget.claims.claim import Verdict
from parambudget.study.model import ALPHA

# An array for each architecture. Seeds lie along its last axis, simulated studies along its first.
Samples = Mapping[str, Sample]

TRAINING_ACCURACY = "With training accuracy from a full pass"
STANDARD_DEVIATION = "If the paper's SD divides by n"


@dataclass(frozen=True, eq=False)
class Accuracies:
    """Each seed's accuracies, under one reading of the paper's ambiguous points."""

    test: Samples
    # These three are training accuracies.
    first_epoch: Samples
    second_epoch: Samples
    last_epoch: Samples
    paper_divides_by_n: bool = False

    @property
    def gap(self) -> Samples:
        return {name: self.last_epoch[name] - test for name, test in self.test.items()}

    @property
    def seeds(self) -> int:
        return int(next(iter(self.test.values())).shape[-1])


@dataclass(frozen=True)
class Finding:
    measured: str
    verdict: Verdict
    three_seed_studies: str | None = None


@dataclass(frozen=True)
class Rule:
    """How one of the paper's claims is judged."""

    claim: str  # Its name in claims.csv.
    title: str  # A phrase that names the claim within a sentence.
    stated: str  # What the paper says.
    wording: str  # The rule in words.
    apply: Callable[[Accuracies], Finding]
    ambiguity: str | None = None  # Another reading of the paper, under which it is judged too.


@dataclass(frozen=True)
class Evidence:
    p_for: float  # Small if the statement is clearly true.
    p_against: float  # Small if it is clearly false.

    def __invert__(self) -> "Evidence":
        return Evidence(self.p_against, self.p_for)

    @property
    def verdict(self) -> Verdict:
        if self.p_for < ALPHA:
            return "reproduced"
        return "not reproduced" if self.p_against < ALPHA else "inconclusive"


SILENT = Evidence(1.0, 1.0)  # No evidence either way, as from a single seed.


def all_of(statements: Iterable[Evidence]) -> Evidence:
    parts = list(statements)
    p_against = min(1.0, len(parts) * min(part.p_against for part in parts))
    return Evidence(max(part.p_for for part in parts), p_against)


def any_of(statements: Iterable[Evidence]) -> Evidence:
    return ~all_of(~statement for statement in statements)


def above(samples: Sequence[Sample], threshold: float) -> Evidence:
    """The true means of independent samples sum to more than the threshold: a t-test."""
    estimate = sum_of_means(samples)
    return _from_p(estimate.p_above(threshold)) if estimate else SILENT


def below(samples: Sequence[Sample], threshold: float) -> Evidence:
    return ~above(samples, threshold)


def sd_below(sample: Sample, bound: float) -> Evidence:
    """The true standard deviation is below the bound: a chi-squared test."""
    if not varies(sample):
        return SILENT
    freedom = len(sample) - 1
    return _from_p(float(chdtr(freedom, freedom * sample.var(ddof=1) / bound**2)))


def varies_less(a: Sample, b: Sample) -> Evidence:
    """The true variance of a is below that of b: an F-test."""
    if not (varies(a) and varies(b)):
        return SILENT
    return _from_p(float(fdtr(len(a) - 1, len(b) - 1, a.var(ddof=1) / b.var(ddof=1))))


def _from_p(p_for: float) -> Evidence:
    return Evidence(p_for, 1 - p_for)
