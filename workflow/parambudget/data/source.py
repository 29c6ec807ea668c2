"""What a study's data is, known before any job has read it, and how large it may be."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from parambudget.data import idx
from parambudget.data.catalog import CATALOG
from parambudget.records.datasets import Alteration, Grid, Scaling, image_grid
from parambudget.study.datasets import Generated
from parambudget.study.own_data import OwnData
from parambudget.system import machine
from parambudget.system.cache import Cache
from parambudget.system.errors import InputError
from parambudget.system.files import value_checksum
from parambudget.system.layout import DATA, DECODED

MAX_VALUES = 1_000_000_000
MAX_TEXT_BYTES = 4_000_000_000
MAX_WINDOWS, MAX_BYTES_TO_MODEL = 32_000_000, 2_000_000_000
_FLOATS_OF_A_WINDOW = 8
MAX_WORKBOOK_BYTES = 100_000_000
MAX_CLASSES = 10_000
MAX_CATEGORIES = 1_000

_BYTES_WHILE_READING = 10  # for each value: as it was stored, and twice as float32


@dataclass(frozen=True)
class Validation:
    share: float
    seed: int


@dataclass(frozen=True)
class DataSource:
    folder: str  # or the file, or the name of generated data
    checksums: dict[str, str]
    inputs: int
    scaling: Scaling | None
    # The plans of earlier releases lack some of these.
    examples: int = 0  # of both parts
    test_examples: int = 0
    outputs: int = 0
    target: Scaling | None = None  # for regression
    task: str = ""  # as in a `Description`
    grid: Grid | None = None
    # For all but IDX files: how they are read or made, and a hash of what that gives.
    settings: OwnData | Generated | None = None
    content: str = ""
    pool: str = ""  # a hash of all that further splits are made from; empty if the test is fixed
    kept_apart: str = ""  # with a fixed test part, a hash of the groups or times that were found
    groups: int = 0  # of rows that stay in one part
    has_times: bool = False
    is_table: bool = False  # True if it has columns, as against pixels or generated inputs.
    # With few groups, further splits each test one: its examples. That of the first is not among
    # them, unless the first tests several groups, and then gives way to these.
    turns: tuple[int, ...] = ()
    folds: int = 0  # So many splits in a row test every example once. 0 if there are no rounds.
    given_folds: tuple[int, ...] = ()  # If the data has its own, the test examples of each.
    # For each column in the order of the inputs, its indicators, or 0 for a number. The mark of a
    # number's gaps counts as a column. Empty if all inputs are numbers.
    columns: tuple[int, ...] = ()
    sketch: tuple[int, ...] = ()  # of its rows, as in overlap.py
    # Each job makes the rest from the prepared arrays.
    split: int = 0
    validation: Validation | None = None  # held out from the training part
    is_for_trials: bool = False  # then the validation part stands in for the test part
    alteration: Alteration | None = None
    alters_first: bool = False  # so that the validation part comes from the altered examples

    @cached_property
    def identity(self) -> str:
        """A hash of the content and its scaling. It does not depend on where the data lies."""
        steps: list[object] = [asdict(step) for step in (self.validation, self.alteration) if step]
        if self.validation and not self.is_for_trials:
            steps.append("test")
        if self.alters_first:
            steps.append("altered first")
        if self.split:
            steps.append([self.pool, self.split])
        if self.split and self.turns:
            steps.append("in turns")
        if self.split and self.folds:
            steps.append(f"in rounds of {self.folds}")
        if self.validation and self.kept_apart:
            steps.append(self.kept_apart)
        return value_checksum([self._first_split, *steps]) if steps else self._first_split

    @cached_property
    def origin(self) -> str:
        """A hash of the prepared arrays, which all splits and conditions share."""
        rest = self.pool or self.kept_apart
        return value_checksum([self.content, rest]) if self.content else self._first_split

    @cached_property
    def _first_split(self) -> str:
        files = [self.checksums, asdict(self.scaling) if self.scaling else None]
        return self.content or value_checksum(files)

    @property
    def train_examples(self) -> int:
        whole = self.examples - self.test_examples
        return min(whole, (self.alteration and self.alteration.subset) or whole)

    @property
    def context(self) -> int | None:
        """The bytes in a window, if the data is a text."""
        return self.inputs if isinstance(self.settings, OwnData) and self.settings.is_text else None

    @property
    def floats_of_an_example(self) -> int:
        """The memory that it takes. A text is mapped, and a window only points into it."""
        return _FLOATS_OF_A_WINDOW if self.context else self.inputs

    @property
    def fetched_as(self) -> str | None:
        """Its name in the catalog, if it is a dataset that is fetched."""
        return next(
            (name for name in CATALOG if self.folder == str(DATA / name) and self.scaling), None
        )

    @property
    def is_copied(self) -> bool:
        """Whether a job needs a copy of the prepared arrays, and cannot just map them."""
        return bool(self.split or self.validation)

    def has_whole_rounds(self, splits: int) -> bool:
        return bool(self.folds) and splits % self.folds == 0

    def share_in_split(self, split: int) -> float:
        """Of the examples. Only splits in time leave some out."""
        if self.pool and self.has_times and isinstance(self.settings, OwnData):
            return float((1 - self.settings.test_share) ** split)
        return 1

    def of_split(self, split: int) -> "DataSource":
        """Another split, unless the test part is fixed. Its sizes are rough until it is made."""
        split += bool(self.turns) and len(self.turns) == self.groups
        if not (split and self.pool):
            return self
        if self.turns:
            return replace(self, split=split, test_examples=self.turns[split - 1])
        if self.given_folds:
            return replace(self, split=split, test_examples=self.given_folds[split])
        left = self.share_in_split(split)
        examples, tested = round(left * self.examples), round(left * self.test_examples)
        return replace(self, split=split, examples=examples, test_examples=tested)

    def with_validation(
        self, validation: Validation, is_for_trials: bool, alters_first: bool
    ) -> "DataSource":
        """This source with a validation part. Its sizes are rough until the split is made."""
        alters_first = alters_first and bool(self.alteration)
        whole = self.train_examples if alters_first else self.examples - self.test_examples
        held = round(validation.share * whole)
        tested = held if is_for_trials else self.test_examples
        return replace(
            self,
            validation=validation,
            is_for_trials=is_for_trials,
            alters_first=alters_first,
            examples=whole - held + tested,
            test_examples=tested,
        )


def decoded(settings: OwnData | Generated, depends_on: object = None) -> Cache[DataSource]:
    """The cache of what planning found in this data. The decoded arrays are its attachment."""
    return Cache(DECODED / value_checksum(settings.model_dump())[:16], DataSource, depends_on)


def named_source(name: str) -> DataSource:
    known = CATALOG[name]
    sizes = known.examples, known.test_examples, known.classes
    inputs = math.prod(known.grid.shape)
    return DataSource(
        str(DATA / name), known.checksums, inputs, known.scaling, *sizes, grid=known.grid
    )


def folder_source(path: str, content_checksum: Callable[[Path], str]) -> DataSource:
    folder = Path(path).expanduser()
    files = locate_files(folder)
    shape, train, test = _check_shapes(files)
    checksums = {name: content_checksum(file) for name, file in files.items()}
    labels = (idx.read(files[n], checksums[n])[1] for n in (idx.TRAIN_LABELS, idx.TEST_LABELS))
    classes = set(b"".join(labels))
    sizes = train + test, test, len(classes)
    return DataSource(
        str(folder), checksums, math.prod(shape), None, *sizes, grid=image_grid(shape)
    )


def locate_files(folder: Path) -> dict[str, Path]:
    files = {name: path for name in idx.FILES if (path := idx.locate(folder, name))}
    if missing := [name for name in idx.FILES if name not in files]:
        problem = "lacks files" if folder.is_dir() else "is not a folder"
        raise InputError(
            f"dataset.path: {folder.absolute()} {problem}. "
            f"Name a folder that holds {', '.join(missing)} (each may end in .gz)."
        )
    return files


def _check_shapes(files: dict[str, Path]) -> tuple[tuple[int, ...], int, int]:
    """An example's shape and each part's size. From the headers, to refuse huge data at once."""
    shapes = {name: idx.read_shape(path) for name, path in files.items()}
    for images, labels in [
        (idx.TRAIN_IMAGES, idx.TRAIN_LABELS),
        (idx.TEST_IMAGES, idx.TEST_LABELS),
    ]:
        if 0 in shapes[images] or shapes[labels] != shapes[images][:1]:
            raise InputError(
                f"{files[images]} has shape {shapes[images]} and {files[labels]} has shape "
                f"{shapes[labels]}. Give at least one image, and one label for each."
            )
    train, test = shapes[idx.TRAIN_IMAGES], shapes[idx.TEST_IMAGES]
    if train[1:] != test[1:]:
        raise InputError(
            f"{files[idx.TEST_IMAGES]} holds images of size {test[1:]}, but the training images "
            f"have size {train[1:]}. Give both the same size."
        )
    require_within_limits(files[idx.TRAIN_IMAGES].parent, math.prod(train) + math.prod(test))
    return train[1:], train[0], test[0]


def require_within_limits(
    path: Path, values: int, remedy: str = "Use fewer examples or inputs"
) -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"{path} makes {values:,} input values, and the limit is {MAX_VALUES:,}. {remedy}."
        )
    if (needed := _BYTES_WHILE_READING * values) > (offered := machine.machine_bytes()):
        raise InputError(
            f"{path} makes {values:,} input values, which need {machine.gigabytes(needed)} of "
            f"memory, and this machine has {machine.gigabytes(offered)}. {remedy}."
        )
