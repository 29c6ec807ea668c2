"""What the checks of the tutorial found, for the table of claims and the report."""

from dataclasses import dataclass
from typing import Literal

from parambudget.claims.claim import Claim
from parambudget.system.files import JsonRecord

Curve = list[tuple[float, float]]
# Can the shallow network of equal count compute T^L? If not, what rules it out?
Reach = Literal["computes", "too few breakpoints", "wrong first slope", "undecided"]


@dataclass(frozen=True)
class Depth:
    depth: int
    deep_parameters: int
    deep_pieces: int
    deep_is_tent: bool
    tent_pieces: int
    shallow_units: int
    shallow_parameters: int
    shallow_pieces: int  # of a network built to have the most
    random_networks: int
    random_most_breakpoints: int
    reach: Reach
    units_needed: int | None
    torch_agrees: bool


@dataclass(frozen=True)
class Simulation:
    trials: int
    confidence: float
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class BeatenBound:
    bound: float
    amplitude: int
    risk: float


@dataclass(frozen=True)
class Coverage:
    """How often the population risk is at most the empirical risk plus the slack."""

    amplitude: float
    probability: float
    exact: float
    simulation: Simulation


@dataclass(frozen=True)
class Remedy:
    confidence: float
    slack: float
    by_probability: Curve  # the exact coverage, with A at its limit
    at_limit: Coverage
    at_worst: Coverage
    beyond: Coverage


@dataclass(frozen=True)
class Risk:
    """The risk example at the study's own probability, sample size, amplitudes and bounds."""

    probability: float
    sample_size: int
    zero_probability: str  # rounded; it can be too small for a float
    simulation: Simulation
    risks: Curve  # amplitude, population risk
    beaten: list[BeatenBound]
    remedy: Remedy


@dataclass(frozen=True)
class Rescaled:
    outgoing: float
    incoming: float
    squared_norm: float
    function: Curve
    stated: bool


@dataclass(frozen=True)
class TutorialFindings(JsonRecord):
    claims: list[Claim]
    depths: list[Depth]
    example: Depth
    example_tent: Curve
    example_follower: Curve
    risk: Risk
    rescaled: list[Rescaled]
