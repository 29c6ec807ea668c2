"""An arm: one architecture with its settings and its data, before its runs are planned."""

from dataclasses import dataclass, replace
from functools import cached_property

from parambudget.data.source import DataSource
from parambudget.learners.families import LEARNERS
from parambudget.learners.interface import Learner, Network
from parambudget.planning.code_ids import current_lock, traits_of
from parambudget.planning.combinations import Variant
from parambudget.records.specs import Argument, Counted, RunSpec, estimator_spec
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
    count: Counted = "parameters"  # what the budget counts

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
    def family(self) -> Learner:
        return LEARNERS[self.network.model.kind]

    @property
    def is_estimator(self) -> bool:
        return not self.network.widths

    @property
    def counted(self) -> int:
        """Its size in the unit of the budget."""
        return self.network.size.counted(self.count)

    @cached_property
    def spec(self) -> RunSpec:
        """The spec of the arm's run with seed 0, under the current code."""
        return self._spec_on(self.data)

    @cached_property
    def trial_spec(self) -> RunSpec | None:
        return self._spec_on(self.trial_data) if self.trial_data else None

    def _spec_on(self, data: DataSource) -> RunSpec:
        if self.is_estimator:
            spec = estimator_spec(data.identity, self.network.model, self.training.class_weights)
            spec = replace(spec, split=self.split)
        else:
            spec = self._network_on(data)
        return replace(spec, code=current_lock().code_for(traits_of(spec, data)))

    def _network_on(self, data: DataSource) -> RunSpec:
        network, training = self.network, self.training
        settings = training.model_dump(exclude={*SETTINGS_OF_THE_DATA})
        settings["init"] = network.init or training.init
        # A setting that does nothing to a network stays at its default, so no run is repeated.
        settings["residual"] = training.residual and len(network.widths) > 1
        settings |= Training().model_dump(include={*self.family.unused_settings})
        return RunSpec(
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
