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
    # A default is what runs did before the setting existed, and stays out of their ids.
    momentum: float = 0.0
    weight_decay: float = 0.0
    dropout: float = 0.0
    residual: bool = False
    layer_norm: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether the fast engine can train it."""
        return not (self.dropout or self.residual or self.layer_norm or self.activation == "gelu")
