"""What a study may say: the one source of its keys, defaults and limits, and of docs/config.md."""

import math
import re
import unicodedata
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_serializer, model_validator

from parambudget.study.architectures import Architecture, Budget
from parambudget.study.datasets import DatasetChoice
from parambudget.study.values import (
    AnyCase,
    AnyShare,
    Count,
    Distinct,
    MayBeEmpty,
    OneOrList,
    Section,
    Some,
    T,
    count_or_list,
    share,
)
from parambudget.system.layout import STORE_NAME

MAX_SEEDS = 10_000
MAX_CONDITIONS = 50
MAX_TENT_DEPTH = 16

_ADAMW_WEIGHT_DECAY = 0.01  # PyTorch's default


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


Epochs = Annotated[int, Field(ge=1, le=10_000)]
BatchSize = Annotated[int, Field(ge=1, le=1_000_000)]
Optimizer = Annotated[Literal["adam", "adamw", "sgd"], AnyCase]
# Adam's step size must stay within float32.
LearningRate = Annotated[float, Field(gt=0, le=1e30)]
Init = Annotated[Literal["pytorch", "he_uniform"], AnyCase]
Activation = Annotated[Literal["relu", "tanh", "gelu"], AnyCase]
Fraction = Annotated[float, Field(ge=0, lt=1)]
WeightDecay = Annotated[float, Field(ge=0, le=1000)]
Subset = Annotated[Count, Field(ge=2)]


class Training(Section):
    epochs: Epochs = 20
    """Passes over the training part."""
    batch_size: BatchSize = 64
    """The last, short batch is kept."""
    optimizer: Optimizer = "adam"
    """As PyTorch defines them."""
    learning_rate: LearningRate = 1e-3
    """`tuning` replaces it."""
    init: Init = "pytorch"
    """Weights and biases from U(±1/√fan_in), or with `he_uniform` from U(±√(6/fan_in))."""
    activation: Activation = "relu"
    """After each hidden layer."""
    momentum: Fraction = 0.0
    """For `sgd` only."""
    weight_decay: WeightDecay | None = None
    """0 if left out, or 0.01 for `adamw`. On every parameter: decoupled for `adamw`, else added to
    the gradient."""
    dropout: Fraction = 0.0
    """The share of units dropped after each activation."""
    residual: bool = False
    """A shortcut around each hidden layer after the first. It is cut or padded with zeros where
    widths differ, so it has no parameters."""
    layer_norm: bool = False
    """Before each activation. Its gains and biases count in the budget."""
    subset: Subset | None = None
    """Train on this many examples, [drawn at random](data.md#subsets-and-random-labels), not on
    all."""
    random_labels: AnyShare = 0.0
    """The probability that a training label is replaced by a uniformly drawn class, which may be
    its own. For classification."""

    def in_effect(self) -> Self:
        """These settings as the optimiser takes them, with its own defaults filled in."""
        decay = _ADAMW_WEIGHT_DECAY if self.optimizer == "adamw" else 0.0
        changes = {
            "momentum": self.momentum if self.optimizer == "sgd" else 0.0,
            "weight_decay": decay if self.weight_decay is None else self.weight_decay,
        }
        return self.model_copy(update=changes)


Values = Annotated[tuple[T, ...], OneOrList, Some, Distinct]


class Vary(Section):
    epochs: Values[Epochs] = ()
    batch_size: Values[BatchSize] = ()
    optimizer: Values[Optimizer] = ()
    learning_rate: Values[LearningRate] = ()
    init: Values[Init] = ()
    activation: Values[Activation] = ()
    momentum: Values[Fraction] = ()
    weight_decay: Values[WeightDecay] = ()
    dropout: Values[Fraction] = ()
    residual: Values[bool] = ()
    layer_norm: Values[bool] = ()
    subset: Values[Subset] = ()
    random_labels: Values[AnyShare] = ()
    budget: Values[Budget] = ()
    difficulty: Values[int] = ()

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


class Tuning(Section):
    learning_rate: Annotated[
        Values[LearningRate], Field(max_length=50), AfterValidator(lambda v: tuple(sorted(v)))
    ]
    """At least two rates."""
    seeds: int = Field(default=2, ge=1, le=100)
    """Trials for each rate. Their seeds are −1, −2 and so on, which no study reports."""
    validation_share: Annotated[float, share(below=1, example=20)] = 0.2
    """Of the training part."""


class Margins(Section):
    """The largest differences that do not matter, in the units of the tables."""

    test_accuracy: Annotated[float, share(below=0.1, example=0.2)] = 0.0015
    """The default is the standard error of MNIST's test set at 97.7%. Your data may call for
    more."""
    gap: Annotated[float, share(below=0.1, example=0.2)] = 0.0015
    """Between training and test accuracy."""
    steps_to_threshold: float = Field(default=20.0, ge=1, le=1e12)
    """The default is a convention: about the 16 steps that the curve averages over, at batches of
    64."""
    test_rmse: float | None = Field(default=None, gt=0)
    """In the target's units. If left out, 1% of the target's SD, as a convention."""
    rmse_gap: float | None = Field(default=None, gt=0)
    """As for `test_rmse`."""


