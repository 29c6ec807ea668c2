"""The sentences that open the report. None says more than a table does."""

from collections import defaultdict

import pandas as pd
from markupsafe import Markup

from parambudget.claims.paper.judge import RULES
from parambudget.report.cautions import all_cautions
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import bullets, element, folded, with_code
from parambudget.report.section import Piece, ReportSection
from parambudget.report.sections.bounds import bounds_findings
from parambudget.report.sections.comparisons import advice_on_seeds, pair_sentences, scope_sentence
from parambudget.report.sections.data import data_findings
from parambudget.report.sections.datasets import PICTURE, datasets_findings, datasets_scope
from parambudget.report.sections.fits import fits_findings
from parambudget.report.sections.gap import gap_findings
from parambudget.report.sections.interactions import interaction_sentence
from parambudget.report.set_up import dataset_name
from parambudget.report.wording import as_percent, counted, listed, with_unit

_MOST_CONDITIONS = 3  # with sentences of their own
_MOST_OPEN_CAUTIONS = 3


def headline(inputs: ReportInputs) -> list[str]:
    parts = inputs.by_condition()
    if inputs.datasets:
        return _headline_of_datasets(inputs)
    if len(parts) <= _MOST_CONDITIONS:
        results = [_under(part.condition, _means(part), *pair_sentences(part)) for part in parts]
        paper = [_under(part.condition, *_claims("paper", part)) for part in parts]
    else:
        opening = f"Over all {len(parts)} conditions, in {inputs.primary.words}:"
        compared = list(filter(None, pair_sentences(inputs)))
        results = [" ".join([opening, *compared])] if compared else []
        paper = [_tally_of_many(inputs)]
    sentences = [
        *results,
        _nothing_to_compare(inputs),
        scope_sentence(inputs),
        interaction_sentence(inputs),
        advice_on_seeds(inputs),
        *fits_findings(inputs),
        *gap_findings(inputs),
        *bounds_findings(inputs),
        *_by_data(inputs),
        *paper,
        *_claims("tutorial", inputs),
    ]
    return [sentence for sentence in sentences if sentence]


def _headline_of_datasets(inputs: ReportInputs) -> list[str]:
    parts = inputs.by_condition()
    sentences = [
        *(_under(part.condition, *datasets_findings(part)) for part in parts),
        "The tests allow for the pairs of one condition, not for the number of conditions."
        * bool(parts[1:]),
        _nothing_to_compare(inputs),
        datasets_scope(inputs),
        *_claims("tutorial", inputs),
    ]
    return [sentence for sentence in sentences if sentence]


def _under(condition: str, *sentences: str) -> str:
    text = " ".join(filter(None, sentences))
    return f"With {condition}, {text[0].lower()}{text[1:]}" if text and condition else text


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


def _nothing_to_compare(inputs: ReportInputs) -> str:
    alone = len(inputs.study.architectures) == 1
    return "The study has one architecture, so it compares nothing." if alone else ""


def _by_data(inputs: ReportInputs) -> list[str]:
    """The findings on each kind of data, or on the first of many."""
    parts = list(inputs.by_data().items())
    shown = parts[: 1 if len(parts) > _MOST_CONDITIONS else None]
    return [_under(name, *data_findings(part)) for name, part in shown]


def _claims(text: str, inputs: ReportInputs) -> list[str]:
    claims = inputs.claims_of(text)
    if claims.empty:
        return []
    parts = []
    for verdict, group in claims.groupby("verdict", sort=False):
        named = verdict in ("reproduced", "not reproduced", "failed")
        parts.append(f"{len(group)} {verdict}" + (f" ({listed(group['claim'])})" if named else ""))
    how = ", as those of a three-seed study" if claims["three_seed_studies"].count() else ""
    tally = f"The {text}'s {counted(len(claims), 'claim')}{how}: {listed(parts)}."
    return [tally, *_hanging_on_a_reading(claims)]


def _tally_of_many(inputs: ReportInputs) -> str:
    counts = inputs.claims_of("paper")["verdict"].value_counts(sort=False)
    tally = listed(f"{count} {verdict}" for verdict, count in counts.items())
    return f"The verdicts on the paper's claims, over all conditions: {tally}." if tally else ""


def _hanging_on_a_reading(claims: pd.DataFrame) -> list[str]:
    changed = claims[claims["other_verdict"].fillna(claims["verdict"]) != claims["verdict"]]
    ambiguities = {rule.claim: rule.ambiguity for rule in RULES}
    changes: dict[str | None, list[str]] = defaultdict(list)
    for row in changed.to_dict("records"):
        changes[ambiguities[row["claim"]]].append(f"{row['claim']} is {row['other_verdict']}")
    return [f"{reading}, {listed(verdicts)}." for reading, verdicts in changes.items()]


def _subtitle(inputs: ReportInputs) -> Markup:
    study, conditions = inputs.study, len(inputs.by_condition())
    varied = f"{conditions} conditions × " if conditions > 1 else ""
    varied += f"{study.splits} splits × " * (study.splits > 1)
    parts = [
        f"Study “{study.name}”",
        f"{counted(len(study.architectures), 'architecture')} × {varied}"
        f"{counted(len(study.seeds), 'seed')} on {dataset_name(inputs)}",
        inputs.provenance.aggregated_at[:10],
    ]
    return element("p", " · ".join(parts), kind="subtitle")


def _findings(inputs: ReportInputs) -> Markup:
    findings = element("div", bullets(headline(inputs)), kind="findings")
    if not (cautions := all_cautions(inputs)):
        return findings
    title, listing = counted(len(cautions), "caution"), bullets(with_code(c.text) for c in cautions)
    if inputs.datasets and len(cautions) > _MOST_OPEN_CAUTIONS:  # which would hide the picture
        kinds = listed(dict.fromkeys(c.kind.replace("_", " ") for c in cautions), most=10)
        return (
            element("div", folded(f"{title}: {kinds}", listing), kind="findings cautions")
            + findings
        )
    return element("div", element("h4", title), listing, kind="findings cautions") + findings


SECTION = ReportSection(
    Piece("subtitle", _subtitle),
    "## Findings",
    Piece("findings", _findings),
    PICTURE,
)
