"""From a study to its plan, with every refusal that needs to know the data."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from parambudget.data.examine import find_source
from parambudget.data.source import DataSource
from parambudget.networks.families import is_piecewise_linear
from parambudget.networks.interface import Network
from parambudget.networks.own import fit_all
from parambudget.planning.arms import Arm
from parambudget.planning.combinations import variants
from parambudget.planning.plan import Plan, fitting_key
from parambudget.records.specs import spelled
from parambudget.study import measures
from parambudget.study.architectures import MAX_WIDTH, OwnModel
from parambudget.study.conditions import Condition, conditions
from parambudget.study.model import REGRESSION_METRICS, Study
from parambudget.system.errors import InputError

MAX_RUNS = 50_000
MAX_INTERACTIONS = 100_000
_MARGIN_AS_A_SHARE = 0.01  # of the target's SD, or of its variance
_KEY = re.compile(r"^dataset(?=[.:])")


def make_plan(study: Study) -> Plan:
    """Plan each dataset. The mistakes of all of them are listed together."""
    _check_size(study)
    parts, problems = [], []

    @contextmanager
    def noting_mistakes(dataset: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not dataset:
                raise
            text = str(error).removeprefix(f"in the study {study.name!r}, ")
            problems.append(
                f"datasets.{dataset}{'' if _KEY.match(text) else ': '}{_KEY.sub('', text)}"
            )

    for name, each in study.by_dataset().items():
        with noting_mistakes(name):
            parts.append(_with_its_data(each, name))
    for part, fits in zip(parts, _fit_own_models(parts), strict=True):
        with noting_mistakes(part.dataset):
            for condition in conditions(part.study):
                _design_networks(part, condition, fits)
            _check_measures(part)
            _check_distinct(part, parts)
    if problems:
        raise InputError("\n  ".join([f"in the study {study.name!r}:", *problems]))
    plan = _joined(study, parts) if study.datasets else parts[0]
    return plan.under_code(study.training_code or plan.current_code)


def _with_its_data(study: Study, name: str) -> Plan:
    kinds = {int(c.settings.get("difficulty", 0)): c.study for c in conditions(study)}
    sources = {difficulty: find_source(each) for difficulty, each in kinds.items()}
    data = next(iter(sources.values()))
    if data.pool and 0 < data.groups < study.splits:  # more would be no new evidence
        study = study.model_copy(update={"splits": data.groups})
    if study.splits == 1:
        data = replace(data, turns=())
    _check_splits(study, data)
    smallest = min(map(data.of_split, range(study.splits)), key=lambda each: each.train_examples)
    _check_alterations(study, smallest)
    return Plan(
        study=_for_its_task(study, data),
        data=data,
        training_code="",
        by_difficulty=sources if study.vary.difficulty else {},
        dataset=name,
    )


def _joined(study: Study, parts: list[Plan]) -> Plan:
    if "primary" not in study.analysis.model_fields_set:  # as its config.yaml must say it
        analysis = study.analysis.model_copy(update={"primary": ("test_accuracy", "test_rmse")})
        study = study.model_copy(update={"analysis": analysis})
    return Plan(study=study, data=parts[0].data, training_code="", parts=tuple(parts))


def _check_distinct(part: Plan, parts: list[Plan]) -> None:
    first = next(each for each in parts if each.data.identity == part.data.identity)
    if first is not part:
        raise InputError(
            f"it is the same data as {first.dataset}, and would count twice. Remove it."
        )


def _check_splits(study: Study, data: DataSource) -> None:
    if study.splits == 1:
        return
    where = f"in the study {study.name!r}, `splits`"
    if not data.pool and data.is_in_time:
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


def _fit_own_models(parts: list[Plan]) -> list[dict[str, Network | InputError]]:
    """The fits for each part, under their `fitting_key`. One child process does them all."""
    wanted = [
        {
            fitting_key(model, condition): (model, part.data_under(condition))
            for condition in conditions(part.study)
            for name in part.study.architectures
            for model in _own_models(condition, name)
        }
        for part in parts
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
    subset = max(study.vary.subset, default=study.training.subset or 0)
    if subset > data.train_examples:
        raise InputError(
            f"in the study {study.name!r}, `subset` asks for {subset:,} training examples, and the "
            f"data has {data.train_examples:,}. Lower it."
        )
    for setting, off in (("random_labels", 0), ("class_weights", "none")):
        if data.target and study.values(setting) != (off,):
            raise InputError(
                f"in the study {study.name!r}, `{setting}` needs classes, but the data was read as "
                "a regression. Remove it, or set `task` under `dataset`."
            )


def _for_its_task(study: Study, data: DataSource) -> Study:
    analysis = study.analysis
    fitting = [
        metric
        for metric in analysis.primary
        if metric == "test_loss" or (metric in REGRESSION_METRICS) == bool(data.target)
    ]
    if not fitting and "primary" in analysis.model_fields_set:
        task = "regression" if data.target else "classification"
        raise InputError(
            f"in the study {study.name!r}, analysis.primary is `{', '.join(analysis.primary)}`, "
            f"but the data was read as a {task}. Remove `primary`, or set `task` under `dataset`."
        )
    margins = {}
    if data.target:
        scales = dict.fromkeys(("test_rmse", "rmse_gap", "test_mae"), data.target.sd)
        margins = {
            name: getattr(analysis.margins, name) or float(f"{_MARGIN_AS_A_SHARE * scale:.2g}")
            for name, scale in (scales | {"test_loss": data.target.sd**2}).items()
        }
    changes = {
        "primary": (fitting[0] if fitting else "test_rmse",),
        "margins": analysis.margins.model_copy(update=margins),
    }
    return study.model_copy(update={"analysis": analysis.model_copy(update=changes)})


def _check_size(study: Study) -> None:
    architectures, settings = len(study.architectures), len(conditions(study))
    tunings = (tuning for tuning in map(study.tuning_of, study.architectures) if tuning.lists)
    trials = sum(
        tuning.seeds * min(tuning.size, tuning.trials or tuning.size) for tuning in tunings
    )
    repeats = settings * study.splits * len(study.by_dataset())
    if (runs := repeats * (architectures * len(study.seeds) + trials)) > MAX_RUNS:
        raise InputError(
            f"the study {study.name!r} has {runs:,} runs, and the limit is {MAX_RUNS:,}. "
            "Use fewer seeds, splits, architectures, conditions, datasets or `trials`."
        )
    tests = math.comb(architectures, 2) * math.comb(settings, 2) * len(study.by_dataset())
    if tests > MAX_INTERACTIONS:
        raise InputError(
            f"the study {study.name!r} has {tests:,} pairs of architectures × pairs of conditions, "
            f"and the limit is {MAX_INTERACTIONS:,}. Use fewer architectures, or `vary` less."
        )


def _design_networks(
    plan: Plan, condition: Condition, fits: Mapping[str, Network | InputError]
) -> None:
    """Check the networks of one condition, and keep the fits of the user's own models."""
    study, problems = condition.study, []
    for name in study.architectures:
        try:
            for model in _own_models(condition, name):
                if isinstance(network := fits[fitting_key(model, condition)], InputError):
                    raise InputError(
                        f"{f'with {spelled(model.arguments)} ' * bool(model.arguments)}{network}"
                    )
                plan.fitted[fitting_key(model, condition)] = network
            for arm in plan.arms_of(condition, name)[0].possible:
                _check_network(arm)
        except InputError as error:
            problems.append(f"architectures.{name} {error}")
    if problems:
        raise InputError(f"in the study {study.name!r}, " + "\n".join(problems))


