"""The settings that an architecture trains with: its own, and those that tuning tries for it."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

from parambudget.learners.families import learner_for
from parambudget.records.specs import Argument
from parambudget.study.architectures import (
    Architecture,
    EstimatorModel,
    FixedWidths,
    OwnModel,
    TentNetwork,
    own_training,
)
from parambudget.study.model import Study
from parambudget.study.training import DEPENDENT_SETTINGS, SETTINGS_OF_AN_ESTIMATOR, Training

_ARGUMENT = "arguments."


@dataclass(frozen=True)
class Variant:
    """An architecture with one value for each setting."""

    architecture: Architecture
    training: Training  # in effect
    fixed: Mapping[str, Argument]  # the settings that it does not take from the study
    tuned: Mapping[str, Argument] = field(default_factory=dict)
    number: int = 1  # in the order in which its tuning draws the combinations


def variants(study: Study, name: str) -> list[Variant]:
    """A variant for each combination that is tried, in the order of the grid. One if none is."""
    each, tuning = study.architectures[name], study.tuning_of(name)
    unused = _unused_settings(study, name)
    lists = {setting: values for setting, values in tuning.lists.items() if setting not in unused}
    fixed = {s: v for s, v in own_training(each).items() if s not in {*unused, *lists}}
    fixed |= {setting: values[0] for setting, values in lists.items() if not values[1:]}
    lists = {setting: values for setting, values in lists.items() if values[1:]}

    # By their effect, so that no trial is spent twice, as on Adam with each of SGD's momenta.
    found: dict[object, tuple[tuple[int, ...], Variant]] = {}
    for places in _drawn({setting: len(values) for setting, values in lists.items()}):
        tuned = {
            setting: lists[setting][place] for setting, place in zip(lists, places, strict=True)
        }
        architecture, training = _with_settings(each, study.training, fixed | tuned)
        tuned |= {s: getattr(training, s) for s in DEPENDENT_SETTINGS if s in tuned}
        variant = Variant(architecture, training, fixed, tuned, len(found) + 1)
        found.setdefault(repr(tuned), (places, variant))
        if len(found) == tuning.trials:
            break
    return [variant for _, variant in sorted(found.values(), key=lambda item: item[0])]


def _unused_settings(study: Study, name: str) -> set[str]:
    each = study.architectures[name]
    widths = each.widths if isinstance(each, FixedWidths) else each
    depth = len(widths) if isinstance(widths, tuple) else getattr(each, "depth", None)
    is_unused = {
        "residual": depth == 1,
        **{setting: not study.applies(setting, name) for setting in DEPENDENT_SETTINGS},
        "init": isinstance(each, TentNetwork) and each.tent == "constructed",
    }
    learner = learner_for(each, study.is_of_a_text)
    return {*learner.unused_settings, *filter(is_unused.get, is_unused)}


def _with_settings(
    each: Architecture, training: Training, settings: Mapping[str, Argument]
) -> tuple[Architecture, Training]:
    arguments = {s.removeprefix(_ARGUMENT): v for s, v in settings.items() if _ARGUMENT in s}
    training = training.model_copy(update={s: v for s, v in settings.items() if _ARGUMENT not in s})
    if isinstance(each, EstimatorModel):
        training = Training(**training.model_dump(include={*SETTINGS_OF_AN_ESTIMATOR}))
    if isinstance(each, OwnModel | EstimatorModel):
        each = each.model_copy(update={"arguments": each.arguments | arguments})
    if isinstance(each, FixedWidths):
        each = each.widths
    elif not isinstance(each, tuple):
        each = each.model_copy(update={"training": None, "tuning": None})
    return each, training.in_effect()


def _drawn(lengths: Mapping[str, int]) -> Iterator[tuple[int, ...]]:
    """Every combination of places in the lists, in a random order that is always the same.

    Each list is gone through in shuffled rounds, as in a Latin hypercube, so that even a few
    combinations use all values about equally often.
    """

    def rounds(setting: str) -> Iterator[int]:
        for number in count():
            places = range(lengths[setting])
            keys = [hashlib.sha256(f"{setting} {number} {n}".encode()).digest() for n in places]
            yield from sorted(places, key=keys.__getitem__)

    streams, seen = list(map(rounds, lengths)), set[tuple[int, ...]]()
    while len(seen) < math.prod(lengths.values()):
        if (places := tuple(map(next, streams))) not in seen:
            seen.add(places)
            yield places
