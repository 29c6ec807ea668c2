"""Prints docs/config.md, from the study's model and the docstrings of its fields."""

import ast
import inspect
import re
from functools import cache
from itertools import pairwise
from typing import Any, get_args

from pydantic.fields import FieldInfo

from parambudget.study.architectures import (
    EstimatorModel,
    FixedWidths,
    OwnModel,
    Shape,
    TentNetwork,
    Transformer,
    WithSettings,
)
from parambudget.study.datasets import GENERATED, ReasoningTask
from parambudget.study.model import Analysis, Margins, Study, Tutorial
from parambudget.study.own_data import OwnData
from parambudget.study.training import Training, TrainingLists, Tuning
from parambudget.study.values import Section

_INTRODUCTION = """<!-- Written by `make docs` from workflow/parambudget/study/. -->
# Every key of a study

[Write a study](studies.md) shows the keys at work. A list of one needs no brackets. Write a share
as `0.0015` or `0.15%`, and a budget or a number of examples as `100000`, `100k` or `1e5`."""

_ARCHITECTURE = "Under a name in `architectures`"
# A title, the sentence under it, and the models whose keys follow.
SECTIONS: list[tuple[str, str, list[type[Section]]]] = [
    ("The study", "At the top level.", [Study]),
    ("Training", "Under `training`.", [Training]),
    (
        "Tuning",
        "Under `tuning`, beside [the lists of settings](studies.md#tuning).",
        [Tuning],
    ),
    ("Analysis", "Under `analysis`. Choose it before you see results.", [Analysis]),
    (
        "Margins",
        "Under `analysis: margins`: the largest difference that does not matter. A share must be\n"
        "below 10 points, so that a bare `0.15` is refused and not read as 15.",
        [Margins],
    ),
    (
        "Any architecture",
        f"{_ARCHITECTURE}. [Settings of its own](studies.md#settings-for-one-architecture).",
        [WithSettings],
    ),
    ("An MLP with given widths", f"{_ARCHITECTURE}.", [FixedWidths]),
    ("An MLP or a CNN", f"{_ARCHITECTURE}. [Widths are solved](studies.md#budgets).", [Shape]),
    ("A transformer", f"{_ARCHITECTURE}.", [Transformer]),
    ("Your own model", f"{_ARCHITECTURE}.", [OwnModel]),
    ("An estimator", f"{_ARCHITECTURE}.", [EstimatorModel]),
    ("A network of the tutorial", f"{_ARCHITECTURE}, with `dataset: tent`.", [TentNetwork]),
    (
        "Your own data",
        "Under `dataset`. How a file is written is inferred, unless a key here says it.",
        [OwnData],
    ),
    (
        "A reasoning task",
        "Under `dataset`: a table for [each task](data.md#built-in-datasets).\n"
        "The keys that all share stand in the first.",
        [kind for kind in GENERATED.values() if issubclass(kind, ReasoningTask)],
    ),
    ("The tutorial", "Under `tutorial`. The text's own figures are always checked.", [Tutorial]),
]
# Behind a validator, pydantic leaves a bound under its own name.
_BOUNDS = {"minimum": "from", "ge": "from", "exclusiveMinimum": "above"}
_BOUNDS |= {"maximum": "up to", "le": "up to", "exclusiveMaximum": "below"}
_TOLD_ONCE: tuple[type[Section], ...] = (TrainingLists, WithSettings)
_HEADER = "| key | default | takes | meaning |\n|---|---|---|---|"


def config_reference() -> str:
    parts = [_INTRODUCTION]
    for title, sentence, models in SECTIONS:
        parts += [f"## {title}", sentence]
        shown: list[str] = []
        for model in models:
            rows = [row for row in _rows(model) if row not in shown]
            parts.append("\n".join([_HEADER, *rows]))
            shown += rows
    return "\n\n".join(parts) + "\n"


def _rows(model: type[Section]) -> list[str]:
    schemas = model.model_json_schema()["properties"]
    return [
        f"| `{key}` | {_default(field)} | {_takes(schemas[key])} | {_meaning(model, key)} |"
        for key, field in model.model_fields.items()
        if not any(
            key in base.model_fields
            for base in _TOLD_ONCE
            if issubclass(model, base) and model is not base
        )
    ]


def _meaning(model: type[Section], key: str) -> str:
    return model.model_fields[key].description or _docstrings(model)[key]


@cache
def _docstrings(model: type[Section]) -> dict[str, str]:
    """Pydantic can collect them too, but would then parse the source in every job."""
    found = {}
    for ancestor in filter(lambda kind: issubclass(kind, Section), reversed(model.__mro__)):
        (definition,) = ast.parse(inspect.getsource(ancestor)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[key] = " ".join(text.split())
    return found


def _default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required() or (get_args(field.annotation) == (value,) and not field.exclude):
        return "required"
    if value in (None, (), {}) or isinstance(value, Section):
        return ""
    if isinstance(value, tuple) and isinstance(value[0], str):
        return f"`{value[0]}`"
    if isinstance(value, tuple):
        is_count = all(isinstance(item, int) for item in value)
        return f"`{len(value)}`" if is_count else f"`[{', '.join(map(_number, value))}]`"
    return f"`{_number(value) if isinstance(value, float) else str(value).lower()}`"


def _takes(schema: dict[str, Any]) -> str:
    schema = next(iter(schema.get("anyOf", [schema])))
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(f"`{choice}`" for choice in choices)
    if schema.get("type") == "array":
        items = schema.get("items") or schema["prefixItems"][0]
        most = f" of up to {schema['maxItems']:,}" if "maxItems" in schema else ""
        return f"list{most}: {_takes(items)}"
    if schema.get("type") == "string":
        return (
            f"text of up to {schema['maxLength']} characters" if "maxLength" in schema else "text"
        )
    if schema.get("type") == "boolean":
        return "`true`, `false`"
    bounds = {words: _number(schema[key]) for key, words in _BOUNDS.items() if key in schema}
    if bounds.keys() == {"from", "up to"}:
        return f"{bounds['from']} to {bounds['up to']}"
    return ", ".join(f"{words} {bound}" for words, bound in bounds.items())


def _number(value: float) -> str:
    if value == 2**63:
        return "2^63"
    return f"{value:,}" if isinstance(value, int) else re.sub(r"e\+?(-?)0?", r"e\1", f"{value:g}")


if __name__ == "__main__":
    print(config_reference(), end="")
