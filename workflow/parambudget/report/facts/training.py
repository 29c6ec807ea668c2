"""The facts about a study's networks, their training settings and their tuning."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from parambudget.planning.arms import Arm
from parambudget.records.specs import Argument, construction_noise
from parambudget.report.wording import distinct
from parambudget.study.architectures import own_training, own_tuning
from parambudget.study.model import Study
from parambudget.study.training import Training

_DEFAULTS = Training().in_effect()


@dataclass(frozen=True)
class Size:
    """One network that an architecture stands for, on some dataset and under some condition."""

    widths: str  # in the words of its family
    depth: int
    options: tuple[tuple[str, Argument], ...]
    budget: int | None
    parameters: int


@dataclass(frozen=True)
class Search:
    """What tuning tries for one architecture."""

    architecture: str
    lists: tuple[tuple[str, tuple[Argument, ...]], ...]
    combinations: int
    tried: int
    is_sample: bool  # `trials` draws fewer than there are
    seeds: int

    @classmethod
    def of(cls, arm: Arm, study: Study) -> Self:
        tuning = study.tuning_of(arm.architecture)
        lists = tuple((name, tuple(tuning.lists[name])) for name in arm.variant.tuned)
        size, tried = math.prod(len(values) for _, values in lists), len(arm.candidates)
        is_sample = tried == tuning.trials and tried < size
        return cls(arm.architecture, lists, size, tried, is_sample, tuning.seeds)


@dataclass(frozen=True)
class Architecture:
    name: str
    family: str  # its title, such as "CNN"
    model: str  # the same, but the import path for a user's model
    label: str | None  # what the study calls a model that it names by its import path
    is_dense: bool
    sizes: tuple[Size, ...]
    own_settings: dict[str, Argument]
    tuned: tuple[str, ...]
    fixed_arguments: dict[str, Argument]
    has_loss: bool  # of its own
    construction_noise: float | None  # if it starts from the weights of the tent network

    @classmethod
    def of(cls, arms: Sequence[Arm]) -> Self:
        """From its arms on all datasets and under all conditions."""

        def size(arm: Arm) -> Size:
            network = arm.network
            return Size(
                arm.family.widths_in_words(list(map(str, network.widths))),
                len(network.widths),
                tuple(network.model.options),
                arm.budget,
                network.size.parameters,
            )

        arm = arms[0]  # for what the study file says of the architecture
        model = arm.network.model
        return cls(
            name=arm.architecture,
            family=arm.family.title,
            model=model.family if ":" in model.family else arm.family.title,
            label=getattr(arm.variant.architecture, "label", None),
            is_dense=arm.family.is_dense,
            sizes=distinct(map(size, arms)),
            own_settings=dict(arm.variant.fixed),
            tuned=distinct(name for each in arms for name in each.variant.tuned),
            fixed_arguments={
                n: v for n, v in model.options if f"arguments.{n}" not in arm.variant.tuned
            },
            has_loss=model.has_loss,
            construction_noise=construction_noise(arm.spec.init),
        )


@dataclass(frozen=True)
class Setting:
    """The values of one key of `training`."""

    name: str
    is_varied: bool
    is_tuned: bool  # by the study's own `tuning`
    shared: tuple[Argument, ...]  # of the architectures that have no values of their own
    given: tuple[object, ...]  # all that the study file allows, for any architecture
    changed: tuple[object, ...]  # those of `given` that are not the default
    # The rest leaves out where the setting does nothing, such as `dropout` in a user's model.
    in_effect: tuple[Any, ...]
    changed_in_effect: tuple[Any, ...]

    @property
    def is_always_changed(self) -> bool:
        return self.changed == self.given


@dataclass(frozen=True)
class Departure:
    """How far a study departs from the default of a setting."""

    reach: Literal["all runs", "some networks", "some runs", ""]
    architectures: tuple[str, ...]  # those with such runs
    value: float | None = None  # if it is one number wherever it is not the default

    @classmethod
    def of(cls, departs: Mapping[str, set[bool]], value: float | None = None) -> Self:
        """`departs` says for each architecture whether its runs do: True, False or both."""
        names = tuple(name for name, own in departs.items() if True in own)
        if not names:
            return cls("", names)
        if any(len(own) > 1 for own in departs.values()):
            return cls("some runs", names, value)
        return cls("all runs" if len(names) == len(departs) else "some networks", names, value)


class PossibleSettings:
    """The training settings that each architecture's runs may have had, whatever tuning chose."""

    def __init__(self, studies: Sequence[Study], arms: Sequence[Arm]) -> None:
        """`studies` has that of each dataset, since their defaults may differ."""
        self._studies = studies
        self._asked: dict[str, list[Training]] = defaultdict(list)
        self._effective: dict[str, list[Training]] = defaultdict(list)
        for name, training, family, has_residuals in distinct(
            (each.architecture, each.training, each.family, each.spec.residual)
            for arm in arms
            for each in arm.possible
        ):
            unused = Training().model_dump(include={*family.unused_settings})
            used = training.model_copy(update=unused | {"residual": has_residuals})
            self._asked[name].append(training)
            self._effective[name].append(used.in_effect())

    def setting(self, name: str) -> Setting:
        study = self._studies[0]
        given = distinct(value for each in self._studies for value in each.values(name))
        sharing = [
            architecture
            for architecture, each in study.architectures.items()
            if architecture in study.networks
            and name not in {*own_training(each), *own_tuning(each).lists}
        ]
        in_effect = distinct(
            getattr(each, name) for own in self._effective.values() for each in own
        )
        return Setting(
            name,
            is_varied=name in study.vary.varied(),
            is_tuned=all(s.tuning and len(s.tuning.lists.get(name, ())) > 1 for s in self._studies),
            shared=distinct(
                getattr(each, name)
                for owner in sharing or self._asked
                for each in self._asked[owner]
            ),
            given=given,
            changed=tuple(v for v in given if v != getattr(Training(), name)),
            in_effect=in_effect,
            changed_in_effect=tuple(v for v in in_effect if v != getattr(_DEFAULTS, name)),
        )

    def departure(self, setting: Setting) -> Departure:
        changed = setting.changed_in_effect
        is_one_number = len(changed) == 1 and type(changed[0]) in (int, float)
        departs = {
            architecture: {getattr(each, setting.name) in changed for each in own}
            for architecture, own in self._effective.items()
        }
        return Departure.of(departs, changed[0] if is_one_number else None)


def lengths_of(settings: Sequence[Training]) -> dict[str, tuple[int, ...]]:
    return {
        "epoch": distinct(each.epochs for each in settings if not each.steps),
        "step": distinct(each.steps for each in settings if each.steps),
    }
