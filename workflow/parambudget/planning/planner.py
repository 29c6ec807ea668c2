"""From a study to its plan, with every refusal that needs to know the data."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from parambudget.data.examine import find_source
from parambudget.data.overlap import share_their_rows
from parambudget.data.resplitting import MOST_FOLDS
from parambudget.data.source import DataSource
from parambudget.learners.interface import Network
from parambudget.learners.own import fit_all
from parambudget.planning.arms import Arm
from parambudget.planning.combinations import variants
from parambudget.planning.dataset_plan import DatasetPlan, fitting_key
from parambudget.planning.defaults import with_defaults
from parambudget.planning.estimators import estimator_code, with_estimators_found
from parambudget.planning.plan import StudyPlan
from parambudget.records.specs import spelled
from parambudget.study.architectures import MAX_WIDTH, Architecture, OwnModel
from parambudget.study.conditions import Condition, conditions
from parambudget.study.model import Study, fewest_datasets
from parambudget.study.own_data import OwnData
from parambudget.study.training import Training
from parambudget.system.errors import InputError
from parambudget.tasks import task_of

MAX_RUNS = 50_000
MAX_INTERACTIONS = 100_000
_KEY = re.compile(r"^dataset(?=[.:])")


def make_plan(study: Study) -> StudyPlan:
    """Plan each dataset. The mistakes of all of them are listed together."""
    _check_pairs(study)
    datasets, problems = [], []

    @contextmanager
    def noting_mistakes(name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not study.datasets:
                raise
            text = str(error).removeprefix(f"in the study {study.name!r}, ")
            place = f"datasets.{name}"
            problems.append(place + _KEY.sub("", text) if _KEY.match(text) else f"{place}: {text}")

    for name, each in study.by_dataset().items():
        with noting_mistakes(name):
            datasets.append(_with_its_data(each, name))
    _check_runs(study, datasets)
    for dataset, fits in zip(datasets, _fit_own_models(datasets), strict=True):
        with noting_mistakes(dataset.name):
            for condition in conditions(dataset.study):
                _design_networks(dataset, condition, fits)
            _check_distinct(dataset, datasets)
    if problems:
        raise InputError("\n  ".join([f"in the study {study.name!r}:", *problems]))
    plan = StudyPlan(study=_filled_in(study, datasets), datasets=tuple(datasets))
    return plan.under_code(study.training_code or plan.current_code)


def _with_its_data(study: Study, name: str) -> DatasetPlan:
    kinds = {int(c.settings.get("difficulty", 0)): c.study for c in conditions(study)}
    sources = {difficulty: find_source(each) for difficulty, each in kinds.items()}
    data = next(iter(sources.values()))
    study = with_defaults(with_estimators_found(study, data), data)
    # Without rounds, the test would count a group again and again.
    if data.pool and not data.folds and 0 < data.groups < study.splits:
        study = study.model_copy(update={"splits": data.groups})
    if study.splits == 1:  # which is then a random one, however few the groups are
        data = replace(data, turns=())
    _check_splits(study, data)
    smallest = min(map(data.of_split, range(study.splits)), key=lambda each: each.train_examples)
    _check_alterations(study, smallest)
    return DatasetPlan(
        name=name,
        study=_for_its_task(study, data),
        data=data,
        by_difficulty=sources if study.vary.difficulty else {},
        estimator_code=estimator_code(study, data),
    )


def _filled_in(study: Study, datasets: list[DatasetPlan]) -> Study:
    """The study as its config.yaml states it, with the defaults that all its datasets share."""
    first, *others = (each.study for each in datasets)
    if not study.datasets:
        return first
    changes = {
        key: getattr(first, key)
        for key in ("splits", "seeds", "training", "tuning", "architectures")
        if all(getattr(each, key) == getattr(first, key) for each in others)
    }
    # Where those differ, estimators still get their kind and their place after the networks.
    changes.setdefault(
        "architectures", {n: _as_found(study, first, n) for n in first.architectures}
    )
    by_task = {each.task: each.study.analysis.metric for each in datasets}
    agree = all(by_task[each.task] == each.study.analysis.metric for each in datasets)
    if agree and "primary" not in study.analysis.model_fields_set:
        # The loss comes last, since it fits every task.
        names = sorted(dict.fromkeys(by_task.values()), key=lambda name: name == "test_loss")
        changes["analysis"] = study.analysis.model_copy(update={"primary": tuple(names)})
    return study.model_copy(update=changes)


def _as_found(study: Study, planned: Study, name: str) -> Architecture:
    given, found = study.architectures[name], planned.architectures[name]
    return given if type(given) is type(found) else found


def without_a_verdict(plan: StudyPlan) -> str:
    """Say why the design can name no winner, whatever the runs show. Empty if it can."""
    pairs, count = plan.study.pairs, len(plan.study.datasets)
    if pairs and count and count < (needed := fewest_datasets(pairs)):
        fewer = ", or compare fewer architectures" if count >= fewest_datasets(1) else ""
        if not plan.study.analysis.against and count >= fewest_datasets(
            len(plan.study.architectures) - 1
        ):
            fewer = ", or name one architecture under `analysis: against`"
        return (
            f"This design can name no winner over the datasets: "
            f"{len(plan.study.architectures)} architectures take {needed} datasets, and the study "
            f"has {count}. Add datasets{fewer}."
        )
    if pairs and not count and plan.study.splits * len(plan.study.seeds) == 1:
        return (
            "This design can give no verdict, since one run of each architecture shows no noise. "
            "Raise `seeds` or `splits`."
        )
    return ""


def _check_distinct(dataset: DatasetPlan, datasets: list[DatasetPlan]) -> None:
    first = next(each for each in datasets if each.data.identity == dataset.data.identity)
    if first is not dataset:
        raise InputError(f"it is the same data as {first.name}, and would count twice. Remove it.")
    table = _table_of(dataset)
    for other in datasets[: next(n for n, each in enumerate(datasets) if each is dataset)]:
        is_one_table = table is not None and _table_of(other) == table
        if is_one_table or share_their_rows(other.data.sketch, dataset.data.sketch):
            raise InputError(
                f"it shares most of its rows with {other.name}, so the test over datasets would "
                "count them twice. If they are folds of one table, name that table once as "
                "`dataset`, with its column of folds under `folds`. Otherwise keep one of them."
            )


def _table_of(dataset: DatasetPlan) -> tuple[object, ...] | None:
    """The file and target, which show the same rows whichever columns are left out."""
    own = dataset.data.settings
    return (Path(own.path).resolve(), own.sheet, own.target) if isinstance(own, OwnData) else None


def _check_splits(study: Study, data: DataSource) -> None:
    if study.splits == 1:
        return
    where = f"in the study {study.name!r}, `splits`"
    if 0 < len(data.given_folds) < study.splits:
        folds = "stretches" if data.context else "`folds`"
        raise InputError(
            f"{where} is {study.splits}, and the {folds} of {data.folder} make "
            f"{len(data.given_folds)}. Lower or remove `splits`."
        )
    own = study.dataset
    if isinstance(own, OwnData) and own.is_text and not (data.pool or own.test):
        raise InputError(
            f"{where} needs a text in equal stretches. Set `test_share` to 1/k for a k up to "
            f"{MOST_FOLDS}, such as 0.1, or remove `splits`."
        )
    if not data.pool and data.has_times:
        raise InputError(
            f"{where} has nothing to redraw: the test part is fixed, and in a series so is the "
            "validation part. Join the files and leave `test` out, or remove `splits`."
        )
    if not (data.pool or study.is_tuned or any(study.values("patience"))):
        raise InputError(
            f"{where} would repeat nothing: the test part of {data.folder} is fixed, and the study "
            "chooses nothing on a validation part. Add `tuning` or `patience`, or use more `seeds`."
        )
    most = sum(data.of_split(n).test_examples > 1 for n in range(study.splits))
    if most < study.splits and not data.turns:
        raise InputError(
            f"{where} leaves its earliest ones fewer than two test examples of {data.folder}. Set "
            f"it to at most {max(1, most)}."
        )


def _fit_own_models(datasets: list[DatasetPlan]) -> list[dict[str, Network | InputError]]:
    """Solve the widths of users' models, for each dataset. One child process does them all."""
    wanted = [
        {
            fitting_key(model, condition): (
                model,
                dataset.cell(condition).data,
                condition.study.count,
            )
            for condition in conditions(dataset.study)
            for name in dataset.study.architectures
            for model in _own_models(condition, name)
        }
        for dataset in datasets
    ]
    fits = iter(fit_all([request for models in wanted for request in models.values()]))
    return [{key: next(fits) for key in models} for models in wanted]


