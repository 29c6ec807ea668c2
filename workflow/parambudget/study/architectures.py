"""What a study may say about an architecture: a network, or an estimator."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from parambudget.study.training import ArgumentName, ArgumentValue, OwnTraining, OwnTuning
from parambudget.study.values import AnyCase, Count, MayBeEmpty, Name, Section, Some

MAX_DEPTH = 200
MAX_WIDTH = 100_000
MAX_HIDDEN_PARAMETERS = 100_000_000
TREES = "boosted_trees"

Budget = Annotated[Count, Field(ge=1, le=MAX_HIDDEN_PARAMETERS)]
Width = Annotated[int, Field(ge=1, le=MAX_WIDTH)]
Depth = Annotated[int, Field(ge=1, le=MAX_DEPTH)]
Widths = Annotated[tuple[Width, ...], Field(max_length=MAX_DEPTH), Some]
Arguments = Annotated[dict[ArgumentName, ArgumentValue], MayBeEmpty, Field(max_length=50)]


def _import_path(text: str) -> str:
    """Spell a function as package.module:function, given that, dots alone, or a file's path."""
    *modules, function = re.split(r"[./:]", text.strip().removeprefix("./").replace(".py:", ":"))
    if not modules or function == "py" or not all(map(str.isidentifier, [*modules, function])):
        raise ValueError(
            f"{text!r} is no family; write mlp, cnn, transformer, {TREES}, or the import path of "
            "your function, such as my_models:build for one in my_models.py in the working "
            "directory"
        )
    return f"{'.'.join(modules)}:{function}"


class WithSettings(Section):
    training: OwnTraining | None = None
    """Keys of `training` that replace the study's, such as `{layer_norm: true}`."""
    tuning: OwnTuning | None = None
    """Keys of `tuning` that replace the study's."""


class FixedWidths(WithSettings):
    widths: Widths
    """The hidden widths, for an MLP that also has settings of its own."""
    family: Annotated[Literal["mlp"], AnyCase] = Field(default="mlp", exclude=True)
    """Only an MLP takes `widths`."""


class Budgeted(WithSettings):
    """An architecture whose widths are solved for a budget."""

    family: str
    budget: Budget | None = None
    """The number of trained parameters, biases included, or of whatever `count` names. It is
    required unless `vary` lists it."""
    sweep: Name | None = None
    """The name of its [sweep](studies.md#which-depth). A list of depths fills it in."""


class Shape(Budgeted):
    family: Annotated[Literal["mlp", "cnn"], AnyCase] = "mlp"
    """An MLP, or [a CNN](families.md#cnn)."""
    depth: Depth
    """The number of hidden layers or convolutions, or a list for [a
    sweep](studies.md#which-depth)."""
    taper: float = Field(default=1.0, ge=0.1, le=1)
    """Each layer's width as a share of the one before."""
    first_width: Width | None = None
    """A fixed width for the first layer. A taper then starts at the second."""
    window: int | None = Field(default=None, ge=1, le=1024)
    """On [a text](text.md#the-models), the latest symbols that an MLP reads. The default is 8."""


class Transformer(Budgeted):
    family: Annotated[Literal["transformer"], AnyCase] = "transformer"
    """[An encoder](families.md#transformer), or on a text [a decoder](text.md#the-models)."""
    depth: Depth
    """The number of blocks."""
    heads: int = Field(default=2, ge=1, le=256)
    """The number of attention heads in each block."""
    patch: int | None = Field(default=None, ge=1)
    """The side of a patch. There may be 2 to 1,024 patches, and the default is the smallest side
    that makes at most 64."""


class OwnModel(Budgeted):
    family: Annotated[str, AfterValidator(_import_path)]
    """The import path of [your function](families.md#your-own-model), such as `my_models:build`."""
    depth: Depth | None = None
    """The `depth` that your function is called with."""
    arguments: Arguments = Field(default={})
    """Further arguments for your function, such as `{gate: sigmoid}`."""
    label: Name | None = None
    """What the methods paragraph calls it, such as `MLP with gated units`."""


def _trees_or_import_path(text: str) -> str:
    return TREES if _means_trees(text) else _import_path(text)


def _means_trees(family: str) -> bool:
    return re.sub("[- ]", "_", family.lower()) == TREES


