"""What a study may say about training: the settings, and lists of them to vary or to tune."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from parambudget.records.specs import STEPS_IN_AN_EPOCH, Argument
from parambudget.study.values import (
    AnyCase,
    AnyShare,
    Count,
    CountOrShare,
    MayBeEmpty,
    Section,
    Values,
    share,
)

MAX_TRIALS = 1000
VALIDATION_SHARE = 0.2

_ADAMW_WEIGHT_DECAY = 0.01  # PyTorch's default
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")
_PASSED_BY_US = ("width", "second_width", "depth", "inputs", "shape", "outputs")


def _typed(value: object) -> object:
    """Give an argument the type that it is written in, since a study's values arrive as text."""
    if isinstance(value, list | tuple):
        if any(isinstance(item, list | tuple | dict) for item in value):
            raise ValueError("nests too deeply; write a flat list, such as [3, 5]")
        return tuple(map(_typed, value))
    if isinstance(value, dict):
        raise ValueError("write a number, a word, true, false, null, or a list of those")
    if not isinstance(value, str):
        return value
    if _WHOLE.fullmatch(value):
        return int(value)
    if _DECIMAL.fullmatch(value) and math.isfinite(float(value)):
        return float(value)
    if not value.isprintable() or len(value) > 200:
        raise ValueError("write at most 200 characters, on one line")
    return {"true": True, "false": False}.get(value.lower(), value)


def _argument_name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("cannot name an argument of a Python function; spell it as yours does")
    if name in _PASSED_BY_US:
        raise ValueError("is passed by parambudget itself; remove it from `arguments`")
    return name


ArgumentName = Annotated[str, AfterValidator(_argument_name)]
ArgumentValue = Annotated[Argument, BeforeValidator(_typed)]

Epochs = Annotated[int, Field(ge=1, le=10_000)]
Steps = Annotated[Count, Field(ge=1, le=10_000 * STEPS_IN_AN_EPOCH)]
Clip = Annotated[float, Field(gt=0, le=1e30)]
BatchSize = Annotated[int, Field(ge=1, le=1_000_000)]
Optimizer = Annotated[Literal["adam", "adamw", "sgd"], AnyCase]
# Adam's step size must stay within float32.
LearningRate = Annotated[float, Field(gt=0, le=1e30)]
Schedule = Annotated[Literal["constant", "cosine"], AnyCase]
Init = Annotated[Literal["pytorch", "he_uniform"], AnyCase]
Activation = Annotated[Literal["relu", "tanh", "gelu"], AnyCase]
ClassWeights = Annotated[
    Literal["none", "balanced"], BeforeValidator(lambda value: str(value).lower())
]
Fraction = Annotated[float, Field(ge=0, lt=1)]
WeightDecay = Annotated[float, Field(ge=0, le=1000)]
ValidationShare = Annotated[float, share(below=1, example=20)]

# They choose examples or labels, so all architectures of a condition share them.
SETTINGS_OF_THE_DATA = ("validation_share", "subset", "random_labels")
# An estimator takes no other training setting. Its own are its `arguments`.
SETTINGS_OF_AN_ESTIMATOR = ("class_weights", *SETTINGS_OF_THE_DATA)


