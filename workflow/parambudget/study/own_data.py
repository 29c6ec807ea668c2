"""What a study may say about its own data. A setting that is left out is found from the data."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from parambudget.study.values import AnyCase, Distinct, OneOrList, Section, share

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


def _sides(value: object) -> object:
    return value if value is None or isinstance(value, list | tuple) else (value, value)


Text = Annotated[str, Field(min_length=1)]
Columns = Annotated[tuple[Text, ...], OneOrList, Distinct]
# YAML takes a bare null for no value.
Spelling = Annotated[str, BeforeValidator(lambda value: "null" if value is None else value)]
Mark = BeforeValidator(lambda value: _NAMED_MARKS.get(str(value).lower(), value))
Side = Annotated[int, Field(ge=1, le=4096)]


class OwnData(Section):
    path: Text
    target: Text | None = None
    task: Annotated[Literal["classification", "regression"] | None, AnyCase] = None

    test: Text | None = None
    test_share: Annotated[float, share(below=1, example=20)] = 0.2
    split_seed: int = Field(default=0, ge=0, lt=2**63)
    group: Text | None = None
    time: Text | None = None
    time_format: Text | None = None

    ignore: Columns = ()
    categorical: Columns = ()
    numeric: Columns = ()
    missing: Annotated[tuple[Spelling, ...], OneOrList] = ()
    not_missing: Annotated[tuple[Spelling, ...], OneOrList] = ()

    delimiter: Annotated[Annotated[str, AfterValidator(_delimiter)] | None, Mark] = None
    decimal: Annotated[Literal[".", ","] | None, Mark] = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    header: Annotated[Annotated[int, Field(ge=0)] | None, BeforeValidator(_line)] = None  # 0: none

    image_size: Annotated[tuple[Side, Side] | None, BeforeValidator(_sides)] = None
    axes: Annotated[Columns, AfterValidator(_axes)] = ()

    @property
    def label(self) -> str:
        return self.path

    def changed(self) -> list[str]:
        """The settings that are not at their defaults."""
        return list(self.model_dump(exclude_defaults=True))
