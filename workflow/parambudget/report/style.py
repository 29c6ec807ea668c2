"""How figures look, whatever the user's matplotlibrc says."""

import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import ArrayLike

from parambudget.analysis.groups import Group
from parambudget.report.wording import scale
from parambudget.system.files import atomic_file
from parambudget.system.text import visible
from parambudget.tasks.metrics import Metric

# Okabe and Ito's colour-blind-safe palette, without its pale yellow.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
GREY = "#666666"
_WIDTH_INCHES = 3.25  # a column of a two-column paper
LINE_INCHES = 0.125  # the height of a line of text
_MARK_SCALE = 0.7  # sizes of marks and lines are given as for text of 10 points; ours has 7

_LEGEND_CHARACTERS = 60
_MARKERS = ("o", "s", "^", "D", "v", "P")
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS")


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str


def look(position: int) -> Look:
    """The colour and marker of the architecture at this position in the study."""
    return Look(COLOURS[position % len(COLOURS)], _MARKERS[position % len(_MARKERS)])


def new_figure(question: str, condition: str, inches: float) -> Figure:
    """A figure of a column's width. Its question is its label: a paper sets its own caption."""
    figure = Figure(figsize=(_WIDTH_INCHES, inches))
    figure.set_label(f"{question} ({condition})" if condition else question)
    return figure