class Training(Section):
    epochs: Epochs = 20
    """The number of passes over the training part. With `patience`, it is the upper limit. For your
    own data, the default is to stop early, after 500 at most."""
    steps: Steps | None = None
    """[A number of updates](studies.md#training-by-steps), in place of `epochs`. For a text, the
    default is 1,000."""
    batch_size: BatchSize = 64
    """The examples in one step. A short last batch is kept."""
    optimizer: Optimizer = "adam"
    """The optimiser, as PyTorch defines it."""
    learning_rate: LearningRate = 1e-3
    """The learning rate, or its peak under a `schedule` or a `warmup`. For your own data, it is
    tuned by default."""
    init: Init = "pytorch"
    """Weights and biases are drawn from U(±1/√fan_in), or with `he_uniform` from
    U(±√(6/fan_in))."""
    activation: Activation = "relu"
    """The function after each hidden layer. For a text, the default is `gelu`."""
    momentum: Fraction = 0.0
    """The momentum of `sgd`."""
    beta2: Fraction = 0.999
    """How slowly `adam` and `adamw` forget the squares of the gradient."""
    clip: Clip | None = None
    """The largest norm of the whole gradient. A longer one is scaled down to it."""
    weight_decay: WeightDecay | None = None
    """The decay of every parameter but a language model's gains and biases. It is decoupled for
    `adamw`, where the default is 0.01. Otherwise it is added to the gradient, and the default is
    0."""
    dropout: Fraction = 0.0
    """The share of units dropped after each activation."""
    residual: bool = False
    """Adds a shortcut around each hidden layer after the first. It is cut or padded with zeros
    where widths differ, so it has no parameters."""
    layer_norm: bool = False
    """Normalises before each activation. The gains and biases count in the budget."""
    patience: Epochs | None = None
    """A run [stops early](studies.md#early-stopping) after so many epochs without a lower
    validation loss. For your own data without `epochs`, the default is 16."""
    schedule: Schedule = "constant"
    """With `cosine`, the learning rate falls along half a cosine, from the end of any warm-up to
    the last of `epochs` or `steps`."""
    final_rate: AnyShare = 0.0
    """The share of `learning_rate` at which the cosine ends."""
    warmup: AnyShare = 0.0
    """The share of all steps over which the learning rate rises linearly from 0."""
    class_weights: ClassWeights = "none"
    """With `balanced`, [every class weighs the same](studies.md#unbalanced-classes) in the loss."""
    validation_share: ValidationShare | None = None
    """The share of the training part that `patience` and `tuning` hold out. The default is 0.2."""
    subset: CountOrShare | None = None
    """Trains on [a random subset](data.md#subsets-and-random-labels) of so many examples, or of a
    share such as `10%`."""
    random_labels: AnyShare = 0.0
    """The probability that a training label is replaced by a uniformly drawn class, which may be
    its own."""

    def in_effect(self) -> Self:
        """These settings as the optimiser takes them, with its own defaults filled in."""
        decay = _ADAMW_WEIGHT_DECAY if self.optimizer == "adamw" else 0.0
        changes = {
            "momentum": self.momentum if self.optimizer == "sgd" else 0.0,
            "beta2": Training().beta2 if self.optimizer == "sgd" else self.beta2,
            "final_rate": self.final_rate if self.schedule == "cosine" else 0.0,
            "epochs": math.ceil(self.steps / STEPS_IN_AN_EPOCH) if self.steps else self.epochs,
            "weight_decay": decay if self.weight_decay is None else self.weight_decay,
        }
        return self.model_copy(update=changes)


# Each applies only where another setting has one of these values.
DEPENDENT_SETTINGS = {
    "momentum": ("optimizer", ("sgd",)),
    "beta2": ("optimizer", ("adam", "adamw")),
    "final_rate": ("schedule", ("cosine",)),
}


class OwnTraining(Training):
    """An architecture's settings. Only those that are written replace the study's."""

    @model_serializer
    def written(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in self.model_fields_set}


class TrainingLists(Section):
    """A list of values for each key of `training`."""

    epochs: Values[Epochs] = ()
    steps: Values[Steps] = ()
    batch_size: Values[BatchSize] = ()
    optimizer: Values[Optimizer] = ()
    learning_rate: Values[LearningRate] = ()
    init: Values[Init] = ()
    activation: Values[Activation] = ()
    momentum: Values[Fraction] = ()
    beta2: Values[Fraction] = ()
    clip: Values[Clip] = ()
    weight_decay: Values[WeightDecay] = ()
    dropout: Values[Fraction] = ()
    residual: Values[bool] = ()
    layer_norm: Values[bool] = ()
    patience: Values[Epochs] = ()
    schedule: Values[Schedule] = ()
    final_rate: Values[AnyShare] = ()
    warmup: Values[AnyShare] = ()
    class_weights: Values[ClassWeights] = ()
    subset: Values[CountOrShare] = ()
    random_labels: Values[AnyShare] = ()


def _rank(value: Argument) -> tuple[float, str]:
    return value if isinstance(value, int | float) else math.inf, repr(value)


class Tuning(TrainingLists):
    trials: int | None = Field(default=None, ge=1, le=MAX_TRIALS)
    """The number of combinations that each architecture tries. By default it tries all."""
    seeds: int = Field(default=2, ge=1, le=100)
    """The number of runs of each combination."""

    @property
    def lists(self) -> dict[str, tuple[Argument, ...]]:
        """The values to choose from. They are sorted, so that their order decides nothing."""
        lists = ((name, getattr(self, name)) for name in TrainingLists.model_fields)
        return {name: tuple(sorted(values, key=_rank)) for name, values in lists if values}

    @property
    def size(self) -> int:
        """The number of all combinations."""
        return math.prod(map(len, self.lists.values()))

    @model_serializer(mode="wrap")
    def _without_empty_lists(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value}


class OwnTuning(Tuning):
    """An architecture's lists. Only the keys that are written replace the study's."""

    arguments: Annotated[dict[ArgumentName, Values[ArgumentValue]], MayBeEmpty] = Field(
        default={}, max_length=50
    )

    @property
    def lists(self) -> dict[str, tuple[Argument, ...]]:
        arguments = sorted(self.arguments.items())
        return super().lists | {f"arguments.{n}": (*sorted(v, key=_rank),) for n, v in arguments}

    @model_serializer(mode="wrap")
    def _without_empty_lists(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: v for name, v in dump(self).items() if name in self.model_fields_set}
