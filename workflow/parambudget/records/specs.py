"""A run before it is trained: all that decides its result, and its name in messages."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, field, fields
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Literal

from parambudget.records.datasets import Grid

_CONSTRUCTION = "construction "
_ROUNDING = 1e-3
# The optional settings that these engines implement. The reference engine takes all others.
_IN_THE_FAST_ENGINE = {
    *("momentum", "weight_decay", "dropout", "residual", "layer_norm"),
    *("patience", "schedule", "warmup", "final_rate", "class_weights", "split"),
}
_IN_THE_STACKED_ENGINE = {*_IN_THE_FAST_ENGINE}

# The runs of one stack may differ in these. A run's data follows its split.
_FREE_IN_A_STACK = {
    *("data", "code", "seed", "split", "epochs", "patience", "learning_rate", "schedule", "warmup"),
    *("final_rate", "momentum", "weight_decay", "dropout", "class_weights", "init"),
}

_Scalar = bool | int | float | str | None
Argument = _Scalar | tuple[_Scalar, ...]  # of a user's model, or the value of a setting

# A trial serves tuning, and is scored on the validation part. A baseline is a yardstick.
Purpose = Literal["result", "trial", "baseline"]
Counted = Literal["parameters", "non_embedding", "flops"]  # by a budget
COUNTS_IN_WORDS = {
    "parameters": "parameters",
    "non_embedding": "non-embedding parameters",
    "flops": "FLOPs",
}
STEPS_IN_AN_EPOCH = 100  # of a run that has `steps`
_ON_A_TEXT = {"mlp": "window_mlp", "transformer": "decoder"}


def types_of(value: object) -> object:
    """Python takes `true`, `1` and `1.0` for equal, but a user's model may tell them apart."""
    return tuple(map(types_of, value)) if isinstance(value, tuple) else type(value)


def kind_of(family: str, on_a_text: bool) -> str:
    return _ON_A_TEXT.get(family, family) if on_a_text else family


@dataclass(frozen=True)
class Model:
    """What defines a learner besides its widths. The default is an MLP."""

    family: str = "mlp"  # or an estimator, or the import path of a user's function
    grid: Grid | None = None
    options: tuple[tuple[str, Argument], ...] = ()
    sources: tuple[tuple[str, str], ...] = ()  # a user's modules, each with a hash of its code
    # The rest stays out of a run's id while it is at its default.
    context: int | None = None  # of a language model
    is_estimator: bool = False
    columns: tuple[int, ...] | None = None  # as in a `DataSource`, if its function takes them
    takes_train_inputs: bool = False
    has_loss: bool = False

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return NotImplemented
        return vars(self) == vars(other) and types_of(self.options) == types_of(other.options)

    @property
    def kind(self) -> str:
        """The family's name in the package, where all networks of users are `own`."""
        if ":" not in self.family:
            return kind_of(self.family, bool(self.context))
        return "own_estimator" if self.is_estimator else "own"

    def output_shape(self, examples: int, outputs: int) -> tuple[int, ...]:
        return (examples, self.context, outputs) if self.context else (examples, outputs)

    def as_document(self) -> dict[str, object]:
        always = ("family", "grid", "options", "sources")
        return {n: v for n, v in asdict(self).items() if n in always or v != getattr(MLP, n)}


MLP = Model()


@dataclass(frozen=True)
class Size:
    first_layer: int
    later_layers: int
    output_layer: int
    normalisation: int
    flops: int  # of one example's forward pass
    activations: int  # the values that the forward pass computes
    embedding: int = 0  # those of the parameters that belong to a symbol or a position

    @property
    def parameters(self) -> int:
        return self.first_layer + self.later_layers + self.output_layer + self.normalisation

    @property
    def non_embedding(self) -> int:
        return self.parameters - self.embedding

    def counted(self, count: Counted) -> int:
        return int(getattr(self, count))


@dataclass(frozen=True)
class Behaviour:
    """What tells a user's network from any other that the same code may build."""

    tensors: str  # a hash of their names and shapes, and of the rates of dropout
    outputs: tuple[float, ...]  # for fixed weights and inputs; none if it has no fixed ones


def behave_alike(a: Behaviour | None, b: Behaviour | None) -> bool:
    """Whether two networks differ by no more than another machine's rounding, if known."""
    if not (a and b):
        return True
    most = _ROUNDING * max(map(abs, a.outputs), default=0)
    pairs = zip(a.outputs, b.outputs, strict=False)
    return a.tensors == b.tensors and all(abs(x - y) <= most for x, y in pairs)


