"""A dataset as a network sees it: its arrays, its sizes, and the shape of an example."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_MOST_COLOURS = 4

EVALUATION_BATCH = 1000
NO_SYMBOL = -100  # The label beyond the end of a short window. PyTorch's losses ignore it.
SAMPLED_SYMBOLS = 16_384  # of a text's part, for the scores during training
_SYMBOLS_AT_ONCE = 2048


@dataclass(frozen=True)
class Scaling:
    """The network sees (value - mean) / sd."""

    mean: float
    sd: float


@dataclass(frozen=True)
class Description:
    train_examples: int
    test_examples: int
    inputs: int
    classes: tuple[int | float | str, ...]  # the label in the files for each output of the network
    scaling: Scaling | None  # of pixel / 255, for IDX files
    target: Scaling | None = None  # for regression, which has no classes
    rarer_class: int | None = None  # of two, by position, in the first split's training part
    task: str = ""  # The name of its task. If empty, a `target` means regression.

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1


@dataclass(frozen=True)
class ClassCount:
    label: str
    train: int
    test: int


@dataclass(frozen=True)
class Split:
    inputs: Array  # float32
    labels: Array  # int64 positions in Description.classes, or the scaled target as float32
    rows: Array | None = None  # Each example's number, once `data_for` has made the parts.

    def among(self, kept: Array) -> Self:
        rows = None if self.rows is None else self.rows[kept]
        return replace(self, inputs=self.inputs[kept], labels=self.labels[kept], rows=rows)

    def examples(self, places: Array, draws: Array | None = None) -> tuple[Array, Array]:
        """The inputs and labels that a network gets. In training, each has its pass's draw."""
        return self.inputs[places], self.labels[places]

    @property
    def sample(self) -> Self:
        """The examples that are scored after each epoch."""
        return self

    def all_examples(self) -> tuple[Array, Array]:
        return self.inputs, self.labels


@dataclass(frozen=True, kw_only=True)
class Windows(Split):
    """Examples that point into a text, so that no part needs a copy of it.

    `inputs` has the position of the first symbol that each window predicts, and `labels` the number
    that it predicts. That is `context`, except at the end of a stretch.
    """

    text: NDArray[np.uint8]  # positions in Description.classes
    context: int

    def examples(self, places: Array, draws: Array | None = None) -> tuple[Array, Array]:
        """A draw moves a window into the next one, so that each pass cuts the text elsewhere."""
        starts = self.inputs[places].astype(np.int64)
        if draws is not None:
            following = np.minimum(places + 1, len(self.inputs) - 1)
            room = self.labels[following] * (self.inputs[following] == starts + self.context)
            starts += np.minimum(draws % self.context, room)
        offsets, lengths = np.arange(self.context + 1), self.labels[places, None]
        symbols = self.text[starts[:, None] - 1 + np.minimum(offsets, lengths)].astype(np.int64)
        return symbols[:, :-1], np.where(offsets[1:] <= lengths, symbols[:, 1:], NO_SYMBOL)

    @property
    def sample(self) -> Self:
        windows = len(self.inputs)
        return self.among(evenly_spaced(sample_size(windows, self.context), windows))

    def all_examples(self) -> tuple[Array, Array]:
        return self.examples(np.arange(len(self.labels)))


def evenly_spaced(count: int, examples: int) -> Array:
    return np.arange(count) * examples // count


def sample_size(examples: int, context: int | None) -> int:
    return min(examples, max(1, SAMPLED_SYMBOLS // context)) if context else examples


def scored_at_once(context: int | None) -> int:
    return max(1, _SYMBOLS_AT_ONCE // context) if context else EVALUATION_BATCH


@dataclass(frozen=True)
class HeldOut:
    """A run's outputs on the examples that it is scored on."""

    rows: Array
    labels: Array
    outputs: Array  # examples × outputs

    @classmethod
    def of(cls, part: Split, outputs: Array) -> HeldOut:
        rows = np.arange(len(part.labels)) if part.rows is None else part.rows
        return cls(rows, part.labels, outputs)


@dataclass(frozen=True)
class Dataset:
    description: Description
    train: Split
    test: Split
    validation: Split | None = None  # held out from the training part, which then lacks it

    @property
    def parts(self) -> dict[str, Split]:
        parts = {"train": self.train, "test": self.test, "validation": self.validation}
        return {name: part for name, part in parts.items() if part}

    @property
    def arrays(self) -> dict[str, Array]:
        text = {"text": self.train.text} if isinstance(self.train, Windows) else {}
        return text | {
            f"{name}_{kind}": array
            for name, part in self.parts.items()
            for kind, array in (("inputs", part.inputs), ("labels", part.labels))
        }


@dataclass(frozen=True)
class Grid:
    """How an example's inputs are arranged, if they are an image or a sequence."""

    channels: int
    sides: tuple[int, ...]  # a sequence's length, or an image's height and width
    channels_last: bool = False  # in the flat inputs

    @property
    def shape(self) -> tuple[int, ...]:
        """An example's shape as torch's convolutions take it."""
        return self.channels, *self.sides


def named_grid(shape: Sequence[int], axes: Sequence[str]) -> Grid:
    sizes = dict(zip(axes, shape, strict=True))
    channels = sizes.pop("channels", 1)
    return Grid(channels, tuple(sizes.values()), channels > 1 and axes[-1] == "channels")


def image_grid(shape: Sequence[int]) -> Grid | None:
    """Read a shape as an image. None unless it can be one in just one way."""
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
    plural = "s" if grid.channels > 1 else ""
    return f"{kind} {' × '.join(map(str, grid.sides))} with {grid.channels:,} channel{plural}"


@dataclass(frozen=True)
class Alteration:
    """How a study changes the training part: a subset, or random labels."""

    subset: int | None
    random_labels: float
    seed: int