# Their margins are in the units of the target.
REGRESSION_METRICS = ("test_rmse", "rmse_gap")


class Analysis(Section):
    primary: Annotated[
        Literal["test_accuracy", "gap", "steps_to_threshold", "test_rmse", "rmse_gap"], AnyCase
    ] = "test_accuracy"
    """The metric that makes the findings; the others are exploratory. For a regression, the default
    means `test_rmse`."""
    margins: Annotated[Margins, MayBeEmpty] = Margins()
    """[What counts as equivalent](#margins)."""
    threshold: Annotated[float, share(below=1, example=90)] = 0.9
    """The training accuracy that `steps_to_threshold` counts up to."""


class Tutorial(Section):
    depths: Annotated[
        tuple[Annotated[int, Field(ge=1, le=MAX_TENT_DEPTH)], ...],
        BeforeValidator(count_or_list(1, MAX_TENT_DEPTH)),
        Some,
        Distinct,
    ] = tuple(range(1, 13))
    """The depths L of the tent network: a count from 1, or a list. Depths 1 to 5 are always among
    them."""
    probability: float = Field(default=0.05, ge=1e-9, lt=1)
    """P(X = 1) in the risk example."""
    sample_size: int = Field(default=10, ge=1, le=1000)
    """Its n."""
    amplitudes: Annotated[
        tuple[Annotated[float, Field(ge=1e-9, le=1e9)], ...], OneOrList, Some, Distinct
    ] = Field(default=(20.0, 100.0), max_length=20)
    """Its values of A. The largest is the limit in [the
    remedy](capacity.md#the-risk-example-with-a-limit)."""
    bounds: Annotated[
        tuple[Annotated[float, Field(ge=1e-9, le=1e18)], ...], OneOrList, Some, Distinct
    ] = Field(default=(1.0, 1000.0, 1e6), max_length=20)
    """Bounds on the risk. For each, the report gives the smallest whole A whose risk exceeds it."""


Measure = Literal["gradients", "units", "similarity", "regions", "norms", "bounds", "fits"]
ArchitectureName = Annotated[str, Field(max_length=80), AfterValidator(_label)]


class Study(Section):
    name: Annotated[str, Field(max_length=60), AfterValidator(_folder_name)]
    """The folder under `results/`: letters, digits, spaces and `. _ + -`, starting with a letter or
    digit. `runs` is reserved."""
    dataset: DatasetChoice = "mnist"
    """[A name](data.md#by-name), [your own data](#your-own-data) or [a reasoning
    task](#a-reasoning-task)."""
    data_sources: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrList] = ()
    """Folders or mirror URLs to [fetch MNIST or Fashion-MNIST](data.md#by-name) from."""
    architectures: dict[ArchitectureName, Architecture] = Field(min_length=1, max_length=100)
    """For each name, its hidden widths (`[30, 28]`) or [a shape and a budget](#an-mlp-or-a-cnn). A
    name is any one line of up to 80 characters."""
    seeds: Annotated[
        tuple[Annotated[int, Field(ge=0, lt=2**63)], ...],
        Field(max_length=MAX_SEEDS),
        BeforeValidator(count_or_list(0, MAX_SEEDS)),
        Some,
        Distinct,
    ] = (0, 1, 2)
    """A count (3 means 0, 1, 2) or a list."""
    training: Annotated[Training, MayBeEmpty] = Training()
    """[How every network is trained](#training)."""
    vary: Annotated[Vary, MayBeEmpty] = Vary()
    """Lists for any keys of `training`, for `budget` and for `difficulty`. Every combination is run
    as a [condition](studies.md#conditions)."""
    tuning: Tuning | None = None
    """[Learning rates to choose from](#tuning)."""
    inside: Annotated[tuple[Annotated[Measure, AnyCase], ...], OneOrList, Distinct] = ()
    """What to measure [in the layers](inside.md), and of [what a count misses](capacity.md)."""
    analysis: Annotated[Analysis, MayBeEmpty] = Analysis()
    """[How architectures are compared](#analysis)."""
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    """[Where to train](devices.md). `auto` takes the GPUs, if there are any."""
    claims: Annotated[
        tuple[Annotated[Literal["tutorial", "paper"], AnyCase], ...], OneOrList, Distinct
    ] = ()
    """The texts to check."""
    tutorial: Annotated[Tutorial, MayBeEmpty] = Tutorial()
    """[How far the tutorial is checked](#the-tutorial)."""
    training_code: str | None = None
    """Report from [runs of earlier code](reruns.md#after-the-training-code-changes), not the
    current."""

    def values(self, setting: str) -> tuple[object, ...]:
        """The values that a training setting takes over the conditions."""
        return getattr(self.vary, setting) or (getattr(self.training, setting),)
