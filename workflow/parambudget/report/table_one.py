"""A study's Table 1 and its caption."""

from statistics import median_low

from markupsafe import Markup

from parambudget.planning.arms import Arm
from parambudget.report import paper_table
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, element, stacked, table
from parambudget.report.procedure import split_in_brief
from parambudget.report.set_up import dataset_name
from parambudget.report.wording import as_percent, capitalised, counted, listed

_SHORT_NAMES = {"linear": "Linear", "boosted_trees": "Boosted trees"}


def table_one(inputs: ReportInputs) -> Table:
    parts = inputs.by_condition()
    if inputs.datasets:
        return stacked({part.condition: _of_datasets(part) for part in parts})
    # Conditions with the same data have the same baselines, which then stand once, at the end.
    has_one_kind = len(inputs.by_data()) == 1
    return stacked(
        {p.condition: _of_architectures(p, p is parts[-1] or not has_one_kind) for p in parts}
    )


def _of_architectures(inputs: ReportInputs, with_baselines: bool) -> Table:
    sizes = [arm.network.size for arm in inputs.arms]
    facts = {"Parameters": [f"{size.parameters:,}" for size in sizes]}
    if inputs.has_other_families:
        facts["FLOPs"] = [f"{size.flops:,}" for size in sizes]
    else:
        facts = {"Layers": list(map(_layers, inputs.arms))} | facts
    baselines = {
        capitalised(each.model.removeprefix("the ")): inputs.baseline_scores(name, inputs.primary)
        for name, each in inputs.baselines.items()
        if with_baselines and inputs.primary.measure
    }
    return paper_table.of_architectures(inputs.results, facts, baselines)


def _layers(arm: Arm) -> str:
    widths = arm.network.widths
    return f"{len(widths)} × {'–'.join(dict.fromkeys(map(str, (min(widths), max(widths)))))}"


def _of_datasets(inputs: ReportInputs) -> Table:
    parts = inputs.datasets
    baselines = {
        dataset: {
            header: part.baseline_scores(name, part.primary)
            for name, header in _SHORT_NAMES.items()
            if name in part.baselines
        }
        for dataset, part in parts.items()
    }
    counts = zip(*(part.parameters["parameters"] for part in parts.values()), strict=True)
    return paper_table.of_datasets(
        {name: part.results for name, part in parts.items()},
        inputs.overall,
        baselines,
        len({part.primary for part in parts.values()}) > 1,
        [f"{median_low(own):,}" for own in counts],
    )


def table_one_caption(inputs: ReportInputs, shown: Table) -> str:
    parts, study = inputs.by_dataset(), inputs.study
    metrics = list(dict.fromkeys(part.primary for part in parts))
    runs = counted(len(study.seeds), "seed")
    runs = f"{inputs.split_count} splits with {runs} each" if study.splits > 1 else runs
    spread = "mean" if inputs.datasets else "mean ± standard deviation"
    over = f"{spread} over {runs}" if len(study.seeds) * study.splits > 1 else "one run each"
    if study.splits == 1:
        over += " on one split"
    elif all(part.has_fixed_test for part in parts):
        over += ", on one fixed test set"
    margin = "its dataset's margin" if inputs.datasets else inputs.equivalence_words(inputs.primary)
    has_failures = any(part.summary["diverged"].any() for part in parts)
    has_bounds = any(str(row[-1]).startswith("≥") for row in shown.rows)
    sentences = {
        f"{_subject(inputs)}: {over}; {paper_table.direction_words(metrics)}.": True,
        split_in_brief(inputs): not inputs.datasets,
        "Layers are hidden layers × their units.": "Layers" in shown.headers[:2],
        "FLOPs are those of one forward pass.": "FLOPs" in shown.headers[:3],
        paper_table.marks_sentence(shown, margin): True,
        paper_table.datasets_sentence(shown): bool(inputs.datasets),
        "Parameters are medians over the datasets.": bool(inputs.datasets),
        "A mean leaves out diverged runs, and is then never the best.": has_failures
        and not inputs.datasets,
        "A mean with ≥ counts runs that never got there at their length.": has_bounds,
        "The baselines are untuned, and enter no statistical test.": any(
            part.baselines and part.primary.measure for part in parts
        ),
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds and sentence)


def _subject(inputs: ReportInputs) -> str:
    metric = inputs.primary
    if inputs.datasets:
        metrics = dict.fromkeys(part.primary for part in inputs.datasets.values())
        kinds = (f"{m.words.removeprefix('test ')}{' (%)' * m.is_share}" for m in metrics)
        return f"Test {listed(kinds, last='or')} on {dataset_name(inputs)}"
    words = metric.words
    if metric.is_steps:
        words = f"steps to {as_percent(inputs.study.analysis.threshold)} training accuracy"
    target = f", predicting {inputs.target_name}" * (inputs.target_name != "the target")
    return f"{capitalised(words)} on {dataset_name(inputs)}{target}"


def table_one_html(inputs: ReportInputs) -> Markup:
    shown = table_one(inputs)
    caption = element("p", element("b", "Table 1. "), table_one_caption(inputs, shown))
    return caption + table(shown, kind="narrow")
