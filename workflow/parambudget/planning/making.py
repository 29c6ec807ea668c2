"""From a study to its plan: what can only be filled in or refused once the data is known."""

import math

from parambudget.data.source import DataSource
from parambudget.errors import InputError
from parambudget.planning.budget import smallest_budget
from parambudget.planning.data import find_source
from parambudget.planning.fingerprint import training_code
from parambudget.planning.plan import Plan
from parambudget.study.conditions import Condition, conditions
from parambudget.study.model import MAX_HIDDEN_PARAMETERS, MAX_WIDTH, Shape, Study

MAX_RUNS = 50_000
MAX_INTERACTIONS = 100_000

_REGRESSION_METRICS = ("test_rmse", "rmse_gap")
_MARGIN_IN_TARGET_SDS = 0.01


def make_plan(study: Study) -> Plan:
    _check_size(study)
    data = find_source(study)
    code = study.training_code or training_code()
    plan = Plan(study=_for_its_task(study, data), data=data, training_code=code)
    for condition in conditions(study):
        _check_budgets(plan, condition)
        _check_networks(plan, condition)
    return plan


def _for_its_task(study: Study, data: DataSource) -> Study:
    analysis = study.analysis
    fits = (analysis.primary in _REGRESSION_METRICS) == bool(data.target)
    if not fits and "primary" in analysis.model_fields_set:
        task = "regression" if data.target else "classification"
        raise InputError(
            f"in the study {study.name!r}, analysis.primary is `{analysis.primary}`, but the data "
            f"was read as a {task}. Remove `primary`, or set `task` under `dataset`."
        )
    if not data.target:
        return study
    default = float(f"{_MARGIN_IN_TARGET_SDS * data.target.sd:.2g}")
    margins = {name: getattr(analysis.margins, name) or default for name in _REGRESSION_METRICS}
    changes = {
        "primary": analysis.primary if fits else _REGRESSION_METRICS[0],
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


def _check_budgets(plan: Plan, condition: Condition) -> None:
    frame = plan.frame(condition)
    problems = [
        f"architectures.{name} has a budget of {shape.budget:,}, too small for depth {shape.depth} "
        f"with {frame.inputs:,} inputs and {frame.outputs:,} outputs. "
        f"The smallest that works is {smallest:,}."
        for name, shape in condition.study.architectures.items()
        if isinstance(shape, Shape)
        and (shape.budget or 0) < (smallest := smallest_budget(shape, frame))
    ]
    if problems:
        raise InputError(f"in the study {plan.study.name!r}, " + "\n".join(problems))


def _check_networks(plan: Plan, condition: Condition) -> None:
    frame = plan.frame(condition)
    for name, widths in plan.widths(condition).items():
        whose = f"in the study {plan.study.name!r}, architectures.{name}"
        hidden = int(frame.count(widths) - frame.output_layer(widths[-1]))
        if hidden > MAX_HIDDEN_PARAMETERS:
            raise InputError(
                f"{whose} has {hidden:,} parameters in its hidden layers, and the limit is "
                f"{MAX_HIDDEN_PARAMETERS:,}. Make it smaller."
            )
        if min(widths) < frame.narrowest:
            raise InputError(
                f"{whose} has a layer of one unit, which layer_norm makes constant. Widen it."
            )
        if max(widths) > MAX_WIDTH:
            raise InputError(
                f"{whose} needs a layer of {max(widths):,} units, and the limit is {MAX_WIDTH:,}. "
                "Lower its budget, or raise its depth."
            )
