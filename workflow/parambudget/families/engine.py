"""The reference engine, for any family and on any device."""

import torch
from torch import Tensor, nn

from parambudget.data.dataset import Dataset
from parambudget.families.randomness import seed_generators, with_own_streams
from parambudget.families.spec import FamilySpec
from parambudget.training.engine import Updates
from parambudget.training.reference import ReferenceEngine
from parambudget.training.state import Arrays


class FamilyEngine(ReferenceEngine):
    """Only the network is on the device. Each batch goes there, and its outputs come back."""

    def __init__(
        self,
        spec: FamilySpec,
        network: nn.Module,
        optimizer_state: Arrays,
        data: Dataset,
        device: torch.device,
    ) -> None:
        # By default, a GPU convolves with 10 of float32's 23 bits, and in no fixed order.
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.deterministic = True
        torch.set_float32_matmul_precision("highest")
        network.to(device)
        network.register_forward_pre_hook(lambda _, inputs: inputs[0].to(device))
        network.register_forward_hook(lambda _, __, outputs: outputs.cpu())
        super().__init__(with_own_streams(spec), network, optimizer_state, data)
        self._family_spec = spec

    def train_epoch(self, number: int) -> list[Updates]:
        seed_generators(self._family_spec, number)
        return super().train_epoch(number)

    def weights(self, member: int) -> Arrays:
        return on_the_host(self._network.state_dict())

    def optimizer_state(self, member: int) -> Arrays:
        nested = self._optimizer.state_dict()["state"]
        return on_the_host({f"{i}.{name}": t for i in nested for name, t in nested[i].items()})


def on_the_host(tensors: dict[str, Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}
