"""Reading and writing a study."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path

import yaml
from pydantic import ValidationError

from parambudget.study.conflicts import conflicts
from parambudget.study.mistakes import describe, spell
from parambudget.study.model import Study
from parambudget.study.overlays import Overlay, file_overlay, mapping_overlay
from parambudget.system.errors import InputError
from parambudget.system.files import write_atomically
from parambudget.system.layout import DEFAULT_STUDY, MANUAL, PROJECT


def read_study(files: Sequence[Path], overrides: Mapping[str, object]) -> Study:
    """Read a study. Later files and then `overrides` win; no file means the default study."""
    files = files or [DEFAULT_STUDY if DEFAULT_STUDY.exists() else PROJECT / DEFAULT_STUDY]
    return _checked([*map(file_overlay, files), mapping_overlay(overrides, "--config")])


def study_of_module(config: Mapping[str, object]) -> Study:
    return _checked([mapping_overlay(config, "the module's config")])


def _checked(overlays: Sequence[Overlay]) -> Study:
    """Merge the overlays into a study, or report all of its mistakes together."""
    merged = reduce(Overlay.overlaid_with, overlays)
    mistakes = list(merged.mistakes)
    try:
        study = Study.model_validate(merged.values)
        mistakes += conflicts(study)
    except ValidationError as error:
        mistakes += map(describe, error.errors())
    if mistakes:
        lines = (f"\n  {merged.place(key)}: {spell(key)}: {text}" for key, text in mistakes)
        count = "a mistake" if len(mistakes) == 1 else f"{len(mistakes)} mistakes"
        raise InputError(
            f"the study has {count}:{''.join(lines)}\nEvery key is listed in {MANUAL / 'config.md'}"
        )
    return study


def write_study(study: Study, path: Path) -> None:
    """Write a study with every default filled in. `read_study` gives the same study back."""
    values = study.model_dump(mode="json")
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None)
    write_atomically(path, text)
