"""What a study may say: the one source of its keys, defaults and limits, and of docs/config.md."""

import math
import re
import unicodedata
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    create_model,
    model_serializer,
    model_validator,
)

from parambudget.records.specs import Counted
from parambudget.study.architectures import (
    Architecture,
    Budget,
    EstimatorModel,
    own_training,
    own_tuning,
    with_sweeps_expanded,
)
from parambudget.study.datasets import DatasetChoice
from parambudget.study.own_data import OwnData
from parambudget.study.training import (
    DEPENDENT_SETTINGS,
    SETTINGS_OF_AN_ESTIMATOR,
    Training,
    TrainingLists,
    Tuning,
    ValidationShare,
)
from parambudget.study.values import (
    AnyCase,
    Distinct,
    MayBeEmpty,
    Name,
    OneOrList,
    Section,
    Some,
    Values,
    count_or_list,
    share,
)
from parambudget.system.layout import STORE_NAME
from parambudget.tasks import METRICS, Task
from parambudget.tasks.metrics import Metric

ALPHA = 0.05  # the level of every test
MAX_SEEDS = 10_000
MAX_CONDITIONS = 50
MAX_SPLITS = 100
MAX_ARCHITECTURES = 100
MAX_TENT_DEPTH = 16
_SET_BY_THE_DATA = ("epochs", "steps", "patience", "learning_rate", "activation")  # unless given


def fewest_datasets(pairs: int) -> int:
    """So many are needed for a winner: the least p of n is 2 / 2ⁿ, before Holm's correction."""
    return math.floor(math.log2(2 * pairs / ALPHA)) + 1


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_]([\w .+-]*[\w+-])?", unicodedata.normalize("NFC", name)):
        raise ValueError(
            f"{name!r} cannot name a folder in results/; start with a letter or digit, use only "
            "letters, digits, spaces and . _ + -, and end in no space or dot"
        )
    if name.casefold() in (STORE_NAME, "readme.md"):
        raise ValueError(f"results/{name} is reserved; choose another name")
    return name


class Vary(TrainingLists):
    validation_share: Values[ValidationShare] = ()
    budget: Values[Budget] = ()
    difficulty: Values[int] = ()
    count: Values[Annotated[Counted, AnyCase]] = ()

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


def _margin_field(metric: Metric) -> tuple[object, object]:
    about = metric.about_margin
    if metric.is_share:
        written = share(below=0.1, example=0.5)
        return Annotated[float, written], Field(default=metric.margin, description=about)
    if metric.is_steps:
        return float, Field(default=metric.margin, ge=1, le=1e12, description=about)
    return float | None, Field(default=None, gt=0, description=about)


_MARGIN_FIELDS: dict[str, Any] = {name: _margin_field(each) for name, each in METRICS.items()}
_MarginKeys: Any = create_model("_MarginKeys", __base__=Section, **_MARGIN_FIELDS)
_MetricName: Any = Literal[tuple(METRICS)]


class Margins(_MarginKeys):  # type: ignore[misc]
    """The largest differences that do not matter, in the units of the tables."""

    error_ratio: Annotated[float, share(below=1, example=5)] = Field(
        default=0.05,
        description="For the verdict [over datasets](statistics.md#over-datasets): the share by "
        "which one error may exceed the other. The default is a convention.",
    )

    def of(self, metric: str) -> float:
        """A metric's margin. Planning has filled in those that follow the target's spread."""
        margin: float | None = getattr(self, metric)
        return margin or METRICS[metric].margin


class Analysis(Section):
    primary: Annotated[
        Values[Annotated[_MetricName, AnyCase]], PlainSerializer(lambda v: v if v[1:] else v[0])
    ] = ("test_accuracy",)
    """The [metric](statistics.md#metrics) that decides the findings and guides tuning. The
    default is `test_rmse` for a regression, and `test_loss` for your own classes or text. Of a
    list, the first that fits the task counts."""
    margins: Annotated[Margins, MayBeEmpty] = Margins()
    """[What counts as equivalent](#margins)."""
    against: Name | None = None
    """An architecture that [each other one is tested against](statistics.md#against-one-reference).
    By default, every pair is tested."""
    threshold: Annotated[float, share(below=1, example=90)] = 0.9
    """The training accuracy that `steps_to_threshold` counts up to."""

    @property
    def metric(self) -> str:
        """The primary metric. A plan's study lists only the one that fits its data."""
        name: str = self.primary[0]
        return name

    def test_metric(self, task: Task) -> Metric:
        """What tuning goes by. A small gap or a fast start is no reason to choose a setting."""
        primary = task.metric(self.metric)
        return primary if primary.measure else task.test