def _own_models(condition: Condition, name: str) -> list[OwnModel]:
    """A user's model with each set of arguments that is tried. Empty for any other family."""
    if not isinstance(condition.study.architectures[name], OwnModel):
        return []
    tried = (variant.architecture for variant in variants(condition.study, name))
    return [each for each in tried if isinstance(each, OwnModel)]


def _check_alterations(study: Study, data: DataSource) -> None:
    subset = max((size for size in study.values("subset") if isinstance(size, int)), default=0)
    if subset > data.train_examples:
        raise InputError(
            f"in the study {study.name!r}, `subset` asks for {subset:,} training examples, and the "
            f"data has {data.train_examples:,}. Lower it."
        )
    task = task_of(data)
    for setting in task.refused_settings:
        if study.values(setting, *study.architectures) != (getattr(Training(), setting),):
            raise InputError(
                f"in the study {study.name!r}, `{setting}` needs classes, but the data was read as "
                f"a {task.title}. Remove it, or set `task` under `dataset`."
            )


def _for_its_task(study: Study, data: DataSource) -> Study:
    """Keep the one primary metric that suits the data, and fill in the margins that follow it."""
    analysis, task = study.analysis, task_of(data)
    fitting = [name for name in analysis.primary if name in {each.name for each in task.metrics}]
    if not fitting and "primary" in analysis.model_fields_set:
        raise InputError(
            f"in the study {study.name!r}, analysis.primary is `{', '.join(analysis.primary)}`, "
            f"but the data was read as a {task.title}. Remove `primary`, or set `task` under "
            "`dataset`."
        )
    margins = {}
    for metric in task.metrics:
        scale = task.scale_of(metric, data)
        if scale and not getattr(analysis.margins, metric.name):
            margins[metric.name] = float(f"{metric.margin * scale:.2g}")
    changes = {
        "primary": (fitting[0] if fitting else task.test.name,),
        "margins": analysis.margins.model_copy(update=margins),
    }
    return study.model_copy(update={"analysis": analysis.model_copy(update=changes)})


