"""The defaults for a user's own data, which depend on that data. A key that is given always wins.

The built-in datasets keep the defaults of the study's model, which are those of the paper.
"""

from typing import Any, TypeVar

from parambudget.data.source import DataSource
from parambudget.study.architectures import WithSettings, own_training, own_tuning
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.study.training import OwnTraining, Training, Tuning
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
        return study
    study = _filled(study, splits=_splits(data))
    study = _filled(study, seeds=tuple(range(1 if study.splits > 1 else _SEEDS_ON_ONE_SPLIT)))
    analysis = _filled(study.analysis, primary=(task_of(data).primary.name,))
    return _with_search(_with_stopping(study.model_copy(update={"analysis": analysis})))


def _filled(section: Part, **defaults: Any) -> Part:
    left_out = {key: v for key, v in defaults.items() if key not in section.model_fields_set}
    return section.model_copy(update=left_out)


def _splits(data: DataSource) -> int:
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


def _with_stopping(study: Study) -> Study:
    """Runs stop early, unless they have `epochs` alone or `patience: null`."""
    if _is_given(study, "epochs"):
        return study
    training = _filled(study.training, patience=PATIENCE)
    has_patience = _is_given(study, "patience")
    if training.patience or study.vary.patience or (study.tuning and study.tuning.patience):
        training = _filled(training, epochs=EPOCHS)
    architectures = dict(study.architectures)
    for name, each in architectures.items():
        own, given = own_training(each), {*own_training(each), *own_tuning(each).lists}
        if "epochs" in given and not ("patience" in given or has_patience):
            own["patience"] = None
        elif "patience" in given and "epochs" not in given:
            epochs = EPOCHS if any(study.values("patience", name)) else Training().epochs
            own |= {"epochs": epochs} if epochs != training.epochs else {}
        if isinstance(each, WithSettings) and own != own_training(each):
            architectures[name] = each.model_copy(update={"training": OwnTraining(**own)})
    return study.model_copy(update={"training": training, "architectures": architectures})


def _with_search(study: Study) -> Study:
    """The learning rate is tuned, unless the study gives one or has any `tuning`."""
    without_a_rate = [
        name
        for name, each in study.architectures.items()
        if "learning_rate" not in own_training(each)
    ]
    if study.is_tuned or _is_given(study, "learning_rate") or not without_a_rate:
        return study
    optimizers = study.values("optimizer", *without_a_rate)
    rates = {rate for name in optimizers for rate in (_RATES_OF_SGD if name == "sgd" else RATES)}
    return _filled(study, tuning=Tuning(learning_rate=tuple(sorted(rates)), seeds=1))
