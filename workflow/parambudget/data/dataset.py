"""The data as a network sees it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Scaling:
    """An input is (pixel / 255 - mean) / sd."""

    mean: float
    sd: float


@dataclass(frozen=True)
class Description:
    train_examples: int
    test_examples: int
    inputs: int
    classes: tuple[int, ...]  # the label in the files for each output of the network
    scaling: Scaling


@dataclass(frozen=True)
class Split:
    inputs: NDArray[np.float32]
    labels: NDArray[np.int64]  # positions in Description.classes


@dataclass(frozen=True)
class Dataset:
    description: Description
    train: Split
    test: Split
