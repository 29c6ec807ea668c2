"""What a study may say: the one source of its keys, defaults and limits."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
)

from parambudget.layout import STORE_NAME

MAX_SEEDS = 10_000
MAX_TENT_DEPTH = 16

T = TypeVar("T")


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_]([\w .+-]*[\w+-])?", unicodedata.normalize("NFC", name)):
        raise ValueError(
            f"{name!r} cannot name a folder in results/; start with a letter or digit, use only "
            "letters, digits, spaces and . _ + -, and end in no space or dot"
        )
    if name.casefold() in (STORE_NAME, "readme.md"):
        raise ValueError(f"results/{name} is reserved; choose another name")
    return name


def _label(name: str) -> str:
    if not name.strip() or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise ValueError("give the architecture a name of visible characters, on one line")
    return name


def _distinct(values: tuple[T, ...]) -> tuple[T, ...]:
    if repeated := [str(value) for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"repeats {', '.join(repeated)}; list each only once")
    return values


def _some(values: tuple[T, ...]) -> tuple[T, ...]:
    # Not min_length: pydantic also reports that one when an item is merely wrong.
    if not values:
        raise ValueError("is empty; list at least one")
    return values


def _count_or_list(first: int, most: int) -> Callable[[object], object]:
    def expand(value: object) -> object:
        if isinstance(value, list | tuple):
            return value
        count = re.fullmatch(r"\+?([0-9]{1,9})(\.0*)?", str(value).strip())
        if not count or not 1 <= int(count[1]) <= most:
            example = f"[{first}, {first + 1}]"
            raise ValueError(f"write a count from 1 to {most:,}, or a list such as {example}")
        return range(first, first + int(count[1]))

    return expand


def _one_or_list(value: object) -> object:
    return () if value is None else value if isinstance(value, list | tuple) else [value]


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
OneOrList = BeforeValidator(_one_or_list)
MayBeEmpty = BeforeValidator(lambda value: {} if value is None else value)
Distinct = AfterValidator(_distinct)
Some = AfterValidator(_some)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DataFolder(Section):
    path: str = Field(min_length=1)


class Training(Section):
    epochs: int = Field(default=20, ge=1, le=10_000)
    batch_size: int = Field(default=64, ge=1, le=1_000_000)
    optimizer: Annotated[Literal["adam", "sgd"], AnyCase] = "adam"
    # Adam's step size must stay within float32.
    learning_rate: float = Field(default=1e-3, gt=0, le=1e30)
    init: Annotated[Literal["pytorch", "he_uniform"], AnyCase] = "pytorch"
    activation: Annotated[Literal["relu", "tanh"], AnyCase] = "relu"


class Tutorial(Section):
    depths: Annotated[
        tuple[Annotated[int, Field(ge=1, le=MAX_TENT_DEPTH)], ...],
        BeforeValidator(_count_or_list(1, MAX_TENT_DEPTH)),
        Some,
        Distinct,
    ] = tuple(range(1, 13))
    probability: float = Field(default=0.05, ge=1e-9, lt=1)
    sample_size: int = Field(default=10, ge=1, le=1000)
    amplitudes: Annotated[
        tuple[Annotated[float, Field(ge=1e-9, le=1e9)], ...], OneOrList, Some, Distinct
    ] = Field(default=(20.0, 100.0), max_length=20)
    bounds: Annotated[
        tuple[Annotated[float, Field(ge=1e-9, le=1e18)], ...], OneOrList, Some, Distinct
    ] = Field(default=(1.0, 1000.0, 1e6), max_length=20)


ArchitectureName = Annotated[str, Field(max_length=80), AfterValidator(_label)]
Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=100_000)], ...], Field(max_length=200), Some]
# Tags are in brackets, as pydantic's own "[key]" is, so that messages can leave them out.
DatasetChoice = Annotated[
    Annotated[Literal["mnist"], AnyCase, Tag("[name]")] | Annotated[DataFolder, Tag("[folder]")],
    Discriminator(lambda value: "[folder]" if isinstance(value, dict | DataFolder) else "[name]"),
]


class Study(Section):
    name: Annotated[str, Field(max_length=60), AfterValidator(_folder_name)]
    dataset: DatasetChoice = "mnist"
    data_sources: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrList] = ()
    architectures: dict[ArchitectureName, Widths] = Field(min_length=1, max_length=100)
    seeds: Annotated[
        tuple[Annotated[int, Field(ge=0, lt=2**63)], ...],
        Field(max_length=MAX_SEEDS),
        BeforeValidator(_count_or_list(0, MAX_SEEDS)),
        Some,
        Distinct,
    ] = (0, 1, 2)
    training: Annotated[Training, MayBeEmpty] = Training()
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    claims: Annotated[
        tuple[Annotated[Literal["tutorial", "paper"], AnyCase], ...], OneOrList, Distinct
    ] = ()
    tutorial: Annotated[Tutorial, MayBeEmpty] = Tutorial()
    training_code: str | None = None
