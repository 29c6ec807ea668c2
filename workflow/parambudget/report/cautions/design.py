"""Cautions that are known before training: on the data's parts, the networks and the settings."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from parambudget.data.profile import Profile
from parambudget.data.source import DataSource
from parambudget.planning.arms import Arm
from parambudget.planning.defaults import SMALL_SPLIT
from parambudget.records.cautions import Caution
from parambudget.records.specs import COUNTS_IN_WORDS, Counted, RunSpec
from parambudget.report.cautions.writer import CautionWriter
from parambudget.study.conditions import DATA_SETTINGS
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.study.training import Training
from parambudget.tasks import task_of

_UNEQUAL_PERCENT = 1
_UNEQUAL_COMPUTE = 1.25
_UNBALANCED = 0.8  # the share of the commonest class

_caution = CautionWriter("cautions/design.txt")


def on_data(profile: Profile, study: Study, data: DataSource) -> list[Caution]:
    cautions, name = [*profile.account.cautions], getattr(study.dataset, "label", "")
    target = [profile.account.target]
    if (left := data.share_in_split(study.splits - 1)) < SMALL_SPLIT:
        cautions.append(_caution("shrinking_splits", [name], dataset=name, last_share=left))
    tests_all = data.folds and study.splits >= data.folds
    if rare := [each for each in profile.classes if each.train < 2 or not (each.test or tests_all)]:
        cautions.append(_caution("rare_classes", target, classes=rare))
    if study.analysis.metric == "test_accuracy":
        examples = sum(each.train for each in profile.classes)
        cautions += (
            _caution("unbalanced_classes", target, label=each.label, share=each.train / examples)
            for each in profile.classes
            if each.train / examples >= _UNBALANCED
        )
    return cautions


def on_same_file(studies: Mapping[str, Study], name: str) -> Iterator[Caution]:
    """Warn if one of several datasets is read from the same file as an earlier one."""
    files = {
        n: os.path.realpath(s.dataset.path)
        for n, s in studies.items()
        if isinstance(s.dataset, OwnData)
    }
    if name in files and (first := next(n for n in files if files[n] == files[name])) != name:
        yield _caution("same_file", [first, name], other=first)


def on_networks(arms: Sequence[Arm]) -> list[Caution]:
    """The cautions on the arms of one condition."""
    of_models = (
        Caution(kind, arm.architecture, f"{arm.architecture} ({arm.network.model.family}) {text}")
        for arm in arms
        for kind, text in dict(d for each in arm.possible for d in each.network.doubts).items()
    )
    networks = [arm for arm in arms if not arm.is_estimator]
    of_sizes = (_unequal_counts, _missed_budgets, _unequal_otherwise, _bottlenecks)
    return [
        *of_models,
        *_twins(arms),
        *(caution for check in of_sizes for caution in check(networks)),
        *_unequal_tuning(arms),
    ]


def _twins(arms: Sequence[Arm]) -> Iterator[Caution]:
    networks: dict[tuple[RunSpec, ...], list[str]] = defaultdict(list)
    for arm in arms:
        networks[tuple(each.spec for each in arm.possible)].append(arm.architecture)
    for names in networks.values():
        if len(names) > 1:
            yield _caution("same_network", names, names=names)


def _unequal_counts(arms: Sequence[Arm]) -> Iterator[Caution]:
    counts = {arm.architecture: arm.counted for arm in arms}
    small, large = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
    if 100 * (counts[large] - counts[small]) > _UNEQUAL_PERCENT * counts[small]:
        yield _caution(
            "unequal_parameters",
            [small, large],
            small=small,
            large=large,
            counted=COUNTS_IN_WORDS[arms[0].count],
            shortfall=1 - counts[small] / counts[large],
            have_one_budget=len({arm.budget for arm in arms}) == 1 and arms[0].budget,
        )


def _missed_budgets(arms: Sequence[Arm]) -> Iterator[Caution]:
    misses = {
        arm.architecture: abs(arm.counted / arm.budget - 1)
        for arm in arms
        if arm.budget and 100 * abs(arm.counted - arm.budget) > _UNEQUAL_PERCENT * arm.budget
    }
    if misses:
        own = [a for a in arms if a.architecture in misses and a.network.model.kind == "own"]
        yield _caution(
            "off_budget",
            misses,
            misses=misses,
            allowed=_UNEQUAL_PERCENT,
            lacks_second_width=any(len(arm.network.widths) == 1 for arm in own),
        )


def _unequal_otherwise(arms: Sequence[Arm]) -> Iterator[Caution]:
    """Warn of what the budget does not count. Among dense networks, that follows the budget."""
    other: Counted = "parameters" if arms[0].count == "flops" else "flops"
    sizes = {arm.architecture: arm.network.size.counted(other) for arm in arms}
    low, high = min(sizes, key=sizes.__getitem__), max(sizes, key=sizes.__getitem__)
    are_dense = all(arm.family.is_dense for arm in arms)
    if not are_dense and 0 < _UNEQUAL_COMPUTE * sizes[low] < sizes[high]:
        kind = "unequal_compute" if other == "flops" else "unequal_storage"
        yield _caution(kind, [high, low], high=high, low=low, ratio=sizes[high] / sizes[low])


def _bottlenecks(arms: Sequence[Arm]) -> Iterator[Caution]:
    """Warn of a very narrow layer among solved widths, which nobody chose."""
    narrow = {
        arm.architecture: min(arm.network.widths)
        for arm in arms
        if arm.budget and min(arm.network.widths) < arm.family.enough_units(arm.data.outputs)
    }
    if narrow:
        yield _caution("narrow_layer", narrow, units=narrow)


def _unequal_tuning(arms: Sequence[Arm]) -> Iterator[Caution]:
    efforts = defaultdict(list)
    for arm in arms:
        effort = (len(arm.candidates), arm.trial_seeds) if arm.candidates else (0, 0)
        efforts[effort].append(arm.architecture)
    if len(efforts) > 1:
        yield _caution("unequal_tuning", (arm.architecture for arm in arms), efforts=efforts)


def on_settings(study: Study, arms: Sequence[Arm]) -> Iterator[Caution]:
    """Warn of a training setting that does nothing to some network."""
    arms = [arm for arm in arms if not arm.is_estimator]
    defaults = Training().model_copy(
        update={"activation": task_of(arms[0].data).default_activation}
    )
    for setting in (name for name in Training.model_fields if name not in DATA_SETTINGS):
        is_varied = len(getattr(study.vary, setting)) > 1
        default, own_models = (getattr(defaults, setting),), []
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
        if names:
            yield _caution(
                "unused_setting",
                names,
                setting=setting,
                names=names,
                is_varied=is_varied,
                has_own_models=bool(own_models),
            )
