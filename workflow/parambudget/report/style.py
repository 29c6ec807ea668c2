"""How figures look, whatever the user's matplotlibrc says."""

import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import ArrayLike

from parambudget.analysis.groups import Group
from parambudget.analysis.metrics import CLASSIFICATION, REGRESSION, Metric
from parambudget.report.wording import scale
from parambudget.system.files import atomic_file

# Okabe and Ito's colour-blind-safe palette, without its pale yellow.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
GREY = "#666666"
_WIDTH_INCHES = 9.5
NOTHING_EXACT = "No finished run is piecewise linear"

_LEGEND_CHARACTERS = 105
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
    title = "\n".join([question, *textwrap.wrap(condition, 90)])
    figure = Figure(figsize=(_WIDTH_INCHES, inches + 0.22 * title.count("\n")))
    figure.suptitle(title)
    return figure


def new_panels(
    question: str, condition: str, names: list[str], shared: bool
) -> tuple[Figure, dict[str, Axes]]:
    """A figure with a panel for each name, titled with that name."""
    columns = 2 if len(names) == 4 else min(3, len(names))
    rows = -(-len(names) // columns)
    figure = new_figure(question, condition, 1 + 2.4 * rows)
    grid = figure.subplots(
        rows, columns, sharey=shared, squeeze=False, gridspec_kw={"hspace": 0.06}
    ).ravel()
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
    if metric not in (CLASSIFICATION.gap, REGRESSION.gap, REGRESSION.metric("test_r2")):
        low, high = max(low, 0), min(high, 1) if metric.is_share else high
    return scale(metric) * low, scale(metric) * high


def say_empty(axes: Axes, why: str) -> None:
    axes.text(0.5, 0.5, why, color=GREY, ha="center", va="center", transform=axes.transAxes)


def wrapped(name: str) -> str:
    return textwrap.fill(name, 28)


def add_architecture_legend(
    figure: Figure, labels: list[str], more: Mapping[str, Line2D] | None = None
) -> None:
    """Add a legend below the panels, and make the figure taller by its height."""
    looks = map(look, range(len(labels)))
    handles = [Line2D([], [], color=each.colour, marker=each.marker) for each in looks]
    labels, handles = [*labels, *(more or {})], [*handles, *(more or {}).values()]
    longest = max(len(line) for label in labels for line in label.splitlines())
    columns = min(len(labels), _LEGEND_CHARACTERS // (longest + 8))
    lines = -(-len(labels) // columns) * max(len(label.splitlines()) for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.22 * lines)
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
        "figure.titleweight": "bold",
        "font.family": ["DejaVu Sans", *(f for f in _FALLBACK_FONTS if f in get_font_names())],
        "grid.color": "#e8e8e8",
        "legend.frameon": False,
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
        "savefig.dpi": 160,
        "text.parse_math": False,  # a name may hold dollar signs
    }
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def save_figure(draw: Callable[[], Figure], stem: Path) -> Figure:
    """Draw a figure in our style, and save it as PNG and PDF."""
    with figure_style():
        figure = draw()
        for kind in ("png", "pdf"):
            with atomic_file(stem.with_name(f"{stem.name}.{kind}")) as file:
                figure.savefig(file, format=kind)
            figure.set_layout_engine("none")  # laying it out is the slow part
    return figure
