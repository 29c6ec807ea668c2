"""A gated network as a model of one's own, for tables.yaml."""

from torch import Tensor, nn


class Gated(nn.Module):
    """Two hidden layers of gated linear units: a unit is one linear map × the SiLU of another."""

    def __init__(self, width: int, second_width: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            [nn.Linear(inputs, 2 * width), nn.Linear(width, 2 * second_width)]
        )
        self.output = nn.Linear(second_width, outputs)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            values, gates = layer(x).chunk(2, dim=1)
            x = values * nn.functional.silu(gates)
        logits: Tensor = self.output(x)
        return logits