@dataclass(frozen=True)
class Obstacles:
    """Why the runs of a network other than an MLP cannot be trained together, as a stack.

    Each is a clause such as “it mixes the examples of a batch”, or empty if nothing is in the way.
    """

    on_cpu: str = ""
    on_gpu: str = ""

    def on(self, gpu: bool) -> str:
        return self.on_gpu if gpu else self.on_cpu


NO_OBSTACLES = Obstacles()
UNTRIED = Obstacles("it has not been tried in a stack", "it has not been tried in a stack")


@dataclass(frozen=True)
class RunSpec:
    """Everything that decides a run's result. A run's id is a hash of this."""

    data: str  # the identity of the data's content
    code: str  # the id of the training code
    widths: tuple[int, ...]
    seed: int
    epochs: int
    batch_size: int
    optimizer: str
    learning_rate: float
    init: str
    activation: str
    # A default is what runs did before the setting existed, and stays out of their ids.
    momentum: float = 0.0
    weight_decay: float = 0.0
    dropout: float = 0.0
    residual: bool = False
    layer_norm: bool = False
    patience: int | None = None
    schedule: str = "constant"
    warmup: float = 0.0
    class_weights: str = "none"
    steps: int | None = None  # An epoch is then a fixed number of them.
    beta2: float = 0.999
    clip: float | None = None
    final_rate: float = 0.0
    split: int = 0  # it has streams of its own, even where its data is that of the first
    model: Model = MLP
    keeps_state: bool = False  # True if a user's model has Python state beside its weights.
    # These follow from the rest. A user's model may also follow a library, as its behaviour shows.
    size: Size | None = field(default=None, compare=False)
    behaviour: Behaviour | None = field(default=None, compare=False)
    obstacles: Obstacles = field(default=UNTRIED, compare=False)  # It is not stored with a run.

    @property
    def extras(self) -> set[str]:
        """The optional settings that are not at their defaults."""
        return {name for name, default in _DEFAULTS.items() if getattr(self, name) != default}

    @property
    def is_estimator(self) -> bool:
        return not self.widths

    @property
    def is_scheduled(self) -> bool:
        """Whether the learning rate changes, so that every step depends on the number of epochs."""
        return self.schedule != "constant" or bool(self.warmup)

    def examples_seen(self, epochs: int, examples: int) -> int:
        """In its first so many epochs, with repeats, if the training part has these `examples`."""
        if not self.steps:
            return epochs * examples
        return min(self.steps, epochs * STEPS_IN_AN_EPOCH) * min(self.batch_size, examples)

    @property
    def suits_fast_engine(self) -> bool:
        return self.extras <= _IN_THE_FAST_ENGINE

    @property
    def is_plain(self) -> bool:
        """Whether it is an MLP whose backward pass needs nothing but each layer's outputs."""
        has_more = self.dropout or self.residual or self.layer_norm or self.activation == "gelu"
        return self.model == MLP and not has_more

    def is_stacked(self, on_gpu: bool) -> bool:
        """Whether the stacked engine trains it on that kind of device, if need be by itself."""
        is_free = on_gpu if self.model == MLP else not self.obstacles.on(on_gpu)
        return is_free and self.extras - {"model"} <= _IN_THE_STACKED_ENGINE

    @cached_property
    def stream_seed(self) -> int:
        """The seed of the run's random streams, which networks of equal widths must not share."""
        details = f" split {self.split}" if self.split else ""
        if self.model != MLP:
            details += f" {self.model.family} {self.model.options}"
        elif construction_noise(self.init) is not None:
            details += f" {self.init}"
        return int.from_bytes(f"{self.seed}{details}".encode(), "big") if details else self.seed


_DEFAULTS = {f.name: f.default for f in fields(RunSpec) if f.compare and f.default is not MISSING}
_BUT_THE_SEED = attrgetter(*(f.name for f in fields(RunSpec) if f.compare and f.name != "seed"))
_SHARED_IN_A_STACK = attrgetter(
    *(f.name for f in fields(RunSpec) if f.compare and f.name not in _FREE_IN_A_STACK)
)


def estimator_spec(data: str, model: Model, class_weights: str) -> RunSpec:
    """The spec of a run that is fitted in one go, and so has no layers, epochs or optimiser."""
    return RunSpec(
        data,
        code="",
        widths=(),
        seed=0,
        epochs=0,
        batch_size=0,
        optimizer="",
        learning_rate=0.0,
        init="",
        activation="",
        class_weights=class_weights,
        model=model,
    )


