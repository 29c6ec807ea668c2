"""An arm: one architecture with its settings and its data, before its runs are planned."""

from dataclasses import dataclass, replace
from functools import cached_property

from parambudget.data.source import DataSource
from parambudget.learners.families import FAMILIES
from parambudget.learners.interface import Family, Network
from parambudget.planning.code_ids import current_lock, traits_of
from parambudget.planning.combinations import Variant
from parambudget.records.specs import Argument, RunSpec
from parambudget.study.training import SETTINGS_OF_THE_DATA, Training
from parambudget.training.stacked.capacity import obstacles_of


@dataclass(frozen=True)
class Arm:
    """One architecture under one condition and on one split, with its settings and its data.

    A tuned arm has a candidate for each combination, and stands for one of them.
    """

    architecture: str
    condition: str  # empty if the study varies nothing
    network: Network
    budget: int | None
    variant: Variant
    data: DataSource
    trial_data: DataSource | None  # if it is tuned
    candidates: tuple["Arm", ...] = ()
    trial_seeds: int = 0
    split: int = 0
    dataset: str = ""  # its name, in a study of several

    @property
    def training(self) -> Training:
        return self.variant.training

    @property
    def settings(self) -> dict[str, Argument]:
        """The settings that it does not take from the study, since it has its own or is tuned."""
        return {**self.variant.fixed, **self.variant.tuned}

    @property
    def possible(self) -> tuple["Arm", ...]:
        """What it may turn out to be."""
        return self.candidates or (self,)

    @property
    def family(self) -> Family:
        return FAMILIES[self.network.model.kind]

    @cached_property
    def spec(self) -> RunSpec:
        """The spec of the arm's run with seed 0, under the current code."""
        return self._spec_on(self.data)

    @cached_property
    def trial_spec(self) -> RunSpec | None:
        return self._spec_on(self.trial_data) if self.trial_data else None

    def _spec_on(self, data: DataSource) -> RunSpec:
        network, training = self.network, self.training
        settings = training.model_dump(exclude={*SETTINGS_OF_THE_DATA})
        settings["init"] = network.init or training.init
        # A setting that does nothing to a network stays at its default, so no run is repeated.
        settings["residual"] = training.residual and len(network.widths) > 1
        settings |= Training().model_dump(include={*self.family.unused_settings})
        spec = RunSpec(
            data.identity,
            "",
            network.widths,
            0,
            **settings,
            split=self.split,
            model=network.model,
            keeps_state=network.keeps_state,
            size=network.size,
            behaviour=network.behaviour,
            obstacles=obstacles_of(network, training.batch_size, data.train_examples),
        )
        return replace(spec, code=current_lock().code_for(traits_of(spec, data)))
