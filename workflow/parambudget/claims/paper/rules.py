"""What the paper's rules look at, and what they say. Accuracies are in percent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from parambudget.analysis.statistics import Sample
from parambudget.claims.claim import Verdict

# For each architecture. Seeds lie along the last axis, and simulated studies along the first.
Samples = Mapping[str, Sample]

TRAINING_ACCURACY = "With training accuracy from a full pass"
STANDARD_DEVIATION = "If the paper's SD divides by n"


@dataclass(frozen=True, eq=False)
class Accuracies:
    """The five architectures' seeds, under one reading of the paper's ambiguous points."""

    test: Samples
    first_epoch: Samples  # training accuracies from here on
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
    claim: str
    stated: str
    wording: str
    apply: Callable[[Accuracies], Finding]
    ambiguity: str | None = None
