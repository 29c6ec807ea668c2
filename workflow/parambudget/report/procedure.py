"""How a study schedules, stops, tunes and scores its networks, in sentences."""

import math
from collections import defaultdict
from typing import Any

from parambudget.data.source import DataSource
from parambudget.planning.arms import Arm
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
        f"{(patience := spelled_values(values_set('patience')))} epoch{'s' * (patience != '1')} "
        "without a lower loss on those, and keeps the weights of the epoch with the lowest",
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
    examples = counted(inputs.origin.validation_examples or 0, "training example")
    if inputs.datasets or study.vary.validation_share or (inputs.stops_early and study.vary.subset):
        held = ((arm.trial_data or arm.data).validation for arm in inputs.arms)
        shares = (as_percent(each.share) for each in held if each)
        examples = f"{spelled_values(shares)} of the training examples"
    is_altered = any(study.values("subset") + study.values("random_labels"))
    apart = " before any subset is drawn or label changed" * (is_altered and not inputs.stops_early)
    return f"{examples}, held out for validation{apart}"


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
    parts = inputs.by_dataset()
    measure = spelled_values(part.test_metric.words.removeprefix("test ") for part in parts)
    holds = ", and their intervals hold for the chosen settings" * (study.splits == 1)
    return [
        *(f"For {whose(names)}, {grid}." for grid, names in grids.items()),
        f"The choice goes by the mean {measure} on {_validation_part(inputs)}.",
        f"{final}{holds}.",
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
    if not (inputs.profile and (rarer := inputs.profile.rarer_class)):
        return f"{words} is the mean over the classes, each against the rest."
    return (
        f"{words} is that of finding the rarer class, “{rarer.label}”, which "
        f"{rarer.test / inputs.origin.data.test_examples:.1%} of the test examples have."
    )


def split_in_brief(inputs: ReportInputs) -> str:
    """For a caption, if the split is not simply at random."""
    if inputs.has_fixed_test:
        return ""
    if inputs.source.turns:
        return "Each split tests on one group of rows."
    if inputs.source.is_in_time:
        return "The test rows are later than the training rows."
    return "Rows that belong together stay in one part." * inputs.source.is_grouped


def split_sentences(inputs: ReportInputs) -> str:
    """How the splits of one dataset are made."""
    if inputs.source.turns:
        return f"{turns_sentence(inputs.source, inputs.study.splits)} The sizes are the first's."
    first = inputs.profile.account.split if inputs.profile else ""
    return " ".join(filter(None, [first, _further_splits(inputs)]))


def turns_sentence(source: DataSource, splits: int) -> str:
    return (
        f"The rows form only {source.groups} groups, so each of {splits} splits tests on another "
        "one of them, and trains on the rest."
    )


def _further_splits(inputs: ReportInputs) -> str:
    splits = inputs.study.splits
    if splits == 1:
        return ""
    if inputs.has_fixed_test:
        how = "The test part is fixed, so each redraws only the validation part"
    elif inputs.source.is_in_time:
        how = (
            "Each further one divides the training part of the one before in the same way, so "
            f"the last has about {inputs.source.share_in_split(splits - 1):.0%} of the examples"
        )
    else:
        how = "Each is drawn in the same way, and scaled by its own training part"
    if splits == inputs.source.groups and not inputs.has_fixed_test:
        how += ". A study has no more splits than groups"
    return (
        f"These figures are of the first of {splits} splits, "
        f"which all repeat the whole procedure. {how}."
    )


def baselines_sentence(inputs: ReportInputs) -> str:
    parts = inputs.by_dataset()
    fitted = [b for part in parts for name, b in part.baselines.items() if name != "trivial"]
    names = dict.fromkeys(b.model.replace("boosted", "histogram-based boosted") for b in fitted)
    weights = ", but with balanced class weights" * any(p.study.weighs_classes for p in parts)
    return (
        f"For baselines, scikit-learn fits {listed(names)} to the same inputs of the whole "
        f"training part, untuned{weights}."
    ) * bool(fitted)
