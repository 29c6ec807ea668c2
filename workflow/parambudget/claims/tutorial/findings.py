"""What the checks of the tutorial found, for the table of claims and the report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from parambudget.claims.claim import Claim
from parambudget.system.files import JsonRecord
from parambudget.system.layout import StudyFolder

Curve = list[tuple[float, float]]
# Can the shallow network of equal count compute T^L? If not, what rules it out?
Reach = Literal["computes", "too few breakpoints", "wrong first slope", "undecided"]


@dataclass(frozen=True)
class Depth:
    """The deep tent network of one depth, and shallow networks with as many parameters."""

    depth: int
    deep_parameters: int
    deep_pieces: int
    deep_is_tent: bool
    tent_pieces: int
    shallow_units: int
    shallow_parameters: int
    shallow_pieces: int  # The pieces of a shallow network that is built to have the most.
    random_networks: int
    random_most_breakpoints: int
    reach: Reach
    units_needed: int | None  # The fewest units with which one layer computes T^L, if known.
    torch_agrees: bool


@dataclass(frozen=True)
class Simulation:
    """The share of simulated samples in which an event happened, with its interval."""

    trials: int
    confidence: float
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class BeatenBound:
    """The smallest whole amplitude whose population risk exceeds a bound."""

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
    """A test of the risk bound that holds once the amplitude A is limited."""

    confidence: float
    slack: float
    by_probability: Curve  # The exact coverage at each probability, with A at its limit.
    at_limit: Coverage  # At the study's probability.
    at_worst: Coverage  # At the probability with the lowest coverage.
    beyond: Coverage  # With A above its limit.


@dataclass(frozen=True)
class Risk:
    """The risk example at the study's own probability, sample size, amplitudes and bounds."""

    probability: float
    sample_size: int
    zero_probability: str  # Rounded text, since the value can be too small for a float.
    simulation: Simulation
    risks: Curve  # The population risk at each amplitude.
    beaten: list[BeatenBound]
    remedy: Remedy


@dataclass(frozen=True)
class Rescaled:
    """One rescaling of the network a·σ(wx), where a is `outgoing` and w is `incoming`."""

    outgoing: float
    incoming: float
    squared_norm: float
    function: Curve
    stated: bool  # True for the pairs that the tutorial gives.


@dataclass(frozen=True)
class TutorialFindings(JsonRecord):
    claims: list[Claim]
    depths: list[Depth]
    example: Depth
    example_tent: Curve
    example_follower: Curve
    risk: Risk
    rescaled: list[Rescaled]


def findings_file(folder: StudyFolder) -> Path:
    return folder.path / "work/tutorial.json"