class Tutorial(Section):
    depths: Annotated[
        tuple[Annotated[int, Field(ge=1, le=MAX_TENT_DEPTH)], ...],
        BeforeValidator(count_or_list(1, MAX_TENT_DEPTH)),
        Some,
        Distinct,
    ] = tuple(range(1, 13))
    """The depths L at which the tent network is checked, as a count or a list. Depths 1 to 5 are
    always checked."""
    probability: float = Field(default=0.05, ge=1e-9, lt=1)
    """The probability P(X = 1) in the risk example."""
    sample_size: int = Field(default=10, ge=1, le=1000)
    """The sample size n in the risk example."""
    amplitudes: Annotated[
        tuple[Annotated[float, Field(ge=1e-9, le=1e9)], ...], OneOrList, Some, Distinct
    ] = Field(default=(20.0, 100.0), max_length=20)
    """The values of the weight A in the risk example. The report also checks a bound that holds
    while A stays within the largest."""
    bounds: Annotated[
        tuple[Annotated[float, Field(ge=1e-9, le=1e18)], ...], OneOrList, Some, Distinct
    ] = Field(default=(1.0, 1000.0, 1e6), max_length=20)
    """Bounds on the risk. For each, the report gives the smallest whole A whose risk exceeds it."""


Measure = Literal["gradients", "units", "similarity", "regions", "norms", "bounds", "fits"]


