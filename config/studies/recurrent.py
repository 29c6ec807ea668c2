"""A model of one's own, for mnist1d.yaml."""

from torch import Tensor, nn


class Recurrent(nn.Module):
    def __init__(self, width: int, channels: int, outputs: int) -> None:
        super().__init__()
        self.gru = nn.GRU(channels, width, batch_first=True)
        self.output = nn.Linear(width, outputs)

    def forward(self, sequences: Tensor) -> Tensor:
        states, _ = self.gru(sequences.mT)
        logits: Tensor = self.output(states.mean(dim=1))
        return logits


def gru(width: int, shape: tuple[int, ...], outputs: int) -> nn.Module:
    return Recurrent(width, shape[0], outputs)
