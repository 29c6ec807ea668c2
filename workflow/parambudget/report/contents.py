"""What the notebook calls: one method for each piece of the report."""

import base64
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from markupsafe import Markup
from matplotlib.figure import Figure

from parambudget.claims.paper import stated as paper
from parambudget.claims.tutorial import stated as tutorial
from parambudget.claims.tutorial.findings import TutorialFindings
from parambudget.files import atomic_file
from parambudget.layout import StudyFolder
from parambudget.report import (
    method,
    study_tables,
    training_figures,
    tutorial_figures,
    tutorial_text,
)
from parambudget.report.findings import headline
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import bullets, element, facts, table, with_powers
from parambudget.report.style import figure_style
from parambudget.report.wording import counted

Source = TypeVar("Source")


class Piece:
    """A cell's output. The classes keep Jupyter from typesetting dollar signs in a name."""

    def __init__(self, *content: object) -> None:
        self._html = element("div", *content, kind="tex2jax_ignore mathjax_ignore")

    def _repr_html_(self) -> str:
        return str(self._html)

    def __repr__(self) -> str:
        return self._html.striptags()


class Report:
    def __init__(self, folder: str) -> None:
        self._folder = StudyFolder(Path(folder))
        self._inputs = ReportInputs.read(self._folder)

    def subtitle(self) -> Piece:
        study = self._inputs.study
        parts = [
            f"Study “{study.name}”",
            f"{counted(len(study.architectures), 'architecture')} × "
            f"{counted(len(study.seeds), 'seed')} on {method.dataset_name(self._inputs)}",
            self._inputs.provenance.aggregated_at[:10],
        ]
        return Piece(element("p", " · ".join(parts), kind="subtitle"))

    def findings(self) -> Piece:
        return Piece(element("div", bullets(headline(self._inputs)), kind="findings"))

    def paper_verdicts(self) -> Piece:
        return self._verdicts("paper", paper.TITLE)

    def tutorial_verdicts(self) -> Piece:
        return self._verdicts("tutorial", tutorial.TITLE)

    def results_table(self) -> Piece:
        return Piece(table(study_tables.results_table(self._inputs)))

    def comparisons(self) -> Piece:
        return Piece(table(study_tables.comparisons_table(self._inputs)))

    def learning_curves(self) -> Piece:
        return Piece(self._figure(training_figures.learning_curves, self._inputs))

    def accuracy_by_seed(self) -> Piece:
        return Piece(self._figure(training_figures.accuracy_by_seed, self._inputs))

    def overfitting_gap(self) -> Piece:
        return Piece(self._figure(training_figures.overfitting_gap, self._inputs))

    def tent_map(self) -> Piece:
        return Piece(
            self._figure(tutorial_figures.tent_map, self._tutorial),
            element("p", tutorial_text.example_sentence(self._tutorial)),
        )

    def pieces_against_parameters(self) -> Piece:
        return Piece(self._figure(tutorial_figures.pieces_against_parameters, self._tutorial))

    def beyond_the_text(self) -> Piece:
        return Piece(
            element("p", with_powers(tutorial_text.beyond_the_text(self._tutorial))),
            table(tutorial_text.depths_table(self._tutorial)),
        )

    def risk_against_amplitude(self) -> Piece:
        return Piece(
            self._figure(tutorial_figures.risk_against_amplitude, self._tutorial),
            bullets(tutorial_text.risk_sentences(self._tutorial.risk)),
        )

    def rescaling(self) -> Piece:
        return Piece(self._figure(tutorial_figures.rescaling, self._tutorial))

    def method(self) -> Piece:
        return Piece(*(element("p", text) for text in method.method_paragraphs(self._inputs)))

    def readings(self) -> Piece:
        return Piece(table(method.readings_table(self._inputs)))

    def provenance(self) -> Piece:
        return Piece(facts(method.provenance_facts(self._inputs)))

    @cached_property
    def _tutorial(self) -> TutorialFindings:
        return TutorialFindings.read(self._folder.tutorial)

    def _verdicts(self, text: str, title: str) -> Piece:
        verdicts = study_tables.verdicts_table(self._inputs.claims_of(text))
        return Piece(element("h3", f"The {text}: “{title}”"), table(verdicts, kind="verdicts"))

    def _figure(self, draw: Callable[[Source], Figure], source: Source) -> Markup:
        """Saved under the drawing function's name as PDF and PNG, and embedded as PNG."""
        path = self._folder.figures / draw.__name__
        with figure_style():
            figure = draw(source)
            for kind in ("png", "pdf"):
                with atomic_file(path.with_suffix(f".{kind}")) as file:
                    figure.savefig(file, format=kind)
                figure.set_layout_engine("none")  # laying it out is the slow part
        png = base64.b64encode(path.with_suffix(".png").read_bytes()).decode()
        image = Markup('<img alt="{}" src="data:image/png;base64,{}">')
        return element("figure", image.format(figure.get_suptitle(), png))
