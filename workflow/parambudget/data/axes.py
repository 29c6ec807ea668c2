"""Which axes of an example are its sides, and which its channels."""

from collections.abc import Sequence

from parambudget.data.grid import Grid

_MOST_COLOURS = 4


def named_grid(shape: Sequence[int], axes: Sequence[str]) -> Grid:
    sizes = dict(zip(axes, shape, strict=True))
    channels = sizes.pop("channels", 1)
    return Grid(channels, tuple(sizes.values()), channels > 1 and axes[-1] == "channels")


def image_grid(shape: Sequence[int]) -> Grid | None:
    """None unless the shape can be an image in just one way."""
    if len(shape) == 2:
        return named_grid(shape, ("height", "width"))
    if len(shape) != 3 or (shape[0] <= _MOST_COLOURS) == (shape[2] <= _MOST_COLOURS):
        return None
    first = shape[0] <= _MOST_COLOURS
    return named_grid(
        shape, ("channels", "height", "width") if first else ("height", "width", "channels")
    )


def grid_words(grid: Grid) -> str:
    kind = "a sequence of length" if len(grid.sides) == 1 else "an image of"
    plural = "s" * (grid.channels > 1)
    return f"{kind} {' × '.join(map(str, grid.sides))} with {grid.channels:,} channel{plural}"
