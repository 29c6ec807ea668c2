"""What every family of networks offers. tests/networks/test_families.py holds each to it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parambudget.data.source import DataSource
from parambudget.records.datasets import Description, Grid
from parambudget.records.histories import Arrays
from parambudget.records.specs import MLP, Behaviour, Model, RunSpec, Size
from parambudget.study.training import Training
from parambudget.system.errors import InputError

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Network:
    """An architecture with its widths solved, for one dataset."""

    widths: tuple[int, ...]
    size: Size
    model: Model = MLP
    init: str | None = None  # in place of the study's
    takes_one: bool = True  # example as a training batch, which batch normalisation does not
    behaviour: Behaviour | None = None  # of a user's model
    keeps_state: bool = False  # True if a user's model has Python state beside its weights.
    doubts: tuple[tuple[str, str], ...] = ()  # kinds of caution, with texts that follow its name


class Family(ABC):
    """Methods import torch only when called, since planning and the fast engine need none."""

    title: str  # as a table names it
    unused_settings: tuple[str, ...] = ()  # of `training`
    is_dense = False  # a chain of linear layers, as exact arithmetic and some norms need

    @abstractmethod
    def design(self, architecture: Any, data: DataSource, training: Training) -> Network:
        """Solve the widths. The message of a refusal continues the architecture's name."""

    @abstractmethod
    def build(self, spec: RunSpec, data: Description) -> nn.Module:
        """Make the module with its initial weights. Torch's generator is seeded by the caller."""

    @abstractmethod
    def widths_in_words(self, widths: Sequence[str]) -> str: ...

    def methods_text(self, grids: Sequence[Grid]) -> str:
        """What a paper's methods say about the family, for examples of these shapes."""
        return ""

    def enough_units(self, outputs: int) -> int:
        """The report warns of a solved layer that has fewer units than this."""
        return 0

    def initial_network(
        self, spec: RunSpec, data: Description, code_folder: Path = Path()
    ) -> nn.Module:
        from parambudget.networks.builders.generic import count_parameters, seeded_for_building

        with seeded_for_building(spec):
            network = self.build(spec, data)
        if spec.size and (count := count_parameters(network)) != spec.size.parameters:
            raise InputError(
                f"{spec.model.family} builds {count:,} parameters, where {spec.size.parameters:,} "
                "were planned. Its count must be the same under every seed, and on every machine."
            )
        return network

    def initial_weights(self, spec: RunSpec, data: Description) -> Arrays:
        return self.weights_of(self.initial_network(spec, data), spec)

    def network_with(
        self, weights: Arrays, spec: RunSpec, data: Description, code_folder: Path = Path()
    ) -> nn.Module:
        network = self.initial_network(spec, data, code_folder)
        self.load(network, weights)
        return network

    def weights_of(self, network: nn.Module, spec: RunSpec) -> Arrays:
        """Copy all that training changes in a network."""
        from parambudget.networks.builders.generic import on_the_host

        return on_the_host(network.state_dict())

    def load(self, network: nn.Module, weights: Arrays) -> None:
        """Put back what `weights_of` has copied."""
        import torch

        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    def running(self, spec: RunSpec) -> AbstractContextManager[None]:
        """The context in which a network of the family is trained or measured."""
        return nullcontext()


def required_grid(family: str, data: DataSource) -> Grid:
    if not data.grid:
        raise InputError(
            f"is {family}, which needs images or sequences, and {data.folder} is a table or has "
            "axes of unclear meaning. Use `family: mlp`, or give an example's `shape` under "
            "`dataset`, such as [28, 28], or its `axes`, such as [length, channels]."
        )
    return data.grid