def _check_runs(study: Study, datasets: list[DatasetPlan]) -> None:
    def runs_of(own: Study) -> int:
        tunings = (tuning for tuning in map(own.tuning_of, own.architectures) if tuning.lists)
        trials = sum(each.seeds * min(each.size, each.trials or each.size) for each in tunings)
        return own.splits * (len(own.architectures) * len(own.seeds) + trials)

    if (runs := len(conditions(study)) * sum(runs_of(each.study) for each in datasets)) > MAX_RUNS:
        raise InputError(
            f"the study {study.name!r} has {runs:,} runs, and the limit is {MAX_RUNS:,}. "
            "Use fewer `seeds`, `splits`, architectures, conditions, datasets or `trials`."
        )


def _check_pairs(study: Study) -> None:
    tests = study.pairs * math.comb(len(conditions(study)), 2) * len(study.by_dataset())
    if tests > MAX_INTERACTIONS:
        raise InputError(
            f"the study {study.name!r} has {tests:,} pairs of architectures × pairs of conditions, "
            f"and the limit is {MAX_INTERACTIONS:,}. Use fewer architectures, or `vary` less."
        )


def _design_networks(
    plan: DatasetPlan, condition: Condition, fits: Mapping[str, Network | InputError]
) -> None:
    """Check the networks of one condition, and keep the fits of the user's own models."""
    study, problems = condition.study, []
    for name in study.architectures:
        try:
            for model in _own_models(condition, name):
                if isinstance(network := fits[fitting_key(model, condition)], InputError):
                    which = f"with {spelled(model.arguments)} " if model.arguments else ""
                    raise InputError(f"{which}{network}")
                plan.fitted[fitting_key(model, condition)] = network
            for arm in plan.arms_of(condition, name)[0].possible:
                _check_network(arm)
        except InputError as error:
            problems.append(f"architectures.{name} {error}")
    if problems:
        raise InputError(f"in the study {study.name!r}, " + "\n".join(problems))


def _check_network(arm: Arm) -> None:
    network, size = arm.network, arm.training.batch_size
    if max(network.widths, default=0) > MAX_WIDTH:
        raise InputError(
            f"needs a layer of {max(network.widths):,} units, and the limit is "
            f"{MAX_WIDTH:,}. Lower its budget, or raise its depth."
        )
    parts = [data.train_examples for data in (arm.data, arm.trial_data) if data]
    if not min(parts):
        raise InputError("has no example left to train on. Lower `validation_share`.")
    if network.model.has_loss and arm.training.class_weights != "none":
        raise InputError(
            "has a `loss` of its own, which `class_weights` cannot reach. Give it "
            "`training: {class_weights: none}`, and weigh the classes in that method."
        )
    if not network.trains_on_single_example and min(size, *parts) == 1:
        raise InputError("cannot train on a single example. Choose a batch_size of at least 2.")
