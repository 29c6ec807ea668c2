"""Cautions that the trained runs call for: on verdicts that mean little, and on the runs."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from parambudget.analysis.groups import groups_of
from parambudget.analysis.statistics import is_far_from_normal
from parambudget.records.cautions import Caution
from parambudget.report.cautions.design import about
from parambudget.report.inputs import ReportInputs
from parambudget.report.wording import amount, capitalised, counted, listed, with_unit
from parambudget.tasks import CLASSIFICATION

_NEAR_POINTS = 0.02  # of a score
_NEAR_SHARE = 0.1  # of the trivial baseline's errors
_NEAR_ERROR = 0.02  # of the trivial baseline's
_UNEQUAL_CLASSES = 0.7  # the share of the commonest
_OVERFIT_POINTS = 0.1
_OVERFIT_SDS = 0.2  # of the target
_OVERFIT_RATIO = 1.5  # of test to training error


def on_verdicts(inputs: ReportInputs) -> list[Caution]:
    """The cautions on the results of one condition."""
    finished = inputs.summary[inputs.summary["seeds"] > 0].set_index("architecture")
    if finished.empty:
        return []
    if finished[f"{inputs.primary.name}_mean"].isna().all():
        return list(_without_a_value(inputs))
    checks = [_near_trivial, _wide_margin]
    has_winner = inputs.pairs(inputs.primary)["verdict"].isin(["better", "worse"]).any()
    # Random labels are there to be overfitted.
    if has_winner and inputs.primary.measure and not inputs.study.training.random_labels:
        checks += [_below_linear, _overfitted]
    return [caution for check in checks for caution in check(inputs, finished)]


def _without_a_value(inputs: ReportInputs) -> Iterator[Caution]:
    if inputs.primary.measure:
        yield about(
            "undefined_metric",
            list(inputs.study.architectures),
            f"The {inputs.primary.words} has no value, as when all test examples have the same "
            "target. Change the split with `test_share` or `split_seed`, or choose another "
            "`primary`.",
        )


def _tune(inputs: ReportInputs) -> str:
    return "change the lists under `tuning`" if inputs.study.is_tuned else "add `tuning`"


def _best(inputs: ReportInputs, summary: pd.DataFrame) -> tuple[str, float]:
    means = summary[f"{inputs.primary.name}_mean"]
    name = means.idxmax() if inputs.primary.higher_is_better else means.idxmin()
    return str(name), float(means[str(name)])


def _near_trivial(inputs: ReportInputs, summary: pd.DataFrame) -> Iterator[Caution]:
    if not (inputs.profile and inputs.primary.measure):
        return
    metric, (name, best), trivial = (
        inputs.primary,
        _best(inputs, summary),
        inputs.all_baselines["trivial"],
    )
    score, is_accuracy = inputs.baseline_score("trivial", metric), metric == CLASSIFICATION.test
    if metric.higher_is_better:
        is_near = best - score < max(_NEAR_POINTS, _NEAR_SHARE * (1 - score) * is_accuracy)
    else:
        is_near = best > (1 - _NEAR_ERROR) * score
    if not is_near:
        return
    remedy = f"Raise `epochs` or {_tune(inputs)}, and check that the inputs can tell the target."
    if is_accuracy and score > _UNEQUAL_CLASSES:
        remedy = "With classes so unequal, choose another `primary`, such as `test_auroc`."
    yield about(
        "near_trivial",
        list(summary.index),
        f"Always predicting {trivial.model} gives a {metric.words} of "
        f"{with_unit(metric, score)}, and the best network, {name}, "
        f"{with_unit(metric, best)}. So the verdicts say little. {remedy}",
    )


def _below_linear(inputs: ReportInputs, summary: pd.DataFrame) -> Iterator[Caution]:
    if not inputs.profile:
        return
    metric, (name, best), linear = (
        inputs.primary,
        _best(inputs, summary),
        inputs.all_baselines["linear"],
    )
    score = inputs.baseline_score("linear", metric)
    lead = score - best if metric.higher_is_better else best - score
    if lead > inputs.equivalence_margin(metric):
        yield about(
            "below_linear",
            list(summary.index),
            f"Every network loses to {linear.model}, whose {metric.words} is "
            f"{with_unit(metric, score)}; the best, {name}, has {with_unit(metric, best)}. "
            f"A winner among them may only be trained less badly. {capitalised(_tune(inputs))}"
            f"{', and add `patience`' * (not inputs.stops_early)}.",
        )


def _overfitted(inputs: ReportInputs, summary: pd.DataFrame) -> Iterator[Caution]:
    task, target = inputs.task, inputs.origin.data.target
    test, train = (summary[f"{part}_{task.score}_mean"] for part in ("test", "train"))
    tested, trained = (test, train) if target else (1 - test, 1 - train)
    least = _OVERFIT_SDS * target.sd if target else _OVERFIT_POINTS
    if ((tested - trained >= least) & (tested >= _OVERFIT_RATIO * trained)).all():
        name = str((tested - trained).idxmin())
        remedy = f"{'`patience`, ' * (not inputs.stops_early)}`weight_decay` or `dropout`"
        yield about(
            "overfitting",
            list(summary.index),
            f"Every network overfits badly: even {name} has a training {task.words} of "
            f"{with_unit(task.test, train[name])}, against {with_unit(task.test, test[name])} on "
            f"the test. The winner may only overfit more slowly. Add {remedy}.",
        )


def _wide_margin(inputs: ReportInputs, summary: pd.DataFrame) -> Iterator[Caution]:
    metric = inputs.primary
    means = summary[f"{metric.name}_mean"]
    is_score = metric.is_share and metric.higher_is_better
    sizes = 1 - means if is_score else means.abs()
    inside = sizes[sizes < inputs.equivalence_margin(metric)]
    if len(inside) > 1 and inputs.pairs(metric)["p_adjusted"].notna().any():
        words = f"shortfall in {metric.words}" if is_score else metric.words
        words = "error rate" if metric == CLASSIFICATION.test else words
        yield about(
            "wide_margin",
            list(inside.index),
            f"Equivalence within {inputs.equivalence_words(metric)} says little here, since that "
            f"margin is larger than the mean {words} of {listed(inside.index)}, which is at most "
            f"{amount(metric, inside.max())} {metric.unit}. Lower "
            f"`{metric.name}` under `analysis.margins`.",
        )


def on_runs(inputs: ReportInputs) -> list[Caution]:
    """The cautions on the whole study."""
    checks = (_diverged, _unreached, _not_normal, _mixed_environments, _inexact_replays)
    return [caution for check in checks for caution in check(inputs)]


def _diverged(inputs: ReportInputs) -> Iterator[Caution]:
    counts = inputs.summary.groupby("architecture", sort=False)["diverged"].sum()
    if len(counts := counts[counts > 0]):
        where = listed(f"{count} of {name}" for name, count in counts.items())
        yield about(
            "diverged",
            list(counts.index),
            f"{counts.sum():,} of {counted(len(inputs.runs), 'run')} diverged ({where}). Diverged "
            "runs enter no mean, and the other seeds beside them are not tested. Lower the "
            f"`learning_rate`, or {_tune(inputs)}.",
        )


def _unreached(inputs: ReportInputs) -> Iterator[Caution]:
    if not inputs.primary.is_steps:
        return
    runs = inputs.runs[inputs.runs["steps"].notna() & inputs.runs["steps_to_threshold"].isna()]
    if len(runs):
        yield about(
            "unreached_threshold",
            list(runs["architecture"]),
            f"{len(runs):,} of {counted(len(inputs.runs), 'run')} never reached the threshold "
            f"({listed(runs['architecture'].unique())}). Such a run counts at the length of "
            "training, so a mean with it is a lower bound. Raise `epochs`, or lower `threshold`.",
        )


def _not_normal(inputs: ReportInputs) -> Iterator[Caution]:
    groups = [(p, g) for p in inputs.by_condition() for g in groups_of(p.runs, inputs.primary)]
    odd = [(p, g.name) for p, g in groups if is_far_from_normal(g.values, len(groups))]
    # Over splits, the tests assume that of the differences and not of the scores.
    if (
        odd
        and inputs.study.splits == 1
        and inputs.pairs(inputs.primary)["p_adjusted"].notna().any()
    ):
        yield about(
            "not_normal",
            [name for _, name in odd],
            f"In {inputs.primary.words}, the seeds of {listed((_named(*o) for o in odd), most=4)} "
            "are far from the normal spread that the tests assume. Take those p-values and "
            "intervals as rough, and look at the single seeds. More `seeds` make them sounder.",
        )


def _named(part: ReportInputs, architecture: str) -> str:
    return f"{architecture} ({part.condition})" if part.condition else architecture


def _mixed_environments(inputs: ReportInputs) -> Iterator[Caution]:
    # Which engine trains a network is no accident, but the release of its libraries is.
    engines = inputs.provenance.engines
    releases = Counter(engine.partition(" ")[0] for engine in engines)
    kinds = {
        "devices": inputs.provenance.devices,
        "engines": [engine for engine in engines if releases[engine.partition(" ")[0]] > 1],
    }
    if mixed := [f"{kind}: {listed(values)}" for kind, values in kinds.items() if len(values) > 1]:
        yield Caution(
            "mixed_environments",
            inputs.folder.provenance.name,
            f"The runs mix {'; and '.join(mixed)}. One machine would not repeat them to the digit. "
            "For that, train them all on one `device`, in a new folder.",
        )


def _inexact_replays(inputs: ReportInputs) -> Iterator[Caution]:
    if (gradients := inputs.inside.get("gradients")) is None:
        return
    if len(rows := gradients[~gradients["exact_replay"].astype(bool)]):
        yield about(
            "inexact_replay",
            list(rows["architecture"]),
            f"{rows['run'].nunique():,} of {counted(gradients['run'].nunique(), 'replay')} ended "
            "at other weights than the stored run, as happens on a GPU, another processor or other "
            "libraries. So their gradients are not those of the very runs in Table 1. For those, "
            "train and replay with `device: cpu` on one machine.",
        )
