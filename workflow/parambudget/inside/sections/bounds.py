"""The bounds on the error, beside the errors that were observed."""

from parambudget.inside.sections import TEMPLATES
from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import Table, paragraphs
from parambudget.report.pieces import Piece, table_piece
from parambudget.report.wording import percent


def bounds_table(inputs: DatasetInputs) -> Table:
    def vacuity(count: int, runs: int) -> str:
        if count == 0:
            return "no"
        return "yes" if count == runs else f"in {count} of {runs} runs"

    rows = [
        [
            name,
            f"{own['bits'].iloc[0]:,}",
            *(percent(own[column].mean()) for column in ("train_error", "count_bound")),
            vacuity(own["count_is_vacuous"].sum(), len(own)),
            *(percent(own[column].mean()) for column in ("test_error", "test_bound")),
        ]
        for name, own in inputs.table("bounds").groupby("architecture", sort=False)
    ]
    by_count = ["Bits", "Training error (%)", "Count bound (%)", "Vacuous?"]
    return Table(["Architecture", *by_count, "Test error (%)", "Test-set bound (%)"], rows)


def bounds_findings(inputs: DatasetInputs) -> list[str]:
    if "bounds" not in inputs.study.inside or (rows := inputs.table("bounds")).empty:
        return []
    runs = rows.drop_duplicates("run")
    return TEMPLATES.paragraphs(
        "bounds.txt",
        runs=len(runs),
        vacuous=runs["count_is_vacuous"].sum(),
        lowest=runs["count_bound"].min(),
        largest_excess=(runs["test_bound"] - runs["test_error"]).max(),
        notes=rows["note"].dropna().unique(),
    )


PIECES: list[Piece[DatasetInputs]] = [
    table_piece("bounds", bounds_table),
    Piece("on_the_bounds", lambda inputs: paragraphs(bounds_findings(inputs))),
]