def construction_init(noise: float) -> str:
    """The `init` of a run that starts from the tent network, with this much noise."""
    return f"{_CONSTRUCTION}{abs(noise)!r}"


def construction_noise(init: str) -> float | None:
    """The noise that such an `init` names, or None for a random start."""
    return float(init.removeprefix(_CONSTRUCTION)) if init.startswith(_CONSTRUCTION) else None


@dataclass(frozen=True)
class PlannedRun:
    id: str
    architecture: str
    spec: RunSpec
    condition: str = ""
    dataset: str = ""  # its name, in a study of several
    purpose: Purpose = "result"
    trying: str = ""  # a trial's values of the tuned settings
    # Until its trials have chosen among the combinations, a run's spec and id are stand-ins.
    sweep: "Sweep | None" = field(default=None, compare=False, repr=False)

    @property
    def is_trial(self) -> bool:
        return self.purpose == "trial"

    @property
    def phase(self) -> tuple[bool, bool]:
        """Runs share a job only within a phase: some wait for trials, and some need no GPU."""
        return bool(self.sweep), self.spec.is_estimator

    @property
    def group(self) -> str:
        trial = f"trying {self.trying}" if self.trying else ""
        split = f"split {self.spec.split}" if self.spec.split else ""
        details = ", ".join(filter(None, [self.dataset, self.condition, split, trial]))
        return f"{self.architecture} ({details})" if details else self.architecture

    @property
    def label(self) -> str:
        if self.purpose == "baseline":
            return f"the baseline {self.group}"
        return f"{self.group}, seed {self.spec.seed}"


@dataclass(frozen=True)
class Combination:
    """One value for each tuned setting of an arm."""

    number: int  # from 1, in the order in which the combinations are drawn
    settings: Mapping[str, Argument]
    spec: RunSpec  # of the reported runs, if it is chosen
    trials: tuple[PlannedRun, ...]  # one for each seed of the tuning


@dataclass(frozen=True, eq=False)
class Sweep:
    combinations: tuple[Combination, ...]
    measure: str  # of the validation part, by which one is chosen

    @property
    def trials(self) -> list[PlannedRun]:
        return [trial for each in self.combinations for trial in each.trials]


def how_far(done: int, epochs: int, steps: int | None) -> str:
    """Where a run stands after so many of its epochs, in the unit that its study uses."""
    if steps:
        return f"step {min(steps, done * STEPS_IN_AN_EPOCH):,}/{steps:,}"
    return f"epoch {done:,}/{epochs:,}"


def spell(value: Argument) -> str:
    """Spell a value as a study writes it."""
    if isinstance(value, tuple):
        return f"[{','.join(map(spell, value))}]"
    return "null" if value is None else str(value).lower() if type(value) is bool else str(value)


def spelled(settings: Mapping[str, Argument]) -> str:
    """Spell settings, such as `dropout=0.1 layer_norm=true`."""
    return " ".join(f"{name}={spell(value)}" for name, value in settings.items())


def by_network(runs: Sequence[PlannedRun]) -> list[list[PlannedRun]]:
    """Group the consecutive runs that differ in their seeds alone."""
    groups = groupby(runs, lambda run: (_BUT_THE_SEED(run.spec), run.sweep))
    return [list(seeds) for _, seeds in groups]


def stack_of(run: PlannedRun) -> object:
    """What runs must have in common to be trained together."""
    place, spec = (run.dataset, run.condition, run.architecture, run.is_trial), run.spec
    # Any other network has its rate of dropout built in.
    of_a_module = None if spec.model == MLP else (spec.dropout, spec.obstacles)
    return place, bool(spec.patience), _SHARED_IN_A_STACK(spec), of_a_module


def by_stack(runs: Sequence[PlannedRun]) -> list[list[PlannedRun]]:
    """Group the runs that differ only in their splits, seeds and settings such as the rate."""
    stacks = defaultdict(list)
    for run in runs:
        stacks[stack_of(run)].append(run)
    return list(stacks.values())


def describe(runs: Sequence[PlannedRun]) -> str:
    if len(runs) == 1:
        return runs[0].label
    if len({run.group for run in runs}) == 1:
        return f"{runs[0].group}, {len(runs):,} seeds"
    names = {run.architecture for run in runs}
    whose = runs[0].architecture if len(names) == 1 else f"{len(names)} architectures"
    return f"{len(runs):,} runs of {whose}"
