"""Cautions that the trained runs call for: on verdicts that mean little, and on the runs."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from parambudget.analysis.groups import groups_of
from parambudget.analysis.statistics import is_far_from_normal
from parambudget.records.cautions import Caution
from parambudget.report.cautions.writer import CautionWriter
from parambudget.report.inputs import DatasetInputs, StudyInputs

_NEAR_POINTS = 0.02  # of a score
_NEAR_SHARE = 0.1  # of the trivial baseline's errors
_NEAR_ERROR = 0.02  # of the trivial baseline's
_UNEQUAL_CLASSES = 0.7  # the share of the commonest
_OVERFIT_POINTS = 0.1
_OVERFIT_SDS = 0.2  # of the target
_OVERFIT_RATIO = 1.5  # of test to training error

_caution = CautionWriter("cautions/outcome.txt")


def on_verdicts(inputs: DatasetInputs) -> list[Caution]:
    """The cautions on the results of one condition."""
    finished = inputs.summary[inputs.summary["seeds"] > 0].set_index("architecture")
    if finished.empty:
        return []
    if finished[f"{inputs.primary.name}_mean"].isna().all():
        return list(_without_a_value(inputs))
    networks = finished[finished.index.isin(inputs.study.networks)]
    cautions = [*_near_trivial(inputs, networks)] if len(networks) else []
    cautions += _wide_margin(inputs, finished)
    has_winner = inputs.pairs(inputs.primary)["verdict"].isin(["better", "worse"]).any()
    # Random labels are there to be overfitted.
    if (
        has_winner
        and inputs.primary.measure
        and len(networks)
        and not inputs.study.training.random_labels
    ):
        cautions += (*_below_linear(inputs, networks), *_overfitted(inputs, networks))
    return cautions


def _without_a_value(inputs: DatasetInputs) -> Iterator[Caution]:
    if inputs.primary.measure:
        yield _caution("undefined_metric", inputs.study.architectures, metric=inputs.primary)


def _best(inputs: DatasetInputs, summary: pd.DataFrame) -> tuple[str, float]:
    means = summary[f"{inputs.primary.name}_mean"]
    name = means.idxmax() if inputs.primary.higher_is_better else means.idxmin()
    return str(name), float(means[str(name)])


def _near_trivial(inputs: DatasetInputs, summary: pd.DataFrame) -> Iterator[Caution]:
    if not (trivial := inputs.baselines.get("trivial")):
        return
    metric, (name, best) = inputs.primary, _best(inputs, summary)
    score, is_accuracy = trivial.score(metric), metric.measure == "accuracy"
    if is_accuracy:
        is_near = best - score < max(_NEAR_POINTS, _NEAR_SHARE * (1 - score))
    elif metric.higher_is_better:
        is_near = best - score < _NEAR_POINTS
    else:
        is_near = best > (1 - _NEAR_ERROR) * score
    if is_near:
        yield _caution(
            "near_trivial",
            summary.index,
            metric=metric,
            model=trivial.model,
            score=score,
            best=name,
            best_score=best,
            length="steps" if inputs.study.has_steps else "epochs",
            has_unequal_classes=is_accuracy and score > _UNEQUAL_CLASSES,
            is_tuned=inputs.study.is_tuned,
            stops_early=inputs.stops_early,
        )


def _below_linear(inputs: DatasetInputs, summary: pd.DataFrame) -> Iterator[Caution]:
    if not (linear := inputs.baselines.get("linear")):
        return
    metric, (name, best) = inputs.primary, _best(inputs, summary)
    score = linear.score(metric)
    lead = score - best if metric.higher_is_better else best - score
    if lead > inputs.equivalence_margin(metric):
        yield _caution(
            "below_linear",
            summary.index,
            metric=metric,
            model=linear.model,
            score=score,
            best=name,
            best_score=best,
            is_tuned=inputs.study.is_tuned,
            stops_early=inputs.stops_early,
        )


def _overfitted(inputs: DatasetInputs, summary: pd.DataFrame) -> Iterator[Caution]:
    task = inputs.task
    test, train = (summary[f"{part}_{task.score}_mean"] for part in ("test", "train"))
    tested, trained = test.map(task.test.error_of), train.map(task.test.error_of)
    spread = task.scale_of(task.gap, inputs.data)
    least = _OVERFIT_SDS * spread if spread else _OVERFIT_POINTS
    if ((tested - trained >= least) & (tested >= _OVERFIT_RATIO * trained)).all():
        name = str((tested - trained).idxmin())
        yield _caution(
            "overfitting",
            summary.index,
            task=task,
            least=name,
            train=train[name],
            test=test[name],
            stops_early=inputs.stops_early,
        )


def _wide_margin(inputs: DatasetInputs, summary: pd.DataFrame) -> Iterator[Caution]:
    metric = inputs.primary
    means = summary[f"{metric.name}_mean"]
    is_score = metric.is_share and metric.higher_is_better
    sizes = 1 - means if is_score else means.abs()
    inside = sizes[sizes < inputs.equivalence_margin(metric)]
    if len(inside) > 1 and inputs.pairs(metric)["p_adjusted"].notna().any():
        yield _caution(
            "wide_margin",
            inside.index,
            metric=metric,
            margin=inputs.equivalence_words(metric),
            names=inside.index,
            largest=inside.max(),
            is_score=is_score,
        )


def on_runs(inputs: DatasetInputs) -> list[Caution]:
    """The cautions on a dataset's runs under all conditions."""
    return [caution for check in (_diverged, _unreached, _not_normal) for caution in check(inputs)]


def _diverged(inputs: DatasetInputs) -> Iterator[Caution]:
    counts = inputs.summary.groupby("architecture", sort=False)["diverged"].sum()
    if len(counts := counts[counts > 0]):
        yield _caution(
            "diverged",
            counts.index,
            counts=counts.to_dict(),
            runs=len(inputs.runs),
            is_tuned=inputs.study.is_tuned,
        )


def _unreached(inputs: DatasetInputs) -> Iterator[Caution]:
    if not inputs.primary.is_steps:
        return
    runs = inputs.runs[inputs.runs["steps"].notna() & inputs.runs["steps_to_threshold"].isna()]
    if names := list(runs["architecture"].unique()):
        yield _caution(
            "unreached_threshold", names, count=len(runs), runs=len(inputs.runs), names=names
        )


def _not_normal(inputs: DatasetInputs) -> Iterator[Caution]:
    # Over splits, the tests assume that of the differences and not of the scores.
    if inputs.study.splits > 1 or inputs.pairs(inputs.primary)["p_adjusted"].isna().all():
        return
    groups = [
        each
        for part in inputs.by_condition()
        for each in zip(part.arms, groups_of(part.runs, inputs.primary), strict=True)
    ]
    if odd := [arm for arm, group in groups if is_far_from_normal(group.values, len(groups))]:
        names = (arm.architecture for arm in odd)
        yield _caution("not_normal", names, metric=inputs.primary, arms=odd)


def on_environments(inputs: StudyInputs) -> Iterator[Caution]:
    # Which engine trains a network is no accident, but the release of its libraries is.
    engines = [*inputs.provenance.engines, *inputs.provenance.estimator_engines]
    releases = Counter(engine.partition(" ")[0] for engine in engines)
    kinds = {
        "devices": inputs.provenance.devices,
        "engines": [engine for engine in engines if releases[engine.partition(" ")[0]] > 1],
    }
    if mixed := {kind: values for kind, values in kinds.items() if len(values) > 1}:
        yield _caution("mixed_environments", [inputs.folder.provenance.name], mixed=mixed)
