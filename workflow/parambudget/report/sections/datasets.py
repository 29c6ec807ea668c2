"""A study of several datasets: a picture of them all, their verdicts, and then each alone."""

from markupsafe import Markup
from matplotlib.figure import Figure

from parambudget.report.facts.outcome import Interactions
from parambudget.report.forests import forest_of_datasets
from parambudget.report.inputs import DatasetInputs, StudyInputs
from parambudget.report.markup import element, folded, paragraphs, table
from parambudget.report.overview import overall_cells
from parambudget.report.pieces import Piece, figure_piece, table_piece
from parambudget.report.prose import TEMPLATES
from parambudget.report.sections.comparisons import against_baselines, comparisons_table
from parambudget.report.sections.data import data_section
from parambudget.report.sections.exchange import rates_table
from parambudget.report.sections.scores import captioned_results
from parambudget.report.sections.tuning import choices_table
from parambudget.report.wording import capitalised


def across_datasets(inputs: StudyInputs) -> Figure:
    results = {dataset.name: dataset.results for dataset in inputs.datasets}
    trees = {
        dataset.name: dataset.baselines["boosted_trees"].score(dataset.primary)
        for dataset in inputs.datasets
        if "boosted_trees" in dataset.baselines and not dataset.has_trees
    }
    return forest_of_datasets(results, inputs.overall, trees, inputs.condition)


def _details(inputs: StudyInputs, dataset: DatasetInputs) -> Markup:
    content, metric = [captioned_results(inputs, dataset)], dataset.primary
    if len(dataset.comparisons):
        title = f"{capitalised(metric.words)}, with a margin of {dataset.equivalence_words(metric)}"
        changes = TEMPLATES.paragraphs(
            "interactions.txt", interactions=Interactions.of(dataset), metric=metric
        )
        content += [element("h4", title), table(comparisons_table(dataset, metric))]
        content.append(paragraphs(changes))
    content.append(against_baselines(dataset))
    if len(rates := dataset.table("exchange")):
        content.append(folded("Exchange rates", table(rates_table(rates))))
    if len(dataset.tuning):
        content += [element("h4", "Tuning"), table(choices_table(dataset))]
    if dataset.profile:
        content += [element("h4", "The data"), *data_section(dataset)]
    return folded(dataset.name, *content)


def _each_dataset(inputs: StudyInputs) -> Markup:
    return Markup().join(_details(inputs, dataset) for dataset in inputs.datasets)


PIECES: list[Piece[StudyInputs]] = [
    figure_piece(across_datasets, most_open=1),
    table_piece("overall", lambda inputs: overall_cells(inputs.overall)),
    Piece("datasets", _each_dataset),
]
