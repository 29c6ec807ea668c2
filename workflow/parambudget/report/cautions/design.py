"""Cautions that are known before training: on the data's parts, the networks and the settings."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from parambudget.data.account import quoted
from parambudget.data.profile import Profile
from parambudget.data.source import DataSource
from parambudget.planning.arms import Arm
from parambudget.records.cautions import Caution
from parambudget.records.specs import RunSpec
from parambudget.report.wording import counted, listed
from parambudget.study.conditions import DATA_SETTINGS
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.study.training import Training

_UNEQUAL_PERCENT = 1
_UNEQUAL_COMPUTE = 1.25
_SMALL_SPLIT = 0.25  # of the first
_UNBALANCED = 0.8  # the share of the commonest class


def on_data(census: Profile, study: Study, data: DataSource) -> list[Caution]:
    cautions, name = [*census.account.cautions], getattr(study.dataset, "label", "")
    if (left := data.share_in_split(study.splits - 1)) < _SMALL_SPLIT:
        text = (
            f"Splits in time get ever smaller, and the last has {left:.0%} of the examples of "
            f"{name}. All count equally, so the verdicts speak partly of much less data. Lower "
            "`test_share` or `splits`."
        )
        cautions.append(Caution("shrinking_splits", name, text))
    lacks: dict[str, list[str]] = defaultdict(list)
    for each in census.classes:
        if each.train < 2 or not each.test:
            lack = ("no training example", "one training example", "no test example")
            lacks[lack[min(each.train, 2)]].append(each.label)
    if found := [f"{quoted(labels)} ({lack})" for lack, labels in lacks.items()]:
        text = (
            f"The scores say little about some classes: {'; '.join(found)}. Merge rare classes or "
            "remove their examples, or change the split with `test_share` or `split_seed`."
        )
        cautions.append(Caution("rare_classes", census.account.target, text))
    if census.classes and study.analysis.metric == "test_accuracy":
        commonest = max(census.classes, key=lambda each: each.train)
        if (share := commonest.train / sum(each.train for each in census.classes)) >= _UNBALANCED:
            text = (
                f"“{commonest.label}” is the class of {share:.1%} of the training examples, so "
                "networks can be equivalent in accuracy and still find very different shares of "
                "the rest. Set `primary` under `analysis` to `test_balanced_accuracy`, "
                "`test_auroc` or `test_average_precision`."
            )
            cautions.append(Caution("unbalanced_classes", census.account.target, text))
    return cautions


def on_same_file(studies: Mapping[str, Study], name: str) -> Iterator[Caution]:
    """Warn if one of several datasets is read from the same file as an earlier one."""
    files = {
        n: os.path.realpath(s.dataset.path)
        for n, s in studies.items()
        if isinstance(s.dataset, OwnData)
    }
    if name in files and (first := next(n for n in files if files[n] == files[name])) != name:
        yield about(
            "same_file",
            [first, name],
            f"Its file is also that of {first}. The verdicts over all datasets count the two as "
            "independent, and so may be too sure. Keep one of them under `datasets`.",
        )


def on_networks(arms: Sequence[Arm]) -> list[Caution]:
    """The cautions on the arms of one condition."""
    of_models = (
        Caution(kind, arm.architecture, f"{arm.architecture} ({arm.network.model.family}) {text}")
        for arm in arms
        for kind, text in dict(d for each in arm.possible for d in each.network.doubts).items()
    )
    checks = (
        _twins,
        _unequal_counts,
        _missed_budgets,
        _unequal_compute,
        _bottlenecks,
        _unequal_tuning,
    )
    return [*of_models, *(caution for check in checks for caution in check(arms))]


def about(kind: str, names: Sequence[str], text: str) -> Caution:
    return Caution(kind, ", ".join(dict.fromkeys(names)), text)


def _twins(arms: Sequence[Arm]) -> Iterator[Caution]:
    networks: dict[tuple[RunSpec, ...], list[str]] = defaultdict(list)
    for arm in arms:
        networks[tuple(each.spec for each in arm.possible)].append(arm.architecture)
    for names in networks.values():
        if len(names) > 1:
            text = (
                "are one network, and share their runs. Change or remove one under `architectures`."
            )
            yield about("same_network", names, f"{listed(names)} {text}")


def _unequal_counts(arms: Sequence[Arm]) -> Iterator[Caution]:
    counts = {arm.architecture: arm.network.size.parameters for arm in arms}
    small, large = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
    if 100 * (counts[large] - counts[small]) > _UNEQUAL_PERCENT * counts[small]:
        is_solved = len({arm.budget for arm in arms}) == 1 and arms[0].budget
        remedy = (
            "A larger `budget` is met more closely"
            if is_solved
            else "One `budget` for all makes them equal"
        )
        yield about(
            "unequal_parameters",
            [small, large],
            f"{small} has {1 - counts[small] / counts[large]:.1%} fewer parameters than {large}, "
            f"so size varies here along with shape. {remedy}.",
        )


def _missed_budgets(arms: Sequence[Arm]) -> Iterator[Caution]:
    misses = {
        arm.architecture: abs(arm.network.size.parameters / arm.budget - 1)
        for arm in arms
        if arm.budget
        and 100 * abs(arm.network.size.parameters - arm.budget) > _UNEQUAL_PERCENT * arm.budget
    }
    if misses:
        own = [a for a in arms if a.architecture in misses and a.network.model.kind == "own"]
        second = " Your own model can come nearer if it takes a `second_width` too."
        yield about(
            "off_budget",
            list(misses),
            f"Whole widths leave {listed(misses)} more than {_UNEQUAL_PERCENT}% off budget, by up "
            f"to {max(misses.values()):.1%}. Choose a `budget` that all can meet, or a larger one."
            f"{second * any(len(arm.network.widths) == 1 for arm in own)}",
        )


def _unequal_compute(arms: Sequence[Arm]) -> Iterator[Caution]:
    """Warn of unequal FLOPs. Among dense networks those follow the count, so it is not said."""
    flops = {arm.architecture: arm.network.size.flops for arm in arms}
    low, high = min(flops, key=flops.__getitem__), max(flops, key=flops.__getitem__)
    are_dense = all(arm.family.is_dense for arm in arms)
    if not are_dense and 0 < _UNEQUAL_COMPUTE * flops[low] < flops[high]:
        yield about(
            "unequal_compute",
            [high, low],
            f"{high} takes {flops[high] / flops[low]:,.1f} times the FLOPs of {low}. A lead may "
            "come from that compute; list several `budget`s under `vary` to tell.",
        )


def _bottlenecks(arms: Sequence[Arm]) -> Iterator[Caution]:
    """Warn of a very narrow layer among solved widths, which nobody chose."""
    narrow = {
        arm.architecture: min(arm.network.widths)
        for arm in arms
        if arm.budget and min(arm.network.widths) < arm.family.enough_units(arm.data.outputs)
    }
    if narrow:
        names = listed(f"{name} ({counted(units, 'unit')})" for name, units in narrow.items())
        yield about(
            "narrow_layer",
            list(narrow),
            f"So narrow a layer may matter more than the depth does: {names}. Raise the `budget`, "
            "or lower the `depth`.",
        )


def _unequal_tuning(arms: Sequence[Arm]) -> Iterator[Caution]:
    efforts = defaultdict(list)
    for arm in arms:
        tried = counted(len(arm.candidates), "combination")
        efforts[
            f"{tried} × {counted(arm.trial_seeds, 'seed')}" if arm.candidates else "no tuning"
        ].append(arm.architecture)
    if len(efforts) > 1:
        told = "; ".join(f"{effort} for {listed(names)}" for effort, names in efforts.items())
        yield about(
            "unequal_tuning",
            [arm.architecture for arm in arms],
            f"The architectures get unequal tuning: {told}. A winner may owe its lead to that. "
            "Give all the same `trials` and `seeds` under `tuning`, and each a grid of its own "
            "settings with at least that many combinations.",
        )


def on_settings(study: Study, arms: Sequence[Arm]) -> Iterator[Caution]:
    """Warn of a training setting that does nothing to some architecture."""
    for setting in (name for name in Training.model_fields if name not in DATA_SETTINGS):
        is_varied = len(getattr(study.vary, setting)) > 1
        default, own_models = (getattr(Training(), setting),), []
        values: dict[str, set[object]] = defaultdict(set)
        for name, arm in {arm.architecture: arm for arm in arms}.items():
            is_own = arm.network.model.kind == "own" and setting in arm.family.unused_settings
            # A model that takes an argument of that name has built the setting in.
            is_built_in = setting in dict(arm.network.model.options)
            if is_own and (
                is_varied or (study.values(setting, name) != default and not is_built_in)
            ):
                own_models.append(name)
        for arm in arms if is_varied else ():
            if setting == "validation_share":
                values[arm.architecture].add((arm.trial_data or arm.data).validation)
            else:
                values[arm.architecture].add(tuple(getattr(a.spec, setting) for a in arm.possible))
        names = [name for name, own in values.items() if len(own) == 1] if is_varied else own_models
        if not names:
            continue
        outcome = (
            "Its conditions share their runs there, and cannot show an effect"
            if is_varied
            else "It trains without what the built-in families get"
        )
        remedy = (
            "Build it into your model, and set or tune it under its `arguments`"
            if own_models
            else "Remove it from `vary`, or compare networks that take it"
        )
        yield about(
            "unused_setting",
            names,
            f"`{setting}` never reaches {listed(dict.fromkeys(names))}. {outcome}. {remedy}.",
        )
