"""From a study to its plan, with every refusal that needs to know the data."""

import math
from collections import Counter
from collections.abc import Mapping

from parambudget.data.examine import find_source
from parambudget.data.source import DataSource
from parambudget.networks.families import FAMILIES, is_piecewise_linear
from parambudget.networks.interface import Network
from parambudget.networks.own import fit_all
from parambudget.planning.plan import Plan, fitting_key
from parambudget.study import measures
from parambudget.study.architectures import MAX_WIDTH, OwnModel, family_name
from parambudget.study.conditions import Condition, conditions
from parambudget.study.model import REGRESSION_METRICS, Study
from parambudget.system.errors import InputError

MAX_RUNS = 50_000
MAX_INTERACTIONS = 100_000
_EQUIVALENCE_MARGIN_IN_SDS = 0.01


def make_plan(study: Study) -> Plan:
    _check_size(study)
    kinds = {int(c.settings.get("difficulty", 0)): c.study for c in conditions(study)}
    sources = {difficulty: find_source(each) for difficulty, each in kinds.items()}
    data = next(iter(sources.values()))
    _check_alterations(study, data)
    plan = Plan(
        study=_for_its_task(study, data),
        data=data,
        training_code="",
        by_difficulty=sources if study.vary.difficulty else {},
    )
    models = {
        fitting_key(each, condition): (each, plan.data_under(condition))
        for condition in conditions(study)
        for each in condition.study.architectures.values()
        if isinstance(each, OwnModel)
    }
    fits = dict(zip(models, fit_all(list(models.values())), strict=True))
    for condition in conditions(study):
        _design_networks(plan, condition, fits)
    _check_measures(plan)
    return plan.under_code(study.training_code or plan.current_code)


def _check_alterations(study: Study, data: DataSource) -> None:
    subset = max(study.vary.subset, default=study.training.subset or 0)
    if subset > data.train_examples:
        raise InputError(
            f"in the study {study.name!r}, `subset` asks for {subset:,} training examples, and the "
            f"data has {data.train_examples:,}. Lower it."
        )
    if data.target and any(study.values("random_labels")):
        raise InputError(
            f"in the study {study.name!r}, `random_labels` needs classes, but the data was read as "
            "a regression. Remove it, or set `task` under `dataset`."
        )


def _for_its_task(study: Study, data: DataSource) -> Study:
    analysis = study.analysis
    fits = (analysis.primary in REGRESSION_METRICS) == bool(data.target)
    if not fits and "primary" in analysis.model_fields_set:
        task = "regression" if data.target else "classification"
        raise InputError(
            f"in the study {study.name!r}, analysis.primary is `{analysis.primary}`, but the data "
            f"was read as a {task}. Remove `primary`, or set `task` under `dataset`."
        )
    if not data.target:
        return study
    default = float(f"{_EQUIVALENCE_MARGIN_IN_SDS * data.target.sd:.2g}")
    margins = {name: getattr(analysis.margins, name) or default for name in REGRESSION_METRICS}
    changes = {
        "primary": analysis.primary if fits else REGRESSION_METRICS[0],
        "margins": analysis.margins.model_copy(update=margins),
    }
    return study.model_copy(update={"analysis": analysis.model_copy(update=changes)})


def _check_size(study: Study) -> None:
    architectures, settings = len(study.architectures), len(conditions(study))
    trials = len(study.tuning.learning_rate) * study.tuning.seeds if study.tuning else 0
    if (runs := architectures * settings * (len(study.seeds) + trials)) > MAX_RUNS:
        raise InputError(
            f"the study {study.name!r} has {runs:,} runs, and the limit is {MAX_RUNS:,}. "
            "Use fewer seeds, architectures or conditions."
        )
    if (tests := math.comb(architectures, 2) * math.comb(settings, 2)) > MAX_INTERACTIONS:
        raise InputError(
            f"the study {study.name!r} has {tests:,} pairs of architectures × pairs of conditions, "
            f"and the limit is {MAX_INTERACTIONS:,}. Use fewer architectures, or `vary` less."
        )


def _design_networks(
    plan: Plan, condition: Condition, fits: Mapping[str, Network | InputError]
) -> None:
    """Check the networks of one condition, and keep the fits of the user's own models."""
    study, data = condition.study, plan.data_under(condition)
    problems, size = [], study.training.batch_size
    parts = (data.train_examples, plan.data_under(condition, for_trials=True).train_examples)
    leaves_one = any((examples - 1) % size == 0 for examples in parts)
    for name, each in study.architectures.items():
        try:
            if isinstance(each, OwnModel):
                if isinstance(network := fits[fitting_key(each, condition)], InputError):
                    raise network
                plan.fitted[fitting_key(each, condition)] = network
            else:
                network = FAMILIES[family_name(each)].design(each, data, study.training)
            if max(network.widths) > MAX_WIDTH:
                raise InputError(
                    f"needs a layer of {max(network.widths):,} units, and the limit is "
                    f"{MAX_WIDTH:,}. Lower its budget, or raise its depth."
                )
            if leaves_one and not network.takes_one:
                raise InputError(
                    f"cannot train on a single example, and batches of {size:,} leave one. "
                    "Choose another batch_size."
                )
        except InputError as error:
            problems.append(f"architectures.{name} {error}")
    if problems:
        raise InputError(f"in the study {study.name!r}, " + "\n".join(problems))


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
        layers[arm.condition] += len(arm.network.widths)
    if (most := max(layers.values())) > measures.MAX_SIMILARITY_LAYERS:
        raise InputError(
            f"the study {plan.study.name!r} has {most:,} hidden layers in all, and the limit for "
            f"`inside: similarity` is {measures.MAX_SIMILARITY_LAYERS}. Remove that, or some "
            "architectures."
        )


def _check_exact(plan: Plan, measure: str) -> None:
    where = f"in the study {plan.study.name!r}"
    if not (arms := [arm for arm in plan.arms if is_piecewise_linear(arm.spec)]):
        raise InputError(
            f"{where}, `inside: {measure}` needs an MLP with ReLUs and without layer_norm, and "
            f"there is none. Remove `{measure}`."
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
