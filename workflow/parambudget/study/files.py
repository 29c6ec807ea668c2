"""Reading and writing a study."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path

import yaml
from pydantic import ValidationError

from parambudget.errors import InputError
from parambudget.files import write_atomically
from parambudget.study.conflicts import conflicts
from parambudget.study.layers import Layer, command_line_layer, file_layer
from parambudget.study.mistakes import describe, spell
from parambudget.study.model import Study


def read_study(files: Sequence[Path], overrides: Mapping[str, object]) -> Study:
    """Later files and then `overrides` win. All mistakes are reported together."""
    layers = [*map(file_layer, files), command_line_layer(overrides)]
    merged = reduce(Layer.overlaid_with, layers)
    mistakes = list(merged.mistakes)
    try:
        study = Study.model_validate(merged.values)
        mistakes += conflicts(study)
    except ValidationError as error:
        mistakes += map(describe, error.errors())
    if mistakes:
        lines = (f"\n  {merged.place(key)}: {spell(key)}: {text}" for key, text in mistakes)
        count = "a mistake" if len(mistakes) == 1 else f"{len(mistakes)} mistakes"
        raise InputError(f"the study has {count} (docs/studies.md lists the keys):{''.join(lines)}")
    return study


def write_study(study: Study, path: Path) -> None:
    """Every default is filled in, and `read_study` gives the same study back."""
    values = study.model_dump(mode="json")
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None)
    write_atomically(path, text)
