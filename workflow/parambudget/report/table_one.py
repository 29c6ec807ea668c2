"""A study's Table 1 and its caption."""

from dataclasses import replace
from statistics import median_low

from markupsafe import Markup

from parambudget.planning.arms import Arm
from parambudget.report.inputs import DatasetInputs, StudyInputs
from parambudget.report.markup import element, table
from parambudget.report.paper_table import Baselines, PaperTable, of_architectures, of_datasets
from parambudget.report.statements import stated
from parambudget.report.wording import capitalised
from parambudget.tasks.metrics import Metric


def table_one(inputs: StudyInputs) -> PaperTable:
    if not (dataset := inputs.lone_dataset):
        return PaperTable.stacked({p.condition: _of_datasets(p) for p in inputs.by_condition()})
    # Conditions with the same data have the same baselines, which then stand once, at the end.
    parts, has_one_kind = dataset.by_condition(), len(dataset.by_data()) == 1
    return PaperTable.stacked(
        {p.condition: _of_architectures(p, p is parts[-1] or not has_one_kind) for p in parts}
    )


def _of_architectures(inputs: DatasetInputs, with_baselines: bool) -> PaperTable:
    sizes = [arm.network.size for arm in inputs.arms]
    facts = {"Parameters": [f"{size.parameters:,}" for size in sizes]}
    if inputs.has_other_families:
        facts["FLOPs"] = [f"{size.flops:,}" for size in sizes]
    else:
        facts = {"Layers": list(map(_layers, inputs.arms))} | facts

    def baselines(metric: Metric) -> Baselines:
        return {
            capitalised(each.model.removeprefix("the ")): each.scores(metric)
            for each in inputs.baselines.values()
            if with_baselines and metric.measure
        }

    beside, usual = None, inputs.task.test
    if inputs.primary.measure == "loss":  # which few readers have a feeling for
        beside = replace(inputs.results, metric=usual), baselines(usual)
    return of_architectures(inputs.results, facts, baselines(inputs.primary), beside)


def _layers(arm: Arm) -> str:
    widths = arm.network.widths
    return f"{len(widths)} × {'–'.join(dict.fromkeys(map(str, (min(widths), max(widths)))))}"


def _of_datasets(inputs: StudyInputs) -> PaperTable:
    datasets = inputs.datasets
    baselines = {
        dataset.name: {
            capitalised(name.replace("_", " ")): baseline.scores(dataset.primary)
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