def _check_network(arm: Arm) -> None:
    network, size = arm.network, arm.training.batch_size
    if max(network.widths) > MAX_WIDTH:
        raise InputError(
            f"needs a layer of {max(network.widths):,} units, and the limit is "
            f"{MAX_WIDTH:,}. Lower its budget, or raise its depth."
        )
    parts = [data.train_examples for data in (arm.data, arm.trial_data) if data]
    if not min(parts):
        raise InputError("has no example left to train on. Lower `validation_share`.")
    if not network.takes_one and min(size, *parts) == 1:
        raise InputError("cannot train on a single example. Choose a batch_size of at least 2.")


def _check_measures(plan: Plan) -> None:
    """Refuse a measure under `inside` that cannot be taken, before anything is trained."""
    study = plan.study
    if "similarity" in study.inside:
        _check_similarity(plan)
    if "bounds" in study.inside and plan.data.target:
        raise InputError(
            f"in the study {study.name!r}, `inside: bounds` needs a loss that is bounded, and the "
            "squared error of a regression is not. Remove `bounds`."
        )
    for measure in ("regions", "fits"):
        if measure in study.inside:
            _check_exact(plan, measure)


def _check_similarity(plan: Plan) -> None:
    layers: Counter[str] = Counter()
    for arm in plan.arms:
        layers[arm.condition] += len(arm.network.widths) * (not arm.split)
    if (most := max(layers.values())) > measures.MAX_SIMILARITY_LAYERS:
        raise InputError(
            f"the study {plan.study.name!r} has {most:,} hidden layers in all, and the limit for "
            f"`inside: similarity` is {measures.MAX_SIMILARITY_LAYERS}. Remove that, or some "
            "architectures."
        )


def _check_exact(plan: Plan, measure: str) -> None:
    where = f"in the study {plan.study.name!r}"
    arms = [arm for each in plan.arms for arm in each.possible if is_piecewise_linear(arm.spec)]
    if not any(all(is_piecewise_linear(arm.spec) for arm in each.possible) for each in plan.arms):
        raise InputError(
            f"{where}, `inside: {measure}` needs an MLP with ReLUs and without layer_norm, and "
            f"there is none{' that tuning surely leaves so' * bool(arms)}. Remove `{measure}`."
        )
    if measure == "regions" and plan.data.test_examples < 2:
        raise InputError(
            f"{where}, `inside: regions` needs two test examples, and the data has one. Remove "
            "`regions`, or add to the test set."
        )
    for arm in arms:
        sizes = {
            "hidden layers": (len(arm.network.widths), measures.MAX_EXACT_LAYERS),
            "hidden units": (sum(arm.network.widths), measures.MAX_EXACT_UNITS),
            "parameters": (arm.network.size.parameters, measures.MAX_EXACT_PARAMETERS),
        }
        for what, (count, most) in sizes.items():
            if count > most:
                raise InputError(
                    f"{where}, architectures.{arm.architecture} has {count:,} {what}, over the "
                    f"{most:,} that are the limit for `inside: {measure}`. Remove that, or make "
                    "the network smaller."
                )
