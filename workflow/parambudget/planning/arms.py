"""An arm: one architecture with its effective training settings, on one source of data."""

from dataclasses import dataclass, replace
from functools import cached_property

from parambudget.data.source import DataSource
from parambudget.networks.families import FAMILIES
from parambudget.networks.interface import Family, Network
from parambudget.planning.code_ids import current_lock, traits_of
from parambudget.records.specs import RunSpec
from parambudget.study.conditions import DATA_SETTINGS
from parambudget.study.model import Training


@dataclass(frozen=True)
class Arm:
    architecture: str
    condition: str  # empty if the study varies nothing
    network: Network
    budget: int | None
    training: Training
    data: DataSource
    trial_data: DataSource | None  # if the study is tuned

    @property
    def family(self) -> Family:
        return FAMILIES[self.network.model.kind]

    @cached_property
    def spec(self) -> RunSpec:
        """That of its run with seed 0, under the current code."""
        return self._spec_on(self.data)

    @cached_property
    def trial_spec(self) -> RunSpec | None:
        return self._spec_on(self.trial_data) if self.trial_data else None

    def _spec_on(self, data: DataSource) -> RunSpec:
        network, training = self.network, self.training
        settings = training.model_dump(exclude={*DATA_SETTINGS})
        settings["init"] = network.init or training.init
        # A setting that does nothing to a network stays at its default, so no run is repeated.
        settings["residual"] = training.residual and len(network.widths) > 1
        settings |= Training().model_dump(include={*self.family.unused_settings})
        spec = RunSpec(
            data.identity, "", network.widths, 0, **settings, model=network.model, size=network.size
        )
        return replace(spec, code=current_lock().code_for(traits_of(spec, data)))
