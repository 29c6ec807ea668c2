"""What the tutorial says. Its tent network is in learners/tent.py."""

from fractions import Fraction

TITLE = "Why Neural Parameter Count Alone Can Mislead"

EXAMPLE_DEPTH = 5
EXAMPLE_PARAMETERS = 58
EXAMPLE_DEEP_BREAKPOINTS = 31
EXAMPLE_SHALLOW_UNITS = 19

PROBABILITY = Fraction("0.05")
SAMPLE_SIZE = 10
ZERO_RISK_PROBABILITY = Fraction("0.599")  # to three places
WELL_ABOVE = Fraction("0.1")
RISK_PARAMETERS = 2
POPULATION_RISKS = {100: 500, 20: 20}

RESCALED_PAIRS = ((Fraction(1), Fraction(1)), (Fraction(1, 10), Fraction(10)))
SQUARED_NORMS = (Fraction(2), Fraction("100.01"))


def tent_pieces(depth: int) -> int:
    return 1 << depth


def deep_parameters(depth: int) -> int:
    return 12 * depth - 2


def shallow_parameters(units: int) -> int:
    return 3 * units + 1


def shallow_breakpoint_limit(units: int) -> int:
    return units
