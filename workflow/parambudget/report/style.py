"""How figures look, whatever the user's matplotlibrc says."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib.style
from matplotlib.font_manager import get_font_names

# Okabe and Ito's colour-blind-safe palette, without its pale yellow.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
GREY = "#666666"
WIDTH_INCHES = 9.5

_MARKERS = ("o", "s", "^", "D", "v", "P")
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS")


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str


def look(position: int) -> Look:
    """For the architecture at this position in the study."""
    return Look(COLOURS[position % len(COLOURS)], _MARKERS[position % len(_MARKERS)])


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
