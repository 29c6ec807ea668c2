"""What a section of the report is made of: Markdown, and pieces computed from the study."""

import base64
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from inspect import cleandoc
from typing import Any

from markupsafe import Markup
from matplotlib.figure import Figure

from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, element, folded, stacked, table
from parambudget.report.style import save_figure


@dataclass(frozen=True)
class Piece:
    """What the cell `report.<name>()` shows. Users' notebooks call these names, so they stay."""

    name: str
    content: Callable[[ReportInputs], Markup]
    is_figure: bool = False  # then workflow/report/figures.rst has its caption


class ReportSection:
    """Markdown, pieces and smaller sections. It is left out of a study unless `when` holds."""

    def __init__(
        self,
        *parts: "str | Piece | ReportSection",
        when: Callable[[ReportInputs], object] = lambda _: True,
    ) -> None:
        self._parts, self._when = parts, when

    def cells(self, inputs: ReportInputs | None = None) -> Iterator[str | Piece]:
        """The cells that a study gets or, without one, all that any study can get."""
        for part in self._parts if inputs is None or self._when(inputs) else ():
            if isinstance(part, ReportSection):
                yield from part.cells(inputs)
            else:
                yield cleandoc(part) if isinstance(part, str) else part


def measured(*measures: str) -> Callable[[ReportInputs], bool]:
    """A `when` for the studies that have any of these under `inside`."""
    return lambda inputs: not set(measures).isdisjoint(inputs.study.inside)


def each_condition(inputs: ReportInputs) -> dict[str, ReportInputs]:
    return {part.condition: part for part in inputs.by_condition()}


def table_piece(name: str, tabulate: Callable[[ReportInputs], Table]) -> Piece:
    """One table, with the rows of each condition under its name."""

    def content(inputs: ReportInputs) -> Markup:
        return table(stacked({part.condition: tabulate(part) for part in inputs.by_condition()}))

    return Piece(name, content)


def figure_piece(
    draw: Callable[[Any], Figure],
    sources: Callable[[ReportInputs], Mapping[str, object]] | None = None,
    below: Callable[[ReportInputs], Markup] = lambda _: Markup(),
    most_open: int = 4,
) -> Piece:
    """Figures that are named after the function that draws them, and saved as PDF and PNG.

    `sources` gives what each is drawn from, under the settings for its file name. Without it, there
    is one for each condition, and of more than `most_open` all but the first are folded away.
    """

    def content(inputs: ReportInputs) -> Markup:
        drawn = (sources or each_condition)(inputs).items()
        first, *others = (_saved(draw, source, settings, inputs) for settings, source in drawn)
        if not sources and len(drawn) > most_open:
            others = [folded(f"The other conditions ({len(others)})", *others)]
        return Markup().join([first, *others, below(inputs)])

    return Piece(draw.__name__, content, is_figure=True)


def _saved(
    draw: Callable[[Any], Figure], source: object, settings: str, inputs: ReportInputs
) -> Markup:
    name = "-".join(filter(None, [draw.__name__, *settings.split(", ")]))
    figure = save_figure(partial(draw, source), inputs.folder.figures / name)
    png = base64.b64encode((inputs.folder.figures / f"{name}.png").read_bytes()).decode()
    image = Markup('<img alt="{}" src="data:image/png;base64,{}" width="440">')
    caption = figure.get_label()
    return element("figure", image.format(caption, png), element("figcaption", caption))
