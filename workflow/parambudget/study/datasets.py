"""The kinds of `dataset`, and the settings of those that are generated."""

import re
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Discriminator, Field, Tag

from parambudget.study.own_data import OwnData
from parambudget.study.values import Count, Section

MAX_EXAMPLES = 1_000_000

FETCHED = ("mnist", "fashion_mnist")  # described in data/catalog.py


class Mnist1d(Section):
    name: Literal["mnist1d"] = "mnist1d"

    @property
    def label(self) -> str:
        return "MNIST-1D"


class ReasoningTask(Section):
    name: str
    """The task."""
    difficulty: int
    train_examples: Count = Field(default=10_000, ge=10, le=MAX_EXAMPLES)
    """The size of the training part. Changing it leaves the test part as it is."""
    test_examples: Count = Field(default=5000, ge=10, le=MAX_EXAMPLES)
    """The size of the test part."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The seed of the rule and the examples. Verdicts hold for this one rule."""

    @property
    def label(self) -> str:
        return f"{self.name} at difficulty {self.difficulty}"

    @property
    def strings(self) -> tuple[int, int]:
        """An input is a string: the number of its symbols, and its length."""
        raise NotImplementedError

    @property
    def problem(self) -> str:
        """Why the task cannot be made, if so. No validator: `vary` may replace the difficulty."""
        symbols, length = self.strings
        if (wanted := self.train_examples + self.test_examples) > symbols**length:
            return (
                f"has only {symbols**length:,} different inputs, and train_examples and "
                f"test_examples ask for {wanted:,}; lower those, or make the task larger"
            )
        return ""


class SparseParity(ReasoningTask):
    name: Literal["sparse_parity"] = "sparse_parity"
    difficulty: int = Field(default=3, ge=1, le=1000)
    """The number of bits that decide the class."""
    bits: int = Field(default=30, ge=5, le=1000)
    """The number of bits in an example."""

    @property
    def strings(self) -> tuple[int, int]:
        return 2, self.bits

    @property
    def problem(self) -> str:
        if self.difficulty > self.bits:
            return f"has a difficulty above its {self.bits} bits; raise `bits`"
        return super().problem


class Hierarchy(ReasoningTask):
    name: Literal["hierarchy"] = "hierarchy"
    difficulty: int = Field(default=3, ge=1, le=8)
    """The number of levels. An example has 2^difficulty symbols."""
    symbols: int = Field(default=4, ge=2, le=100)
    """The number of different symbols, and so of classes."""

    @property
    def strings(self) -> tuple[int, int]:
        return self.symbols, 2**self.difficulty


class Tent(ReasoningTask):
    name: Literal["tent"] = "tent"
    difficulty: int = Field(default=5, ge=1, le=12)
    """The number L of times that the tent map is applied."""

    @property
    def strings(self) -> tuple[int, int]:
        """The binary digits of an input. A float32 holds it exactly, and its target too."""
        return 2, 20


Generated = Mnist1d | SparseParity | Hierarchy | Tent
GENERATED: dict[str, type[Section]] = {kind().name: kind for kind in get_args(Generated)}

_NAMES = {name.replace("_", ""): name for name in (*FETCHED, *GENERATED)}


def _in_one_form(value: object) -> object:
    """A fetched dataset is its name, and any other has settings."""
    if isinstance(value, OwnData | Generated):
        return value
    settings = value if isinstance(value, dict) else {"name": value}
    if "path" in settings or "name" not in settings:
        return value
    # As their authors spell them too: Fashion-MNIST, MNIST-1D.
    if not (name := _NAMES.get(re.sub(r"[-_ ]", "", str(settings["name"]).lower()))):
        raise ValueError(
            f"{settings['name'] or ''!r:.40} is no known name; write {', '.join(_NAMES.values())} "
            "or {path: your file or folder, target: its column}"
        )
    if name in FETCHED and len(settings) > 1:
        raise ValueError(f"{name} has no settings; write `dataset: {name}`")
    return name if name in FETCHED else settings | {"name": name}


def _kind(value: object) -> str:
    if isinstance(value, dict):
        return "[own]" if "path" in value or "name" not in value else "[generated]"
    if isinstance(value, Generated):
        return "[generated]"
    return "[own]" if isinstance(value, OwnData) else "[name]"


# Tags are in brackets, as pydantic's own "[key]" is, so that messages can leave them out.
DatasetChoice = Annotated[
    Annotated[str, Tag("[name]")]
    | Annotated[OwnData, Tag("[own]")]
    | Annotated[Generated, Discriminator("name"), Tag("[generated]")],
    Discriminator(_kind),
    BeforeValidator(_in_one_form),
]
