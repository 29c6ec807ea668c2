"""What a study may say: the one source of its keys, defaults and limits."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_serializer,
    model_validator,
)

from parambudget.layout import STORE_NAME

MAX_SEEDS = 10_000
MAX_CONDITIONS = 50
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


def _share(below: float, example: float) -> BeforeValidator:
    """A fraction or a percentage. The limit catches a percentage without its sign."""

    def read(value: object) -> float:
        text = str(value).strip()
        try:
            share = float(Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
        except (ArithmeticError, ValueError):
            share = math.nan
        if not 1e-6 <= share < below:
            raise ValueError(
                f"write a fraction from 0.000001 to below {below}, such as {example / 100}, "
                f"or a percentage with its sign, such as {example}%"
            )
        return share

    return BeforeValidator(read)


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


Epochs = Annotated[int, Field(ge=1, le=10_000)]
BatchSize = Annotated[int, Field(ge=1, le=1_000_000)]
Optimizer = Annotated[Literal["adam", "sgd"], AnyCase]
# Adam's step size must stay within float32.
LearningRate = Annotated[float, Field(gt=0, le=1e30)]
Init = Annotated[Literal["pytorch", "he_uniform"], AnyCase]
Activation = Annotated[Literal["relu", "tanh"], AnyCase]


class Training(Section):
    epochs: Epochs = 20
    batch_size: BatchSize = 64
    optimizer: Optimizer = "adam"
    learning_rate: LearningRate = 1e-3
    init: Init = "pytorch"
    activation: Activation = "relu"


Values = Annotated[tuple[T, ...], OneOrList, Some, Distinct]


class Vary(Section):
    epochs: Values[Epochs] = ()
    batch_size: Values[BatchSize] = ()
    optimizer: Values[Optimizer] = ()
    learning_rate: Values[LearningRate] = ()
    init: Values[Init] = ()
    activation: Values[Activation] = ()

    @model_serializer
    def varied(self) -> dict[str, tuple[str | int | float, ...]]:
        return {setting: values for setting, values in self if values}

    @model_validator(mode="after")
    def _few_enough(self) -> Self:
        if (count := math.prod(map(len, self.varied().values()))) > MAX_CONDITIONS:
            raise ValueError(
                f"makes {count:,} conditions; list values for at most {MAX_CONDITIONS}"
            )
        return self


class Margins(Section):
    """The largest differences that do not matter, in the units of the tables."""

    # The standard error of MNIST's 10,000 test images at 97.7%.
    test_accuracy: Annotated[float, _share(below=0.1, example=0.2)] = 0.0015
    gap: Annotated[float, _share(below=0.1, example=0.2)] = 0.0015
    steps_to_threshold: float = Field(default=20.0, ge=1, le=1e12)


class Analysis(Section):
    primary: Annotated[Literal["test_accuracy", "gap", "steps_to_threshold"], AnyCase] = (
        "test_accuracy"
    )
    margins: Annotated[Margins, MayBeEmpty] = Margins()
    threshold: Annotated[float, _share(below=1, example=90)] = 0.9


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
    vary: Annotated[Vary, MayBeEmpty] = Vary()
    analysis: Annotated[Analysis, MayBeEmpty] = Analysis()
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    claims: Annotated[
        tuple[Annotated[Literal["tutorial", "paper"], AnyCase], ...], OneOrList, Distinct
    ] = ()
    tutorial: Annotated[Tutorial, MayBeEmpty] = Tutorial()
    training_code: str | None = None