def new_panels(
    question: str, condition: str, names: list[str], shared: bool, columns: int = 2
) -> tuple[Figure, dict[str, Axes]]:
    """A figure with a panel for each name, titled with that name."""
    columns = min(columns, len(names))
    rows = -(-len(names) // columns)
    figure = new_figure(question, condition, 0.4 + (1.2 if names[1:] else 2) * rows)
    grid = figure.subplots(rows, columns, sharey=shared, squeeze=False).ravel()
    for axes, name in zip(grid, names, strict=False):
        axes.set_title(wrapped(name))
    for axes in grid[len(names) :]:
        axes.remove()
    return figure, dict(zip(names, grid, strict=False))


def make_logarithmic(axes: Axes) -> None:
    """Make a drawn y axis logarithmic, with ticks in one notation and without mathtext."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if high < 4 * low:  # so that it has two ticks
        low, high = axes.set_ylim(low / 2, high * 2)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axes.yaxis.set_major_formatter("{x:,g}" if low >= 1e-4 and high < 1e6 else "{x:.0e}")
    axes.yaxis.set_minor_locator(NullLocator())


def beside(position: int, count: int, width: float) -> float:
    """An architecture's shift along an axis, so that equal values do not hide each other."""
    return width * ((position + 0.5) / count - 0.5)


def draw_runs(axes: Axes, x: ArrayLike, y: ArrayLike, position: int) -> None:
    """An open mark for each run of the architecture at this position."""
    style = look(position)
    marks = axes.plot(x, y, style.marker, color=style.colour, mfc="none", ms=4, alpha=0.6)[0]
    # Whole even on an edge. Without any point, an unclipped line would stretch the layout.
    marks.set(clip_on=False, in_layout=False)


def interval_of_mean(group: Group, metric: Metric) -> tuple[float, float] | None:
    """The 95% interval over seeds or splits as it is drawn: in percent, and within what can be."""
    if not (len(group.values) and (mean := group.estimate([group.values]))):
        return None
    low, high = mean.interval()
    if not metric.may_be_negative:
        low, high = max(low, 0), min(high, 1) if metric.is_share else high
    return scale(metric) * low, scale(metric) * high


def draw_scores(axes: Axes, group: Group, metric: Metric, position: int) -> None:
    """A row with an open mark for each seed or split, and below them their mean and interval."""
    colour, marker, values = (
        look(position).colour,
        look(position).marker,
        scale(metric) * group.values,
    )
    # Spread out a little, so that equal values stay visible.
    heights = position + np.linspace(-0.25, -0.05, len(values))
    axes.plot(values, heights, marker, color=colour, mfc="none", ms=5)
    if len(values) > 1:
        axes.plot(values.mean(), position + 0.15, marker, color=colour, ms=6)
    if ends := interval_of_mean(group, metric):
        axes.hlines(position + 0.15, *ends, color=colour)


def row_inches(labels: Iterable[str], least: float) -> float:
    """The height of a row that has room for each of these labels."""
    return max(least, *(LINE_INCHES * len(label.splitlines()) for label in labels))


def stripe_rows(axes: Axes, count: int) -> None:
    for row in range(0, count, 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", lw=0, zorder=0)
    axes.grid(False, axis="y")


def say_empty(axes: Axes, why: str) -> None:
    axes.text(
        0.5, 0.5, wrapped(why), color=GREY, ha="center", va="center", transform=axes.transAxes
    )


def wrapped(name: str) -> str:
    return textwrap.fill(visible(name), 20)


def add_architecture_legend(
    figure: Figure, labels: list[str], more: Mapping[str, Line2D] | None = None
) -> None:
    looks = map(look, range(len(labels)))
    handles = [Line2D([], [], color=each.colour, marker=each.marker) for each in looks]
    add_legend(figure, [*zip(labels, handles, strict=True), *(more or {}).items()])


def add_legend(figure: Figure, entries: Iterable[tuple[str, Artist]] | None = None) -> None:
    """Add a legend below the panels, by default of their labelled lines, and make room for it."""
    if entries is None:
        entries = (
            (label, handle)
            for axes in figure.axes
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        )
    labels, handles = zip(*entries, strict=True)
    lengths = [max(map(len, label.splitlines())) + 6 for label in labels]

    def fits(columns: int) -> bool:
        return sum(own.max() for own in np.array_split(lengths, columns)) <= _LEGEND_CHARACTERS

    counts = (-(-len(labels) // rows) for rows in range(1, len(labels)))
    columns = next(filter(fits, counts), 1)
    lines = -(-len(labels) // columns) * max(len(label.splitlines()) for label in labels)
    figure.set_figheight(figure.get_figheight() + LINE_INCHES * (lines + 0.5))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


@contextmanager
def figure_style() -> Iterator[None]:
    settings = {
        "axes.formatter.useoffset": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": "medium",
        "figure.constrained_layout.use": True,
        "font.size": 7,
        **dict.fromkeys(("axes.linewidth", "xtick.major.width", "ytick.major.width"), 0.5),
        **dict.fromkeys(("xtick.major.size", "ytick.major.size", "axes.labelpad"), 2.5),
        **dict.fromkeys(("xtick.major.pad", "ytick.major.pad", "axes.titlepad"), 2.5),
        "grid.linewidth": 0.5,
        "legend.columnspacing": 1,
        "legend.handlelength": 1.5,
        "legend.handletextpad": 0.4,
        "legend.labelspacing": 0.25,
        "font.family": ["DejaVu Sans", *(f for f in _FALLBACK_FONTS if f in get_font_names())],
        "grid.color": "#e8e8e8",
        "legend.frameon": False,
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
        "savefig.dpi": 300,
        "text.parse_math": False,  # a name may hold dollar signs
    }
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _scale_marks(figure: Figure) -> None:
    keys = (handle for legend in figure.legends for handle in legend.legend_handles)
    for each in (*keys, *(a for axes in figure.axes for a in (*axes.lines, *axes.collections))):
        if isinstance(each, Line2D):
            each.set_markersize(_MARK_SCALE * each.get_markersize())
            each.set_markeredgewidth(_MARK_SCALE * each.get_markeredgewidth())
        if isinstance(each, Line2D | LineCollection):
            each.set(linewidth=_MARK_SCALE * np.array(each.get_linewidth()))


def save_figure(draw: Callable[[], Figure], stem: Path) -> Figure:
    """Draw a figure in our style, and save it as PNG and PDF."""
    with figure_style():
        figure = draw()
        _scale_marks(figure)
        for kind in ("png", "pdf"):
            with atomic_file(stem.with_name(f"{stem.name}.{kind}")) as file:
                figure.savefig(file, format=kind)
            figure.set_layout_engine("none")  # laying it out is the slow part
    return figure
