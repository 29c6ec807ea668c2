"""What the report says about data that was read or generated."""

from markupsafe import Markup

from parambudget.data.account import ColumnAccount
from parambudget.report.facts.data import DatasetProtocol
from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import (
    Table,
    bullets,
    definitions,
    element,
    folded,
    titled,
    with_code,
)
from parambudget.report.pieces import Piece
from parambudget.report.prose import TEMPLATES
from parambudget.report.wording import MISSING, amount, axis_label, capitalised, listed, significant


def data_section(inputs: DatasetInputs) -> list[Markup]:
    if "" in inputs.by_data():
        return _described(inputs)
    return [folded(name, *_described(part)) for name, part in inputs.by_data().items()]


def _described(inputs: DatasetInputs) -> list[Markup]:
    profile, data = inputs.profile, inputs.data
    assert profile
    account, left_out = profile.account, profile.account.all_left_out()
    overview = [
        *(("Source", file) for file in account.files),
        ("Task", f"{capitalised(inputs.task.title)}, {account.task}"),
        (
            "Examples",
            f"{data.train_examples:,} for training and {data.test_examples:,} for the test",
        ),
        ("Split", TEMPLATES.text("splits.txt:in_full", dataset=DatasetProtocol.of(inputs))),
        ("Inputs", f"{data.inputs:,}. {account.inputs}"),
        ("Left out", bullets(map(with_code, left_out)) if left_out else "Nothing"),
    ]
    if not inputs.source.context:
        in_both = TEMPLATES.text("splits.txt:in_both_parts", profile=profile)
        overview.insert(-2, ("In both parts", in_both))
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
            *(amount(m, b.score(m)) for m in metrics),
        ]
        for b in inputs.all_baselines.values()
    ]
    return [
        definitions(overview),
        titled(
            "Baselines",
            Table(["Model", "", *map(axis_label, metrics)], baselines, 2).without_empty_columns(),
        ),
        titled("Classes", Table(["Class", "Training examples", "Test examples"], classes)),
        titled("Columns", columns),
    ]


def _column(column: ColumnAccount) -> list[str]:
    details: list[str] = [with_code(column.note)]
    if column.fill is not None:
        details.append(_scale(column))
        if column.missing:
            marked = ", and marked by a second input" if column.marks_gaps else ""
            details.append(f"missing as {significant(column.fill)}{marked}")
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


def _samples(inputs: DatasetInputs) -> Markup:
    def shown(part: DatasetInputs) -> Markup:
        rows = part.table("samples")[["architecture", "sample"]].to_numpy()
        return definitions((name, element("pre", text, kind="sample")) for name, text in rows)

    *others, last = inputs.by_condition()
    heading = element("p", f"With {last.condition}:") if others else Markup()
    return Markup().join([heading, shown(last), *(folded(p.condition, shown(p)) for p in others)])


PIECES: list[Piece[DatasetInputs]] = [
    Piece("samples", _samples),
    Piece("data", lambda inputs: Markup().join(data_section(inputs))),
]
