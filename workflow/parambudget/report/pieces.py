"""The computed parts of the report: tables, figures and paragraphs, each shown by one cell."""

import base64
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

from markupsafe import Markup
from matplotlib.figure import Figure

from parambudget.report.inputs import DatasetInputs, Inputs
from parambudget.report.markup import Table, element, folded, stacked, table
from parambudget.report.style import save_figure

Source = TypeVar("Source", bound=Inputs)


@dataclass(frozen=True)
class Piece(Generic[Source]):
    """What a line `report.<name>()` in a section's template shows, of a study or of a dataset."""

    name: str
    content: Callable[[Source], Markup]
    is_figure: bool = False  # then workflow/report/figures.rst has its caption


def bound(pieces: Iterable[Piece[Source]], inputs: Source) -> dict[str, Callable[[], Markup]]:
    return {piece.name: partial(piece.content, inputs) for piece in pieces}


def of_the_networks(pieces: Iterable[Piece[DatasetInputs]]) -> list[Piece[DatasetInputs]]:
    """Pieces about epochs or sizes, which estimators lack."""

    def narrowed(piece: Piece[DatasetInputs]) -> Piece[DatasetInputs]:
        return replace(piece, content=lambda inputs: piece.content(inputs.networks))

    return list(map(narrowed, pieces))


def each_condition(inputs: Source) -> dict[str, Source]:
    return {part.condition: part for part in inputs.by_condition()}


def table_piece(name: str, tabulate: Callable[[Source], Table]) -> Piece[Source]:
    """One table, with the rows of each condition under its name."""

    def content(inputs: Source) -> Markup:
        return table(stacked({part.condition: tabulate(part) for part in inputs.by_condition()}))

    return Piece(name, content)


def figure_piece(
    draw: Callable[[Any], Figure],
    sources: Callable[[Source], Mapping[str, object]] | None = None,
    below: Callable[[Source], Markup] = lambda _: Markup(),
    most_open: int = 4,
) -> Piece[Source]:
    """Figures that are named after the function that draws them, and saved as PDF and PNG.

    `sources` gives what each is drawn from, under the settings for its file name. Without it, there
    is one for each condition, and of more than `most_open` all but the first are folded away.
    """

    def content(inputs: Source) -> Markup:
        drawn = (sources(inputs) if sources else each_condition(inputs)).items()
        first, *others = (_saved(draw, source, settings, inputs) for settings, source in drawn)
        if not sources and len(drawn) > most_open:
            others = [folded(f"The other conditions ({len(others)})", *others)]
        return Markup().join([first, *others, below(inputs)])

    return Piece(draw.__name__, content, is_figure=True)


def _saved(draw: Callable[[Any], Figure], source: object, settings: str, inputs: Inputs) -> Markup:
    name = "-".join(filter(None, [draw.__name__, *settings.split(", ")]))
    name = name.replace("%", "pct")  # which would start a comment in LaTeX
    figure = save_figure(partial(draw, source), inputs.folder.figures / name)
    png = base64.b64encode((inputs.folder.figures / f"{name}.png").read_bytes()).decode()
    image = Markup('<img alt="{}" src="data:image/png;base64,{}" width="440">')
    caption = figure.get_label()
    return element("figure", image.format(caption, png), element("figcaption", caption))
