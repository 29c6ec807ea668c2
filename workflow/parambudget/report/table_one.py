"""A study's Table 1 and its caption."""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import median_low

from markupsafe import Markup

from parambudget.planning.arms import Arm
from parambudget.report.inputs import Baseline, DatasetInputs, StudyInputs
from parambudget.report.markup import element, table
from parambudget.report.paper_table import (
    BaselineRow,
    Baselines,
    PaperTable,
    of_architectures,
    of_datasets,
)
from parambudget.report.statements import stated
from parambudget.report.wording import MISSING, capitalised
from parambudget.tasks.metrics import Metric


def table_one(inputs: StudyInputs) -> PaperTable:
    if not (dataset := inputs.lone_dataset):
        return PaperTable.stacked({p.condition: _of_datasets(p) for p in inputs.by_condition()})
    # Conditions with the same data have the same baselines, which then stand once, at the end.
    parts, has_one_kind = dataset.by_condition(), len(dataset.by_data()) == 1
    return PaperTable.stacked(
        {
            p.condition: _of_architectures(p, dataset, p is parts[-1] or not has_one_kind)
            for p in parts
        }
    )


def _of_architectures(
    inputs: DatasetInputs, whole: DatasetInputs, with_baselines: bool
) -> PaperTable:
    def column(words: Callable[[Arm], str]) -> list[str]:
        return [MISSING if arm.is_estimator else words(arm) for arm in inputs.arms]

    facts = {"Parameters": column(lambda arm: f"{arm.network.size.parameters:,}")}
    if inputs.source.context or any(arm.count == "non_embedding" for arm in whole.arms):
        facts["Non-embedding"] = column(lambda arm: f"{arm.network.size.non_embedding:,}")
    if inputs.source.context:
        for header, name in (("Tokens", "tokens_mean"), ("Training FLOPs", "training_flops_mean")):
            facts[header] = list(map(_with_a_prefix, inputs.summary[name]))
    elif whole.has_other_families or any(arm.count == "flops" for arm in whole.arms):
        facts["FLOPs"] = column(lambda arm: f"{arm.network.size.flops:,}")
    else:
        facts = {"Layers": column(_layers)} | facts
    # Baselines that stand once for several conditions have no one verdict.
    are_marked = len(whole.by_condition()) == 1 or len(whole.by_data()) > 1

    def baselines(metric: Metric) -> Baselines:
        return {
            capitalised(each.title.removeprefix("the ")): _row(each, metric, are_marked)
            for each in inputs.baselines.values()
            if with_baselines and metric.measure
        }

    beside, usual = None, inputs.task.test
    if inputs.primary.measure == "loss":  # which few readers have a feeling for
        beside = replace(inputs.results, metric=usual), baselines(usual)
    return of_architectures(inputs.results, facts, baselines(inputs.primary), beside)


def _row(baseline: Baseline, metric: Metric, is_marked: bool = True) -> BaselineRow:
    pairs = baseline.pairs[baseline.pairs["metric"] == metric.name]
    # Without a name, since an architecture may have that of a baseline.
    return BaselineRow(baseline.scores(metric), pairs.assign(b="") if is_marked else None)


def _with_a_prefix(count: float) -> str:
    if math.isnan(count):
        return MISSING
    thousands = int(math.log10(max(1, float(f"{count:.3g}")))) // 3
    return f"{count / 1000**thousands:.3g}{' kMGTPEZY'[thousands].strip()}"


def _layers(arm: Arm) -> str:
    widths = arm.network.widths
    return f"{len(widths)} × {'–'.join(dict.fromkeys(map(str, (min(widths), max(widths)))))}"


def _of_datasets(inputs: StudyInputs) -> PaperTable:
    datasets = inputs.datasets
    baselines = {
        dataset.name: {
            capitalised(baseline.title if name == "boosted_trees" else name): _row(
                baseline, dataset.primary
            )
            for name, baseline in dataset.baselines.items()
            if name != "trivial" or dataset.results.is_trivial
        }
        for dataset in datasets
    }
    counts = zip(*(dataset.parameters["parameters"] for dataset in datasets), strict=True)
    return of_datasets(
        {dataset.name: dataset.results for dataset in datasets},
        inputs.overall,
        baselines,
        len({dataset.primary for dataset in datasets}) > 1,
        [f"{median_low(own):,}" for own in counts],
    )


def table_one_caption(inputs: StudyInputs, shown: PaperTable) -> str:
    return stated("table_one.txt", inputs, table=shown)


def table_one_html(inputs: StudyInputs) -> Markup:
    shown = table_one(inputs)
    caption = element("p", element("b", "Table 1. "), table_one_caption(inputs, shown))
    return caption + table(shown.cells, kind="narrow")
