"""The defaults that depend on the data or on the rest of a study. A key that is given always wins.

On a built-in dataset, networks keep the defaults of the study's model, which are the paper's.
"""

from typing import Any, TypeVar

from parambudget.data.source import DataSource
from parambudget.planning.combinations import variants
from parambudget.study.architectures import (
    TREES,
    EstimatorModel,
    WithSettings,
    own_training,
    own_tuning,
)
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.study.training import OwnTraining, OwnTuning, Training, Tuning
from parambudget.study.trees import TREE_SETTINGS
from parambudget.study.values import Section
from parambudget.tasks import task_of

EPOCHS, PATIENCE = 500, 16
# `make bench-default_search` measures this search against a much larger one.
RATES = (3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1)
SMALL_SPLIT = 0.25  # Of the examples. A split in time that has fewer speaks of other data.

_RATES_OF_SGD = (3e-3, 1e-2, 3e-2, 1e-1, 3e-1, 1.0)
_SPLITS_UP_TO = {2500: 40, 10_000: 20, 50_000: 10}  # examples
_SPLITS_BEYOND, _SEEDS_ON_ONE_SPLIT = 5, 5

Part = TypeVar("Part", bound=Section)


def with_defaults(study: Study, data: DataSource) -> Study:
    """Fill in what the study of one dataset leaves out."""
    if not isinstance(study.dataset, OwnData):
        return _with_searched_trees(study)
    study = _filled(study, splits=task_of(data).default_splits or _splits(data))
    study = _filled(study, seeds=tuple(range(1 if study.splits > 1 else _SEEDS_ON_ONE_SPLIT)))
    analysis = _filled(study.analysis, primary=(task_of(data).primary.name,))
    training = _filled(study.training, activation=task_of(data).default_activation)
    study = study.model_copy(update={"analysis": analysis, "training": training})
    if steps := task_of(data).default_steps:
        study = _with_steps(study, steps)
    study = _with_stopping(study)
    return _with_searched_trees(_with_search(study))


def _filled(section: Part, **defaults: Any) -> Part:
    left_out = {key: v for key, v in defaults.items() if key not in section.model_fields_set}
    return section.model_copy(update=left_out)


def _splits(data: DataSource) -> int:
    if data.given_folds:
        return len(data.given_folds)
    if not data.pool or data.test_examples < 2:
        return 1
    count = next((n for most, n in _SPLITS_UP_TO.items() if data.examples <= most), _SPLITS_BEYOND)
    if data.has_times:
        are_large = (
            data.share_in_split(n) >= SMALL_SPLIT and data.of_split(n).test_examples > 1
            for n in range(count)
        )
        return sum(are_large)
    return count - count % data.folds if 0 < data.folds <= count else count


def _is_given(study: Study, setting: str) -> bool:
    """Whether the study sets, varies or tunes it for all architectures."""
    lists = [*study.vary.varied(), *(study.tuning.lists if study.tuning else ())]
    return setting in {*study.training.model_fields_set, *lists}


def _with_steps(study: Study, steps: int) -> Study:
    """Runs take so many steps, unless they have `epochs`."""
    if _is_given(study, "epochs") or _is_given(study, "steps"):
        return study
    architectures = dict(study.architectures)
    for name, each in study.architectures.items():
        own = own_training(each)
        if isinstance(each, WithSettings) and "epochs" in {*own, *own_tuning(each).lists}:
            own["steps"] = None
            architectures[name] = each.model_copy(update={"training": OwnTraining(**own)})
    training = study.training.model_copy(update={"steps": steps})
    return study.model_copy(update={"training": training, "architectures": architectures})


def _with_stopping(study: Study) -> Study:
    """Runs stop early, unless they have `epochs` or `steps` alone, or `patience: null`."""
    if _is_given(study, "epochs") or study.has_steps:
        return study
    training = _filled(study.training, patience=PATIENCE)
    has_patience = _is_given(study, "patience")
    if training.patience or study.vary.patience or (study.tuning and study.tuning.patience):
        training = _filled(training, epochs=EPOCHS)
    architectures = dict(study.architectures)
    for name in study.networks:
        each = architectures[name]
        own, given = own_training(each), {*own_training(each), *own_tuning(each).lists}
        has_length = "epochs" in given or any(study.values("steps", name))
        if has_length and not ("patience" in given or has_patience):
            own["patience"] = None
        elif "patience" in given and not has_length:
            epochs = EPOCHS if any(study.values("patience", name)) else Training().epochs
            own |= {"epochs": epochs} if epochs != training.epochs else {}
        if isinstance(each, WithSettings) and own != own_training(each):
            architectures[name] = each.model_copy(update={"training": OwnTraining(**own)})
    return study.model_copy(update={"training": training, "architectures": architectures})


def _with_search(study: Study) -> Study:
    """The learning rate is tuned, unless the study gives one or tunes any network."""
    without_a_rate = [
        name
        for name in study.networks
        if "learning_rate" not in own_training(study.architectures[name])
    ]
    is_tuned = any(study.tuning_of(name).lists for name in study.networks)
    if is_tuned or _is_given(study, "learning_rate") or not without_a_rate:
        return study
    optimizers = study.values("optimizer", *without_a_rate)
    rates = {rate for name in optimizers for rate in (_RATES_OF_SGD if name == "sgd" else RATES)}
    return _filled(study, tuning=Tuning(learning_rate=tuple(sorted(rates)), seeds=1))


def _with_searched_trees(study: Study) -> Study:
    """Boosted trees without a grid of their own get one, and as many trials as any network."""
    architectures = dict(study.architectures)
    for name, each in study.architectures.items():
        if (
            not isinstance(each, EstimatorModel)
            or each.family != TREES
            or own_tuning(each).arguments
        ):
            continue
        efforts = ((len(variants(study, n)), study.tuning_of(n).seeds) for n in study.networks)
        trials, seeds = max(efforts)
        grid = {
            n: s.searched
            for n, s in TREE_SETTINGS.items()
            if s.searched and n not in each.arguments
        }
        own = each.tuning or OwnTuning()
        if grid and (own.trials or trials) > 1:
            tuning = _filled(own, trials=trials, seeds=seeds).model_copy(update={"arguments": grid})
            architectures[name] = each.model_copy(update={"tuning": tuning})
    return study.model_copy(update={"architectures": architectures})