class EstimatorModel(WithSettings):
    """An architecture that is fitted in one go, and has no budget."""

    family: Annotated[str, AfterValidator(_trees_or_import_path)]
    """`boosted_trees`, or the import path of [an estimator](families.md#any-estimator)."""
    arguments: Arguments = Field(default={})
    """Its settings, such as `{min_samples_leaf: 5}`."""
    label: Name | None = None
    """What the methods paragraph calls it, such as `random forest`."""
    estimator: bool = True
    """Planning fills this in, once it has found an estimator behind an import path."""


class TentNetwork(WithSettings):
    """One of the tutorial's networks, which follow the L of `dataset: tent`."""

    tent: Annotated[Literal["deep", "shallow", "constructed"], AnyCase]
    """`deep` has L layers of 3 units, and `shallow` one layer with the same count. `constructed` is
    `deep`, started from the weights that compute T^L."""
    width: Width | None = None
    """The units in each layer of `deep`, in place of 3."""
    noise: float | None = Field(default=None, ge=0, le=1000)
    """`constructed` requires it, and adds U(±noise) to every weight and bias."""

    @model_validator(mode="after")
    def _has_what_it_takes(self) -> Self:
        if self.width and self.tent != "deep":
            raise ValueError("has a `width`, which applies to `tent: deep` only; remove it")
        if self.noise is not None and self.tent != "constructed":
            raise ValueError("has `noise`, which applies to `tent: constructed` only; remove it")
        if self.noise is None and self.tent == "constructed":
            raise ValueError("lacks `noise`; add it, such as 0.01, or 0 for none")
        return self


def family_name(architecture: object) -> str:
    """The key of its family in the table of learners/families.py."""
    if isinstance(architecture, OwnModel):
        return "own"
    if isinstance(architecture, EstimatorModel):
        return TREES if architecture.family == TREES else "own_estimator"
    return architecture.family if isinstance(architecture, Budgeted) else "mlp"


def own_training(architecture: object) -> dict[str, Any]:
    """The training settings that are written under an architecture."""
    training = architecture.training if isinstance(architecture, WithSettings) else None
    return training.written() if training else {}


def own_tuning(architecture: object) -> OwnTuning:
    return (isinstance(architecture, WithSettings) and architecture.tuning) or OwnTuning()


# The members of `Architecture` that have keys of their own, by their tags.
TAGGED: dict[str, type[Section]] = {
    "[fixed widths]": FixedWidths,
    "[transformer]": Transformer,
    "[model]": OwnModel,
    "[estimator]": EstimatorModel,
    "[tent network]": TentNetwork,
}


def _kind(value: object) -> str:
    if isinstance(value, TentNetwork) or (isinstance(value, dict) and "tent" in value):
        return "[tent network]"
    if isinstance(value, FixedWidths) or (isinstance(value, dict) and "widths" in value):
        return "[fixed widths]"
    if not isinstance(value, dict | Budgeted | EstimatorModel):
        return "[widths]"
    family = str(dict(value).get("family", "mlp")).lower()
    if _means_trees(family) or "estimator" in dict(value):
        return "[estimator]"
    if family in get_args(Shape.model_fields["family"].annotation):
        return "[shape]"
    return "[transformer]" if family == "transformer" else "[model]"


def with_sweeps_expanded(architectures: object) -> object:
    """Replace an architecture that has a list of depths by one for each, such as `mlp_4`."""
    if not isinstance(architectures, dict):
        return architectures
    expanded = {}
    for name, each in architectures.items():
        depths = each.get("depth") if isinstance(each, dict) else None
        if not isinstance(depths, list | tuple):
            expanded[name] = each
            continue
        if not depths:
            raise ValueError(f"{name} has an empty list of depths; list at least one")
        for depth in depths:
            if (own := f"{name}_{depth}") in architectures or own in expanded:
                raise ValueError(f"{name} makes a second {own}; rename one, or list its depth once")
            expanded[own] = each | {"depth": depth, "sweep": name}
    return expanded


def _in_short_form(value: object) -> object:
    if isinstance(value, FixedWidths) and not (value.training or value.tuning):
        return value.widths
    return value


Architecture = Annotated[
    Annotated[Widths, Tag("[widths]")]
    | Annotated[FixedWidths, Tag("[fixed widths]")]
    | Annotated[Shape, Tag("[shape]")]
    | Annotated[Transformer, Tag("[transformer]")]
    | Annotated[OwnModel, Tag("[model]")]
    | Annotated[EstimatorModel, Tag("[estimator]")]
    | Annotated[TentNetwork, Tag("[tent network]")],
    Discriminator(_kind),
    AfterValidator(_in_short_form),
]
