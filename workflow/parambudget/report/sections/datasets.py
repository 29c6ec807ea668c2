"""A study of several datasets: a picture of them all, their verdicts, and then each alone."""

from markupsafe import Markup
from matplotlib.figure import Figure

from parambudget.analysis.overall import DatasetResults
from parambudget.report.forests import forest_of_datasets
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import element, folded, paragraphs, stacked, table
from parambudget.report.overview import overall_cells, overall_remarks
from parambudget.report.pairs import scope_sentence
from parambudget.report.section import Piece, ReportSection, figure_piece
from parambudget.report.sections.comparisons import comparisons_table
from parambudget.report.sections.data import data_section
from parambudget.report.sections.exchange import rates_table
from parambudget.report.sections.interactions import interaction_sentence
from parambudget.report.sections.scores import results_caption, results_table
from parambudget.report.sections.tuning import choices_table
from parambudget.report.wording import capitalised, counted


def _results(inputs: ReportInputs) -> dict[str, DatasetResults]:
    return {n: p.results for n, p in inputs.datasets.items()}


def _tree_scores(inputs: ReportInputs) -> dict[str, float]:
    return {
        name: part.baseline_score("boosted_trees", part.primary)
        for name, part in inputs.datasets.items()
        if "boosted_trees" in part.baselines
    }


def across_datasets(inputs: ReportInputs) -> Figure:
    return forest_of_datasets(
        _results(inputs), inputs.overall, _tree_scores(inputs), inputs.condition
    )


def datasets_findings(inputs: ReportInputs) -> list[str]:
    """The sentences on one condition."""
    results, trees = _results(inputs), _tree_scores(inputs)
    errors = {name: [e for e in results[name].errors().values() if e > 0] for name in trees}
    ahead = sum(results[n].error_of(trees[n]) < min(own) for n, own in errors.items() if own)
    yardstick = (
        f"For scale, untuned boosted trees have a better mean than every network on {ahead} of "
        f"{counted(len(trees), 'table')}; that is not tested."
    )
    return [*overall_remarks(inputs.overall, len(results)), yardstick * bool(trees)]


def datasets_scope(inputs: ReportInputs) -> str:
    """What the verdicts on single datasets hold for."""
    parts = inputs.datasets.values()
    if inputs.study.splits == 1:
        return scope_sentence(
            min(parts, key=lambda part: part.has_fixed_test), "The verdicts on a dataset"
        )
    fixed = sum(part.has_fixed_test for part in parts)
    return (
        f"The test part of {counted(fixed, 'dataset')} is fixed. There, a split redraws only the "
        "validation part, and the verdicts hold for that one test set."
    ) * bool(fixed)


def _overall(inputs: ReportInputs) -> Markup:
    return table(stacked({p.condition: overall_cells(p.overall) for p in inputs.by_condition()}))


def _details(part: ReportInputs) -> Markup:
    content = [element("p", results_caption(part)), table(results_table(part), kind="results")]
    if len(part.comparisons):
        margin = part.equivalence_words(part.primary)
        title = f"{capitalised(part.primary.words)}, with a margin of {margin}"
        content += [element("h4", title), table(comparisons_table(part, part.primary))]
        content.append(paragraphs(filter(None, [interaction_sentence(part)])))
    if len(part.rates):
        content.append(folded("Exchange rates", table(rates_table(part.rates))))
    if len(part.tuning):
        content += [element("h4", "Tuning"), table(choices_table(part))]
    if part.profile:
        content += [element("h4", "The data"), *data_section(part)]
    return folded(part.dataset, *content)


SECTION = ReportSection(
    ReportSection(
        """## Over all datasets

        A dataset counts once here, however many runs it has. A *win* or a *loss* is a verdict on
        one dataset. The ratio of errors is a geometric mean, so no target's units dominate; the
        error of a score such as accuracy is what it lacks of 100%. The verdict goes by Wilcoxon's
        signed-rank test on those ratios, with Holm's correction. It speaks of datasets like
        these.""",
        Piece("overall", _overall),
        when=lambda inputs: len(inputs.overall),
    ),
    """## Each dataset

    Open a dataset for its networks, verdicts, tuning and data. For its learning curves and
    other figures, run a study with it as the only `dataset`. That shares these runs, and trains
    nothing.""",
    Piece("datasets", lambda inputs: Markup().join(map(_details, inputs.datasets.values()))),
    when=lambda inputs: inputs.datasets,
)
PICTURE = ReportSection(
    figure_piece(across_datasets, most_open=1), when=lambda inputs: len(inputs.overall)
)
