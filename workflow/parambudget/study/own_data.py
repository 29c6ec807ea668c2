"""What a study may say about its own data. A setting that is left out is found from the data."""

import codecs
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from parambudget.study.values import AnyCase, Distinct, OneOrList, Section, share
from parambudget.tasks import LANGUAGE_MODEL, TASKS

_NAMED_MARKS = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "point": ".",
}


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError) as error:
        raise ValueError(f"{name!r} is unknown; write one such as utf-8 or cp1252") from error
    return codecs.lookup(name).name


def _delimiter(mark: str) -> str:
    if len(mark) != 1 or mark.isalnum() or mark in '"\r\n':
        raise ValueError("write one mark in quotes, such as ';', or `tab` or `space`")
    return mark


def _line(value: object) -> object:
    words = {"false": 0, "no": 0, "none": 0, "true": 1, "yes": 1}
    return words.get(str(value).lower(), value) if value is not None else None


def _axes(axes: tuple[str, ...]) -> tuple[str, ...]:
    sides = tuple(axis for axis in axes if axis != "channels")
    if axes and (sides not in (("length",), ("height", "width")) or "channels" in axes[1:-1]):
        raise ValueError(
            "write [length] or [height, width], with `channels` first or last if there are any"
        )
    return axes


def _one_target(value: object) -> object:
    if not isinstance(value, list | tuple):
        return value
    if len(value) != 1:
        raise ValueError(
            "a dataset has one target, so name one column. For several, give each its own entry "
            "under `datasets`, with the other targets under `ignore`"
        )
    return value[0]


def _sides(value: object) -> object:
    return value if value is None or isinstance(value, list | tuple) else (value, value)


Text = Annotated[str, Field(min_length=1)]
Columns = Annotated[tuple[Text, ...], OneOrList, Distinct]
# YAML takes a bare null for no value.
Spelling = Annotated[str, BeforeValidator(lambda value: "null" if value is None else value)]
Mark = BeforeValidator(lambda value: _NAMED_MARKS.get(str(value).lower(), value))
Side = Annotated[int, Field(ge=1, le=4096)]

_TaskName: Any = Literal[tuple(TASKS)]


class OwnData(Section):
    path: Text
    """A [file or folder](data.md#formats), relative to the working directory."""
    sheet: Text | None = None
    """The workbook's sheet, if several hold a table."""
    target: Annotated[Text | None, BeforeValidator(_one_target)] = None
    """The column to predict, which a table requires. In an NPZ file, it is another name for `y`."""
    task: Annotated[_TaskName | None, AnyCase] = None
    """The task, in place of [the inferred one](data.md#the-task). [A text](text.md) needs
    `language_model`."""
    context: int = Field(default=64, ge=2, le=16_384)
    """For a text, the bytes in a window. A language model looks no further back."""

    test: Text | None = None
    """A second file or folder with the test examples."""
    test_share: Annotated[float, share(below=1, example=20)] = 0.2
    """The share of the examples that is held out, if no test part is given. For a text, the
    default is 0.1."""
    folds: Columns = ()
    """A column with [a benchmark's own folds](studies.md#a-benchmarks-own-folds), or one for each
    round."""
    split_seed: int = Field(default=0, ge=0, lt=2**63)
    """The seed of the test and validation parts, which the runs' seeds do not change."""
    group: Text | None = None
    """A column, such as a patient, whose rows stay in one part."""
    time: Text | None = None
    """A column of dates or numbers, whose latest rows are held out. It excludes `group`."""
    time_format: Text | None = None
    """The format of those dates, such as `'%d/%m/%Y'`."""
    independent_rows: bool = False
    """Turns off [the search for subjects, copies and series](data.md#rows-that-belong-together)."""

    ignore: Columns = ()
    """Columns to leave out."""
    categorical: Columns = ()
    """Columns to take as categories, such as postcodes."""
    numeric: Columns = ()
    """Columns to take as numbers, though they look like ids or [give the target
    away](data.md#what-stops-a-study)."""
    missing: Annotated[tuple[Spelling, ...], OneOrList] = ()
    """Further spellings of a missing value, such as `-999`."""
    not_missing: Annotated[tuple[Spelling, ...], OneOrList] = ()
    """Spellings that are values, such as `NA` for Namibia, or a real `-999`."""
    scaling: Annotated[Literal["robust", "standard", "quantile"], AnyCase] = "robust"
    """[How numeric columns are scaled](data.md#scaling)."""

    delimiter: Annotated[Annotated[str, AfterValidator(_delimiter)] | None, Mark] = None
    """The mark between cells, in quotes, or `tab` or `space`."""
    decimal: Annotated[Literal[".", ","] | None, Mark] = None
    """The decimal mark, in quotes."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """The text's encoding, such as `cp1251`. The default is that of a byte-order mark, else UTF-8,
    else `cp1252`."""
    header: Annotated[Annotated[int, Field(ge=0)] | None, BeforeValidator(_line)] = None
    """The line that names the columns. With `false`, they are `column_1`, `column_2` and so on."""

    image_size: Annotated[tuple[Side, Side] | None, BeforeValidator(_sides)] = None
    """The side, or `[height, width]`, to which images are resized. Images of different sizes need
    it."""
    shape: Annotated[tuple[Annotated[int, Field(ge=1)], ...], Field(max_length=3), OneOrList] = ()
    """The shape that a row's inputs fill in order, if they are pixels or time steps: `[28, 28]`,
    `[3, 32, 32]` or `[100]`."""
    axes: Annotated[Columns, AfterValidator(_axes)] = ()
    """The [axes of an example](data.md#images-and-sequences): `[length]` or `[height, width]`, with
    any `channels` first or last."""

    @model_validator(mode="before")
    @classmethod
    def _with_the_share_of_a_text(cls, values: Any) -> Any:
        is_text = (
            isinstance(values, dict) and str(values.get("task")).lower() == LANGUAGE_MODEL.name
        )
        return {"test_share": 0.1} | values if is_text and not values.get("test") else values

    @property
    def is_text(self) -> bool:
        return self.task == LANGUAGE_MODEL.name

    @property
    def label(self) -> str:
        return self.path

    @property
    def title(self) -> str:
        """Its name in a paper, where the folders around it have no place."""
        name = Path(self.path).absolute().name
        return f"{name} (sheet {self.sheet})" if self.sheet else name

    def changed(self) -> list[str]:
        """The settings that are not at their defaults."""
        return list(self.model_dump(exclude_defaults=True))
