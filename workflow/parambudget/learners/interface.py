"""What every learner offers: a family of networks, or an estimator that is fitted in one go.

tests/learners/test_families.py holds each family to this.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parambudget.data.source import DataSource
from parambudget.records.datasets import Array, Dataset, Description, Grid, Split
from parambudget.records.histories import Arrays
from parambudget.records.specs import (
    MLP,
    NO_OBSTACLES,
    Behaviour,
    Counted,
    Model,
    Obstacles,
    RunSpec,
    Size,
)
from parambudget.records.streams import order_key
from parambudget.study.training import SETTINGS_OF_AN_ESTIMATOR, Training
from parambudget.system.errors import InputError
from parambudget.system.machine import installed_version
from parambudget.tasks.weights import class_weights

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass(frozen=True)
class Network:
    """An architecture with its widths solved, for one dataset. An estimator has no widths."""

    widths: tuple[int, ...]
    size: Size
    model: Model = MLP
    init: str | None = None  # An initialisation of its own, which replaces the study's.
    trains_on_single_example: bool = True  # False with batch normalisation.
    behaviour: Behaviour | None = None  # Only a user's model has one.
    keeps_state: bool = False  # True if a user's model has Python state beside its weights.
    obstacles: Obstacles = NO_OBSTACLES
    # Cautions as (kind, text). Each text is a sentence that lacks its subject, the architecture.
    doubts: tuple[tuple[str, str], ...] = ()


def without_widths(model: Model) -> Network:
    return Network((), Size(0, 0, 0, 0, 0, 0), model)


class Learner(ABC):
    """Whatever a run fits to the training part, to give outputs on the held-out rows."""

    title: str  # Its name in tables and sentences.
    unused_settings: tuple[str, ...] = ()  # The keys of `training` that do nothing to it.
    is_dense = False  # True for a chain of linear layers, which exact arithmetic and norms need.

    @abstractmethod
    def parameters(self, spec: RunSpec, data: Description) -> int | None:
        """The count that a budget would go by, or None if it has no such count."""

    def running(self, spec: RunSpec) -> AbstractContextManager[None]:
        """The context in which it is trained or measured."""
        return nullcontext()

    def methods_text(self, grids: Sequence[Grid]) -> str:
        """What a paper's methods say about it, for examples of these shapes."""
        return ""

    def widths_in_words(self, widths: Sequence[str]) -> str:
        return ""

    def enough_units(self, outputs: int) -> int:
        """The report warns of a solved layer that has fewer units than this."""
        return 0


@dataclass(frozen=True)
class Fit:
    outputs: Array | None  # For the test part, or None if the estimator could not be fitted.
    note: str = ""  # Why the fit is rough or missing.
    rounds: int | None = None  # of boosting, that were kept
    seconds: float | None = None  # of the fit alone, for an architecture


class Estimator(Learner):
    """A learner that is fitted in one go, on the CPU. Only its outputs are stored."""

    needs_table = False  # True if it is of no use on pixels or generated inputs.
    takes_class_weights = False
    stops_early = False  # True if it needs a validation part.
    unused_settings = tuple(Training.model_fields.keys() - {*SETTINGS_OF_AN_ESTIMATOR})

    def library(self, spec: RunSpec) -> str:
        """What fits it, with the release."""
        return f"scikit-learn {installed_version('scikit-learn')}"

    @abstractmethod
    def fit(self, spec: RunSpec, data: Dataset) -> Fit: ...

    def parameters(self, spec: RunSpec, data: Description) -> None:
        return None


class Family(Learner):
    """A kind of network, which an engine trains epoch by epoch.

    Methods import torch only when they are called, since planning and the fast engine need none.
    """

    @abstractmethod
    def design(
        self, architecture: Any, data: DataSource, training: Training, count: Counted
    ) -> Network:
        """Solve the widths for a dataset.

        The message of an `InputError` is a sentence that lacks its subject, the architecture.
        """

    @abstractmethod
    def build(self, spec: RunSpec, data: Description) -> nn.Module:
        """Make the module with its initial weights. Torch's generator is seeded by the caller."""

    def size(self, spec: RunSpec, inputs: int, outputs: int) -> Size:
        assert spec.size
        return spec.size

    def parameters(self, spec: RunSpec, data: Description) -> int:
        return self.size(spec, data.inputs, data.outputs).parameters

    def initial_network(
        self, spec: RunSpec, data: Description, code_folder: Path = Path()
    ) -> nn.Module:
        from parambudget.learners.builders.generic import count_parameters, seeded_for_building

        with seeded_for_building(spec):
            network = self.build(spec, data)
        if spec.size and (count := count_parameters(network)) != spec.size.parameters:
            raise InputError(
                f"{spec.model.family} builds {count:,} parameters, where {spec.size.parameters:,} "
                "were planned. Its count must be the same under every seed, and on every machine."
            )
        return network

    def initial_weights(
        self, spec: RunSpec, data: Description, train_inputs: Array | None = None
    ) -> Arrays:
        """Only a user's model may start from what its `train_inputs` show."""
        return self.weights_of(self.initial_network(spec, data), spec)

    def network_with(
        self, weights: Arrays, spec: RunSpec, data: Description, code_folder: Path = Path()
    ) -> nn.Module:
        network = self.initial_network(spec, data, code_folder)
        self.load(network, weights)
        return network

    def weights_of(self, network: nn.Module, spec: RunSpec) -> Arrays:
        """Copy all that training changes in a network."""
        from parambudget.learners.builders.generic import on_the_host

        return on_the_host(network.state_dict())

    def own_loss(self, network: nn.Module, spec: RunSpec, inputs: Tensor, labels: Tensor) -> Tensor:
        """The loss of a batch, for a model that `has_loss`."""
        raise NotImplementedError

    def attributes_of(self, network: nn.Module) -> Arrays:
        """Copy whatever a network holds besides its weights, if that can vary."""
        return {}

    def load(self, network: nn.Module, weights: Arrays) -> None:
        """Put back what `weights_of` has copied."""
        import torch

        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def seed_of(spec: RunSpec) -> int:
    """An estimator's seed, within the range that libraries take."""
    return order_key(spec, epoch=0) % 2**31


def balancing_weights(spec: RunSpec, data: Dataset, part: Split) -> Array | None:
    """The weight of each example of a part, or None if the run weighs no classes."""
    weights = class_weights(spec, data)
    return None if weights is None else weights[part.labels]


def required_grid(family: str, data: DataSource) -> Grid:
    if not data.grid:
        raise InputError(
            f"is {family}, which needs images or sequences, and {data.folder} is a table or has "
            "axes of unclear meaning. Use `family: mlp`, or give an example's `shape` under "
            "`dataset`, such as [28, 28], or its `axes`, such as [length, channels]."
        )
    return data.grid
