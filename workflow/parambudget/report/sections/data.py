"""What the report says about data that was read or generated."""

import math
from itertools import starmap

from markupsafe import Markup

from parambudget.data.account import ColumnAccount
from parambudget.data.profile import Profile
from parambudget.report.inputs import Baseline, ReportInputs
from parambudget.report.markup import Table, bullets, facts, folded, titled, with_code
from parambudget.report.procedure import metric_sentence, split_sentences
from parambudget.report.section import Piece, ReportSection
from parambudget.report.wording import (
    MISSING,
    amount,
    axis_label,
    capitalised,
    counted,
    listed,
    significant,
    with_unit,
)


def data_section(inputs: ReportInputs) -> list[Markup]:
    if not inputs.origin.varied_data:
        return _described(inputs)
    return [folded(name, *_described(part)) for name, part in inputs.by_data().items()]


def _described(inputs: ReportInputs) -> list[Markup]:
    profile, data = inputs.profile, inputs.origin.data
    assert profile
    account, left_out = profile.account, profile.account.all_left_out()
    overview = [
        *(("Source", file) for file in account.files),
        ("Task", f"{capitalised(inputs.task.name)}, {account.task}"),
        (
            "Examples",
            f"{data.train_examples:,} for training and {data.test_examples:,} for the test",
        ),
        ("Split", split_sentences(inputs)),
        ("In both parts", _repeats(profile)),
        ("Inputs", f"{data.inputs:,}. {account.inputs}"),
        ("Left out", bullets(map(with_code, left_out)) if left_out else "Nothing"),
    ]
    if account.actions:
        overview.append(("Done by default", bullets(map(with_code, account.actions))))
    if inputs.study.splits > 1:
        overview.insert(2, ("Shown here", "The first split, but the baselines' means over all"))
    if rarer := profile.rarer_class:
        overview.append(
            ("Rarer class", f"“{rarer.label}”. Average precision is that of finding it.")
        )
    classes = [[c.label, f"{c.train:,}", f"{c.test:,}"] for c in profile.classes]
    columns = Table(
        ["Column", "Read as", "Details", "Missing"], [*map(_column, account.columns)], 3
    )
    metrics = inputs.task.test_metrics
    baselines = [
        [
            capitalised(b.model),
            b.note,
            *(amount(m, inputs.baseline_score(name, m)) for m in metrics),
        ]
        for name, b in inputs.all_baselines.items()
    ]
    return [
        facts(overview),
        titled(
            "Baselines",
            Table(["Model", "", *map(axis_label, metrics)], baselines, 2).without_empty_columns(),
        ),
        titled("Classes", Table(["Class", "Training examples", "Test examples"], classes)),
        titled("Columns", columns),
    ]


def data_findings(inputs: ReportInputs) -> list[str]:
    if not (profile := inputs.profile):
        return []

    def scored(name: str, baseline: Baseline) -> str:
        if math.isnan(score := inputs.baseline_score(name, metric)):
            return ""
        rough = " (a rough fit)" if baseline.is_rough else ""
        return f"{with_unit(metric, score)} for {baseline.model}{rough}"

    metric = inputs.test_metric
    scores = listed(filter(None, starmap(scored, inputs.baselines.items())))
    return [
        f"For scale, the {metric.words} is {scores}." * bool(scores),
        metric_sentence(inputs),
        profile.account.published,
    ]


def _repeats(profile: Profile) -> str:
    if not profile.repeated_inputs:
        return "No test example has a training example's inputs."
    return (
        f"The inputs of {counted(profile.repeated_inputs, 'test example')} also stand in the "
        f"training part, {profile.repeated_rows:,} of them with the same target."
    )


def _column(column: ColumnAccount) -> list[str]:
    details: list[str] = [with_code(column.note)]
    if column.fill is not None:
        details.append(_scale(column))
        marked = ", and marked by a second input" * column.marks_gaps
        details.append(f"missing as {significant(column.fill)}{marked}" if column.missing else "")
    if column.categories:
        names = ("(missing)" if name is None else name for name in column.categories)
        details.append(f"{len(column.categories):,}: {listed(names)}")
    missing = f"{column.missing:,}" if column.kind in ("number", "categories") else MISSING
    return [column.name, column.kind, Markup("; ").join(filter(None, details)), missing]


def _scale(column: ColumnAccount) -> str:
    if ends := column.quantiles[:1] + column.quantiles[-1:]:
        return f"by rank, from {' to '.join(map(significant, ends))}"
    figures = {"median": column.fill, "spread": column.spread}
    if column.spread is None:
        figures = {"mean": column.mean, "SD": column.sd}
    return ", ".join(f"{name} {significant(value or 0)}" for name, value in figures.items())


SECTION = ReportSection(
    """## The data

    As it was read or made. `data.json` has all of this in full.""",
    Piece("data", lambda inputs: Markup().join(data_section(inputs))),
    when=lambda inputs: inputs.profile,
)
