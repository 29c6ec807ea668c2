"""Everything that decides a run's result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RunSpec:
    data: str  # the identity of the data's content
    code: str  # the fingerprint of the training code
    widths: tuple[int, ...]
    seed: int
    epochs: int
    batch_size: int
    optimizer: str
    learning_rate: float
    init: str
    activation: str
