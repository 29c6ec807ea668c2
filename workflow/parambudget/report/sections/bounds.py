"""The bounds on the error, beside the errors that were observed."""

from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, paragraphs
from parambudget.report.section import Piece, ReportSection, measured, table_piece
from parambudget.report.wording import counted, percent


def bounds_table(inputs: ReportInputs) -> Table:
    def vacuity(count: int, runs: int) -> str:
        return "no" if not count else "yes" if count == runs else f"in {count} of {runs} runs"

    rows = [
        [
            name,
            f"{own['bits'].iloc[0]:,}",
            *(percent(own[column].mean()) for column in ("train_error", "count_bound")),
            vacuity(own["count_is_vacuous"].sum(), len(own)),
            *(percent(own[column].mean()) for column in ("test_error", "test_bound")),
        ]
        for name, own in inputs.inside["bounds"].groupby("architecture", sort=False)
    ]
    by_count = ["Bits", "Training error (%)", "Count bound (%)", "Vacuous?"]
    return Table(["Architecture", *by_count, "Test error (%)", "Test-set bound (%)"], rows)


def bounds_findings(inputs: ReportInputs) -> list[str]:
    if "bounds" not in inputs.inside or (rows := inputs.inside["bounds"]).empty:
        return []
    runs = rows.drop_duplicates("run")
    sentence = (
        f"The bound on the error that follows from the count is vacuous for "
        f"{runs['count_is_vacuous'].sum():,} of {counted(len(runs), 'run')}; its lowest is "
        f"{percent(runs['count_bound'].min())}%. The test-set bound lies at most "
        f"{percent((runs['test_bound'] - runs['test_error']).max())} points above the test error."
    )
    return [" ".join([sentence, *rows["note"].dropna().unique()])]


SECTION = ReportSection(
    r"""### Bounds on the error

    Both bounds assume examples that are drawn independently from one distribution, and each holds
    with $1 - \delta = 95\%$ for one run's network, not for all runs at once. Copied rows break that
    assumption, and a stratified split meets it only nearly. The table gives their means over seeds.

    **From the count.** A network that is stored in $b$ bits, 32 for each number, is one of at most
    $2^b$ classifiers. Hoeffding's inequality and a union bound over them give, for $n$ training
    examples,

    $$
    \text{true error} \le \text{training error} + \sqrt{\frac{b \, \ln(2) + \ln(1/\delta)}{2n}}
    $$

    however it was trained. This takes the architecture and the scaling of the inputs as fixed
    before the data was seen. A bound of 100% or more is *vacuous*: true, and of no use.

    **From the test set** (Langford, 2005). With $k$ errors on $m$ test examples, the bound is the
    $e$ at which

    $$
    \sum_{j=0}^{k} \binom{m}{j} e^j {(1 - e)}^{m - j} = \delta
    $$

    It needs no count, but a network that was chosen without a look at the test set.""",
    table_piece("bounds", bounds_table),
    Piece("on_the_bounds", lambda inputs: paragraphs(bounds_findings(inputs))),
    when=measured("bounds"),
)
