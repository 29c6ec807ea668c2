"""A run's weights and optimiser state, in the form that every engine reads and writes."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class State:
    """All that the next step depends on, named as in the `state_dict`s of PyTorch."""

    weights: Arrays
    optimizer: Arrays  # by "<position of the parameter>.<name>"; empty before the first step
