"""The data as a network sees it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Scaling:
    """The network sees (value - mean) / sd."""

    mean: float
    sd: float


@dataclass(frozen=True)
class Description:
    train_examples: int
    test_examples: int
    inputs: int
    classes: tuple[int | float | str, ...]  # the label in the files for each output of the network
    scaling: Scaling | None  # of pixel / 255, for IDX files
    target: Scaling | None = None  # for regression, which has no classes

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1


@dataclass(frozen=True)
class Split:
    inputs: NDArray[np.float32]
    labels: NDArray[Any]  # int64 positions in Description.classes, or the scaled target as float32


@dataclass(frozen=True)
class Dataset:
    description: Description
    train: Split
    test: Split
