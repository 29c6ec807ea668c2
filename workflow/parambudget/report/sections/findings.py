"""The report's first screen, with the question and its answer, and the findings that follow."""

from markupsafe import Markup

from parambudget.report.answer import question, under
from parambudget.report.closing import answer_html
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import bullets, element
from parambudget.report.pairs import advice_on_seeds, pair_sentences, scope_sentence
from parambudget.report.section import Piece, ReportSection
from parambudget.report.sections import comparisons, datasets, exchange, interactions
from parambudget.report.sections.bounds import bounds_findings
from parambudget.report.sections.data import data_findings
from parambudget.report.sections.fits import fits_findings
from parambudget.report.sections.gap import gap_findings
from parambudget.report.table_one import table_one_html
from parambudget.report.wording import as_percent, counted, listed, with_unit

_MOST_CONDITIONS = 3  # with sentences of their own


def further_findings(inputs: ReportInputs) -> list[str]:
    """What the answer leaves out. No sentence says more than a table does."""
    parts = inputs.by_condition()
    if inputs.datasets:
        results = [under(part.condition, *datasets.datasets_findings(part)) for part in parts]
        return list(filter(None, [*results, datasets.datasets_scope(inputs)]))
    if len(parts) == 1 and len(inputs.study.architectures) == 2:  # the answer has its one verdict
        results = [_means(inputs)]
    elif len(parts) <= _MOST_CONDITIONS:
        results = [under(part.condition, _means(part), *pair_sentences(part)) for part in parts]
    else:
        opening = f"Over all {len(parts)} conditions, in {inputs.primary.words}:"
        compared = list(filter(None, pair_sentences(inputs)))
        results = [" ".join([opening, *compared])] if compared else []
    sentences = [
        *results,
        scope_sentence(inputs),
        interactions.interaction_sentence(inputs),
        advice_on_seeds(inputs),
        *fits_findings(inputs),
        *gap_findings(inputs),
        *bounds_findings(inputs),
        *_by_data(inputs),
    ]
    return list(filter(None, sentences))


def _means(inputs: ReportInputs) -> str:
    metric, seeds, summary = inputs.primary, len(inputs.study.seeds), inputs.summary
    splits = inputs.study.splits
    means = summary.set_index("architecture")[f"{metric.name}_mean"].dropna()
    if not summary["seeds"].any():
        return "No run finished, so there is nothing to report."
    if means.empty:
        return f"The runs have no {'record' if metric.is_steps else 'value'} of {metric.words}."
    threshold = as_percent(inputs.study.analysis.threshold)
    if metric.is_steps and not summary["reached_threshold"].any():
        return f"No run reached {threshold} training accuracy."
    measure = f"time to {threshold} training accuracy" if metric.is_steps else metric.words
    measure = f"the mean {measure}" if seeds * splits > 1 else f"the {measure}"
    if summary["diverged"].any():
        measure += " of the runs that did not diverge"
    bounds = set()
    if metric.is_steps:
        cut_off = summary.loc[summary["reached_threshold"] < summary["seeds"], "architecture"]
        bounds = set(means.filter(cut_off))
    shown = means.map(lambda mean: f"{'at least ' * (mean in bounds)}{with_unit(metric, mean)}")
    low, high = (
        f"{end} ({listed(shown.index[shown == end])})"
        for end in shown.iloc[[int(means.argmin()), int(means.argmax())]]
    )
    epochs, *others = {arm.training.epochs for arm in inputs.arms}
    limit = (
        f"{'up to ' * bool(others or inputs.stops_early)}{counted(max([epochs, *others]), 'epoch')}"
    )
    opening = (
        f"In {limit} with {counted(seeds, 'seed')}{f' on each of {splits} splits' * (splits > 1)}"
    )
    if low == high:
        return f"{opening}, {measure} is {high}."
    return f"{opening}, {measure} runs from {low} to {high}."


def _by_data(inputs: ReportInputs) -> list[str]:
    """The findings on each kind of data, or on the first of many."""
    parts = list(inputs.by_data().items())
    shown = parts[: 1 if len(parts) > _MOST_CONDITIONS else None]
    return [under(name, *data_findings(part)) for name, part in shown]


def _subtitle(inputs: ReportInputs) -> Markup:
    study, conditions = inputs.study, len(inputs.by_condition())
    varied = f"{conditions} conditions × " if conditions > 1 else ""
    varied += f"{inputs.split_count} splits × " * (study.splits > 1)
    parts = [
        f"Study “{study.name}”",
        f"{counted(len(study.architectures), 'architecture')} × {varied}"
        f"{counted(len(study.seeds), 'seed')}",
        inputs.provenance.aggregated_at[:10],
    ]
    return element("p", " · ".join(parts), kind="subtitle")


_USUAL_PICTURE = ReportSection(
    datasets.PICTURE,
    ReportSection(comparisons.PICTURE, interactions.PICTURE, when=lambda i: not i.datasets),
)
OPENING = ReportSection(
    Piece("question", lambda inputs: element("h1", question(inputs))),
    Piece("subtitle", _subtitle),
    Piece("findings", answer_html),
    ReportSection(exchange.PICTURE, when=exchange.leads),
    ReportSection(_USUAL_PICTURE, when=lambda inputs: not exchange.leads(inputs)),
)
SECTION = ReportSection(
    "## Findings",
    Piece("table_one", table_one_html),
    Piece("further_findings", lambda inputs: bullets(further_findings(inputs))),
    ReportSection(_USUAL_PICTURE, when=exchange.leads),
)
