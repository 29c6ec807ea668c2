"""How a study schedules, stops, tunes and scores its networks, in sentences."""

import math
from collections import defaultdict
from typing import Any

from parambudget.planning.plan import Arm
from parambudget.records.measures import rarer_class
from parambudget.report.inputs import ReportInputs
from parambudget.report.wording import (
    as_percent,
    capitalised,
    counted,
    listed,
    setting_words,
    spelled_values,
)
from parambudget.study.training import Training


def course_sentences(inputs: ReportInputs) -> list[str]:
    """The sentences on the learning rate's course, the class weights and early stopping."""
    study = inputs.study

    def values_set(name: str) -> list[Any]:
        return [value for value in study.values(name) if value != getattr(Training(), name)]

    warmups = spelled_values(map(as_percent, values_set("warmup")))
    clauses = {
        "warmup": f"the learning rate rises linearly from 0 over the first {warmups} of the steps",
        "schedule": "the learning rate falls along a half cosine, towards 0 at the last possible "
        "epoch",
        "class_weights": "the loss weighs each class by the inverse of its share of the training "
        "examples",
        "patience": f"a run trains without {_validation_part(inputs)}, stops after "
        f"{spelled_values(values_set('patience'))} epochs without a lower loss on those, and keeps "
        "the weights of the epoch with the lowest",
    }
    return [
        f"{capitalised(clause)}."
        if len(values_set(name)) == len(study.values(name))
        else f"Where {name} is set, {clause}."
        for name, clause in clauses.items()
        if values_set(name)
    ]


def _validation_part(inputs: ReportInputs) -> str:
    study = inputs.study
    examples = counted(inputs.provenance.validation_examples or 0, "training example")
    is_altered = any(study.values("subset") + study.values("random_labels"))
    return (
        f"{'at least ' * (len(study.vary.validation_share) > 1)}{examples}, held out for "
        f"validation{' before any subset is drawn or label changed' * is_altered}"
    )


def tuning_sentences(inputs: ReportInputs) -> list[str]:
    study, tuned = inputs.study, [arm for arm in inputs.arms if arm.candidates]
    if not tuned:
        return []
    grids: dict[str, dict[str, None]] = defaultdict(dict)
    for arm in tuned:
        grids[_grid(inputs, arm)][arm.architecture] = None

    def whose(names: dict[str, None]) -> str:
        are_all = len(names) == len(study.architectures)
        apart = " under each condition" * bool(study.vary.varied())
        return ("each network" if are_all else listed(names, most=len(names))) + apart

    stopping = [bool(arm.training.patience) for arm in tuned]
    final = "The reported seeds then train on the whole training part"
    if any(study.values("subset")):
        final = (
            "A trial's subset comes from the rest, or is all of it if too few remain. That of the "
            "reported seeds comes from the whole training part"
        )
    final += " unless they stop early" * any(stopping)
    if all(stopping):
        final = "The reported seeds then train on the same examples as the trials"
    measure = inputs.test_metric.words.removeprefix("test ")
    return [
        *(f"For {whose(names)}, {grid}." for grid, names in grids.items()),
        f"The choice goes by the mean {measure} on {_validation_part(inputs)}.",
        f"{final}, and their intervals hold for the chosen settings.",
    ]


def _grid(inputs: ReportInputs, arm: Arm) -> str:
    tuning = inputs.study.tuning_of(arm.architecture)
    lists = {name: tuning.lists[name] for name in arm.variant.tuned}
    choices = (f"the {setting_words(n)} from {spelled_values(v, 'and')}" for n, v in lists.items())
    tried, size = len(arm.candidates), math.prod(map(len, lists.values()))
    extent = "each combination" if len(lists) > 1 else "each"
    if tried == tuning.trials and tried < size:
        extent = f"a random {tried:,} of the {size:,} combinations"
    seeds = counted(tuning.seeds, "further seed")
    return f"tuning chooses {'; '.join(choices)}. It tries {extent} with {seeds}"


def metric_sentence(inputs: ReportInputs) -> str:
    """What a reader must know of the primary metric beyond its name."""
    measure, words = inputs.primary.measure, capitalised(inputs.primary.words.removeprefix("test "))
    if measure == "balanced_accuracy":
        return f"{words} is the mean of the classes' recalls."
    if measure not in ("auroc", "average_precision"):
        return ""
    if len(classes := inputs.profile.classes if inputs.profile else []) != 2:
        return f"{words} is the mean over the classes, each against the rest."
    rarer = classes[rarer_class([each.test for each in classes])]
    return (
        f"{words} is that of finding the rarer class, “{rarer.label}”, which "
        f"{rarer.test / inputs.provenance.data.test_examples:.1%} of the test examples have."
    )


def baselines_sentence(inputs: ReportInputs) -> str:
    if not (profile := inputs.profile):
        return ""
    fitted = [b for b in (profile.linear, profile.boosted_trees) if b and b.score is not None]
    names = ("histogram-based " * (b is profile.boosted_trees) + b.model for b in fitted)
    weights = ", but with balanced class weights" * any(b.is_balanced for b in fitted)
    return (
        f"For baselines, scikit-learn fits {listed(names)} to the same inputs of the whole "
        f"training part, untuned{weights}."
    ) * bool(fitted)