class Study(Section):
    name: Annotated[str, Field(max_length=60), AfterValidator(_folder_name)]
    """The study's folder under `results/`. It may have letters, digits, spaces and `. _ + -`."""
    dataset: DatasetChoice = "mnist"
    """[A built-in dataset](data.md#built-in-datasets), [your own data](#your-own-data) or [a
    reasoning task](#a-reasoning-task)."""
    datasets: Annotated[dict[Name, DatasetChoice], MayBeEmpty] = Field(default={}, max_length=100)
    """Up to 100 [named datasets](studies.md#several-datasets), in place of `dataset`."""
    splits: int = Field(default=1, ge=1, le=MAX_SPLITS)
    """The number of [splits](studies.md#splits) on which everything is repeated. Your own data
    has [another default](studies.md#defaults-for-your-own-data)."""
    data_sources: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrList] = ()
    """Folders or mirror URLs that have the IDX files of MNIST or Fashion-MNIST. They are tried
    first, in order."""
    architectures: Annotated[
        dict[Name, Architecture],
        Field(min_length=1, max_length=MAX_ARCHITECTURES),
        BeforeValidator(with_sweeps_expanded),
    ]
    """For each name, a list of hidden widths such as `[30, 28]`, [a shape and a
    budget](#an-mlp-or-a-cnn), or [an estimator](#an-estimator)."""
    count: Annotated[Counted, AnyCase] = "parameters"
    """[What a budget counts](studies.md#budgets)."""
    seeds: Annotated[
        tuple[Annotated[int, Field(ge=0, lt=2**63)], ...],
        Field(max_length=MAX_SEEDS),
        BeforeValidator(count_or_list(0, MAX_SEEDS)),
        Some,
        Distinct,
    ] = (0, 1, 2)
    """A count (3 means 0, 1, 2) or a list. For your own data, the default is 1 with several splits,
    and 5 with one."""
    training: Annotated[Training, MayBeEmpty] = Training()
    """[How every network is trained](#training)."""
    vary: Annotated[Vary, MayBeEmpty] = Vary()
    """Lists of values for `budget`, `count`, `difficulty` or any key of `training`. Each
    combination is a [condition](studies.md#conditions)."""
    tuning: Tuning | None = None
    """Lists of settings, from which [each architecture gets its best](#tuning). For your own data,
    the default is [a search of the learning rate](studies.md#defaults-for-your-own-data)."""
    inside: Annotated[tuple[Annotated[Measure, AnyCase], ...], OneOrList, Distinct] = ()
    """What to [measure in the trained networks](inside.md)."""
    analysis: Annotated[Analysis, MayBeEmpty] = Analysis()
    """[How architectures are compared](#analysis)."""
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    """[Where to train](devices.md). `auto` takes whichever should be faster."""
    claims: Annotated[
        tuple[Annotated[Literal["tutorial", "paper"], AnyCase], ...], OneOrList, Distinct
    ] = ()
    """The texts whose [claims are judged](statistics.md#the-claims-of-the-two-texts)."""
    tutorial: Annotated[Tutorial, MayBeEmpty] = Tutorial()
    """[How far the tutorial is checked](#the-tutorial)."""
    training_code: str | None = None
    """The id of [earlier training code](reruns.md#after-the-training-code-changes), to report from
    its runs."""

    @model_serializer(mode="wrap")
    def _with_one_kind_of_data(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        values: dict[str, Any] = dump(self)
        values.pop("dataset" if self.datasets else "datasets", None)
        if self.has_steps:
            values.get("training", {}).pop("epochs", None)
        if not self.datasets:
            return values
        # Where the datasets have different defaults, a key that was left out must stay so.
        for section, dumped, keys in (
            (self, values, ("splits", "seeds", "tuning")),
            (self.training, values.get("training", {}), _SET_BY_THE_DATA),
            (self.analysis, values.get("analysis", {}), ("primary",)),
        ):
            for key in {*keys} - section.model_fields_set:
                dumped.pop(key, None)
        return values

    def by_dataset(self) -> dict[str, Self]:
        """The study of each dataset alone, under its name. That is empty without `datasets`."""
        return {
            name: self.model_copy(update={"dataset": dataset, "datasets": {}})
            for name, dataset in self.datasets.items()
        } or {"": self}

    @property
    def networks(self) -> list[str]:
        """The architectures that are no estimators. In a plan's study, they come first."""
        return [n for n, each in self.architectures.items() if not isinstance(each, EstimatorModel)]

    @property
    def pairs(self) -> int:
        """How many pairs of architectures are tested."""
        count = len(self.architectures)
        return count - 1 if self.analysis.against else math.comb(count, 2)

    @property
    def sweeps(self) -> dict[str, dict[str, int]]:
        """The architectures of each sweep, with their depths in rising order."""
        sweeps: dict[str, dict[str, int]] = {}
        for name, each in self.architectures.items():
            if (sweep := getattr(each, "sweep", None)) and (depth := getattr(each, "depth", None)):
                sweeps.setdefault(sweep, {})[name] = depth
        return {
            sweep: dict(sorted(depths.items(), key=lambda item: item[1]))
            for sweep, depths in sweeps.items()
            if len(depths) > 1
        }

    def tuning_of(self, architecture: str) -> Tuning:
        """The study's tuning, without what the architecture fixes, and with its own lists."""
        each = self.architectures[architecture]
        shared, own = self.tuning or Tuning(), own_tuning(each)
        kept = {name: value for name, value in shared if name not in own_training(each)}
        if isinstance(each, EstimatorModel):
            taken = ("trials", "seeds", *SETTINGS_OF_AN_ESTIMATOR)
            kept = {name: value for name, value in kept.items() if name in taken}
        return own.model_copy(
            update={n: v for n, v in kept.items() if n not in own.model_fields_set}
        )

    def values(self, setting: str, *architectures: str) -> tuple[object, ...]:
        """The values that a training setting may take, in these or else in any network."""
        found: list[object] = []
        for name in architectures or self.networks:
            fixed = own_training(self.architectures[name])
            found += (
                self.tuning_of(name).lists.get(setting)
                or getattr(self.vary, setting)
                or [fixed.get(setting, getattr(self.training, setting))]
            )
        return tuple(dict.fromkeys(found))

    @property
    def is_of_a_text(self) -> bool:
        return isinstance(self.dataset, OwnData) and self.dataset.is_text

    @property
    def has_steps(self) -> bool:
        """Whether it sets, varies or tunes `steps` for all architectures."""
        return bool(self.training.steps or self.vary.steps or (self.tuning and self.tuning.steps))

    def applies(self, setting: str, *architectures: str) -> bool:
        """Whether one of the `DEPENDENT_SETTINGS` may do something in these networks."""
        other, wanted = DEPENDENT_SETTINGS[setting]
        return any(value in wanted for value in self.values(other, *architectures))

    @property
    def weighs_classes(self) -> bool:
        """Whether the baselines do: if every network does, or some may where that is rewarded."""
        values, is_rewarded = (
            self.values("class_weights"),
            "test_balanced_accuracy" in self.analysis.primary,
        )
        return "balanced" in values and (len(values) == 1 or is_rewarded)

    @property
    def has_gap_by_full_pass(self) -> bool:
        """Dropout lowers the running training score, which would hide overfitting."""
        return any(self.values("dropout"))

    @property
    def is_tuned(self) -> bool:
        return any(self.tuning_of(name).lists for name in self.architectures)
