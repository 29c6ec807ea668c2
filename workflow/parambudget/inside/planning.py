"""What `inside` adds to the planning of a study: its refusals, and the runs to replay.

The Snakefile imports this, so its imports must stay light.
"""

import math
from collections import Counter

from parambudget.inside import measures
from parambudget.inside.measures import is_piecewise_linear
from parambudget.inside.traces import epochs_between_probes, has_current_trace, read_trace
from parambudget.planning.backlog import Backlog
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.planning.needs import Replay
from parambudget.planning.plan import StudyPlan
from parambudget.planning.tuning import with_choices
from parambudget.records.specs import PlannedRun, RunSpec
from parambudget.store.runs import RunStore
from parambudget.system.errors import InputError

_SECONDS_OF_A_PROBE = 0.135


def _probing_seconds(spec: RunSpec) -> float:
    """The time that the probes of a replay take. They run on the CPU, one run at a time."""
    probes = 1 + math.ceil(spec.epochs / epochs_between_probes(spec.epochs))
    return probes * _SECONDS_OF_A_PROBE


PROBING_REPLAY = Replay(extra_seconds=_probing_seconds, is_done=has_current_trace)


def is_replayed(run: PlannedRun) -> bool:
    return not (run.is_trial or run.spec.split)


def runs_to_replay(plan: StudyPlan, backlog: Backlog, store: RunStore) -> list[str]:
    """The runs of the first split that lack their gradients, by their ids in the plan."""
    if "gradients" not in plan.study.inside:
        return []
    missing = set(backlog.missing)
    runs = list(filter(is_replayed, plan.runs_by_id.values()))
    stored = [run for run in runs if run.id not in missing]
    real_ids = {
        run.id: real.id for run, real in zip(stored, with_choices(stored, store), strict=True)
    }
    if plan.has_current_code:
        return [
            r.id for r in runs if r.id in missing or not has_current_trace(store, real_ids[r.id])
        ]
    if not all(read_trace(store, run) for run in real_ids.values()):
        raise InputError(
            f"inside: gradients need a replay, and the code {plan.training_code} is gone. "
            "Remove `gradients`, or `training_code`."
        )
    return []


def require_measurable(plan: StudyPlan) -> None:
    """Refuse a measure that cannot be taken, before anything is trained."""
    for dataset in plan.datasets:
        _check_measures(dataset)


def _check_measures(plan: DatasetPlan) -> None:
    study = plan.study
    if "similarity" in study.inside:
        _check_similarity(plan)
    if "bounds" in study.inside and not plan.task.counts_right_answers:
        raise InputError(
            f"in the study {study.name!r}, `inside: bounds` needs a loss that is bounded, and the "
            f"{plan.task.loss} of a {plan.task.name} is not. Remove `bounds`."
        )
    for measure in ("regions", "fits"):
        if measure in study.inside:
            _check_exact(plan, measure)


def _check_similarity(plan: DatasetPlan) -> None:
    layers: Counter[str] = Counter()
    for arm in plan.arms:
        if not arm.split:
            layers[arm.condition] += len(arm.network.widths)
    if (most := max(layers.values())) > measures.MAX_SIMILARITY_LAYERS:
        raise InputError(
            f"the study {plan.study.name!r} has {most:,} hidden layers in all, and the limit for "
            f"`inside: similarity` is {measures.MAX_SIMILARITY_LAYERS}. Remove that, or some "
            "architectures."
        )


def _check_exact(plan: DatasetPlan, measure: str) -> None:
    where = f"in the study {plan.study.name!r}"
    arms = [arm for each in plan.arms for arm in each.possible if is_piecewise_linear(arm.spec)]
    if not any(all(is_piecewise_linear(arm.spec) for arm in each.possible) for each in plan.arms):
        needs = f"{where}, `inside: {measure}` needs an MLP with ReLUs and without layer_norm"
        if arms:
            raise InputError(
                f"{needs}, but tuning may change either. Take `activation` and `layer_norm` out "
                f"of `tuning`, or remove `{measure}`."
            )
        raise InputError(f"{needs}, and there is none. Remove `{measure}`.")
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
