"""How an example's inputs are arranged, if they are an image or a sequence."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Grid:
    channels: int
    sides: tuple[int, ...]  # a sequence's length, or an image's height and width
    channels_last: bool = False  # in the flat inputs

    @property
    def shape(self) -> tuple[int, ...]:
        """As torch's convolutions take an example."""
        return self.channels, *self.sides
