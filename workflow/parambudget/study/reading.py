"""Reading a study from its files and --config values, and writing it.

Snakemake's own reader drops a repeated key and guesses types the YAML 1.1 way (`no` is false,
`010` is 8, `1e-3` is text). Here every scalar stays text, and the model decides its type.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from parambudget.study.conflicts import conflicts
from parambudget.study.mistakes import Key, describe, spell
from parambudget.study.model import Study
from parambudget.system.errors import InputError
from parambudget.system.files import write_atomically
from parambudget.system.layout import DEFAULT_STUDY, MANUAL, PROJECT

_MOST_VALUES = 100_000  # aliases can multiply a few lines beyond any memory
_MOST_LEVELS = 20
_NO_VALUE = ("null", "Null", "NULL", "~")
# What web pages and word processors bring along: invisible marks anywhere in a key, and spaces of
# another kind where YAML needs a plain one.
_ODD_SPACE = "[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]"
_PASTED = re.compile(
    rf"[^#]*?(?:^|[-:,\[{{]) *({_ODD_SPACE})|"
    rf"[^#]*?([\u00ad\u200b\u200e\u200f\u2060\ufeff]|{_ODD_SPACE}(?=:))"
)


@dataclass
class Overlay:
    """One source of settings, which later ones override."""

    values: dict[str, Any] = field(default_factory=dict)
    places: dict[Key, str] = field(default_factory=dict)
    mistakes: list[tuple[Key, str]] = field(default_factory=list)
    values_read: int = 0

    def place(self, key: Key) -> str:
        """Where a key stands or, if it is missing, where its nearest parent does."""
        return self.places[key] if key in self.places else self.place(key[:-1])

    def overlaid_with(self, top: "Overlay") -> "Overlay":
        values = _merged(self.values, top.values)
        whole = {(): self.places[()]}  # a missing key belongs into the first file
        return Overlay(values, self.places | top.places | whole, self.mistakes + top.mistakes)


def _merged(below: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    values = below | top
    # An overlay that names architectures, datasets or conditions names all of them.
    for key in (below.keys() & top.keys()) - {"architectures", "datasets", "vary"}:
        if isinstance(below[key], dict) and isinstance(top[key], dict):
            values[key] = _merged(below[key], top[key])
    return values


def file_overlay(path: Path) -> Overlay:
    name = _shown_path(path)
    try:
        root = yaml.compose(path.read_bytes(), Loader=yaml.SafeLoader)
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{name} is no study. Write `key: value` lines, such as `name: mine`.")
        overlay = Overlay(places={(): name})
        overlay.values = _plain(root, (), overlay)
    except RecursionError as error:
        raise InputError(f"{name} nests its values too deeply. Check its brackets.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{name}{line}: {error.problem}. Mend the YAML there.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not readable text. Save it as UTF-8.") from error
    return overlay


def _shown_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _refuse_pasted_characters(path: Path) -> None:
    text = path.read_text("utf-8-sig", errors="replace")
    for number, line in enumerate(text.split("\n"), start=1):
        if found := _PASTED.match(line):
            character = found[1] or found[2]
            raise InputError(
                f"{_shown_path(path)}, line {number}: it has a "
                f"{unicodedata.name(character).lower()} (U+{ord(character):04X}), as text that is "
                "pasted from a web page often does. Type that line again, and any others like it."
            )


def mapping_overlay(values: Mapping[str, object], place: str) -> Overlay:
    overlay = Overlay(places={(): place})

    def as_text(value: object, key: Key) -> object:
        overlay.places[key] = place
        if hasattr(value, "to_csv"):
            raise InputError(
                f"{place}: {spell(key)} is a {type(value).__name__}. A study names its data by "
                'path, so save it first: frame.to_csv("table.csv", index=False).'
            )
        if len(key) > _MOST_LEVELS:
            raise InputError(
                f"{place}: {spell(key[:2])} holds itself, or nests too deeply. Write the value out."
            )
        value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's arrays
        if isinstance(value, Mapping):
            return with_text_keys(value, key)
        if isinstance(value, list | tuple | range):
            return [as_text(item, (*key, index)) for index, item in enumerate(value)]
        # Snakemake hands on a `null` of --config as text. It stays so in a list, and as a name.
        may_be_null = place == "--config" and isinstance(key[-1], str) and key != ("name",)
        return None if value is None or (may_be_null and value in _NO_VALUE) else str(value)

    def with_text_keys(mapping: Mapping[Any, object], key: Key) -> dict[str, object]:
        for name, count in Counter(map(str, mapping)).items():
            if count > 1:  # as 1 and "1" are
                overlay.mistakes.append(((*key, name), "is repeated; keep one of them"))
        return {str(name): as_text(item, (*key, str(name))) for name, item in mapping.items()}

    overlay.values = with_text_keys(values, ())
    return overlay


def _plain(node: yaml.Node, key: Key, overlay: Overlay, around: tuple[yaml.Node, ...] = ()) -> Any:
    def refusal(problem: str) -> InputError:
        return InputError(f"{overlay.places[()]}, line {node.start_mark.line + 1}: {problem}.")

    def inner(child: yaml.Node, *name: str | int) -> Any:
        return _plain(child, (*key, *name), overlay, (*around, node))

    overlay.values_read += 1
    if node in around:
        name = spell(key) or "`<<`"
        raise refusal(f"{name} is an alias of a value that holds it. Write the value out")
    if overlay.values_read > _MOST_VALUES:
        raise refusal(f"the study has over {_MOST_VALUES:,} values. Nest its aliases less")
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [inner(item, index) for index, item in enumerate(node.value)]

    inherited: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for name_node, value_node in node.value:
        if name_node.tag.endswith(":merge"):
            parents = inner(value_node)
            for parent in parents if isinstance(parents, list) else [parents]:
                if not isinstance(parent, dict):
                    raise refusal("`<<` takes an alias of `key: value` lines. Mend or remove it")
                inherited = parent | inherited
            continue
        if not isinstance(name_node, yaml.ScalarNode):
            raise refusal("a key is in brackets or braces. Write it as a word, or in quotes")
        name = str(name_node.value)
        if name in own:
            overlay.mistakes.append(((*key, name), "is repeated; keep one of them"))
        overlay.places[*key, name] = f"{overlay.places[()]}, line {name_node.start_mark.line + 1}"
        own[name] = inner(value_node, name)
    return inherited | own


def read_study(files: Sequence[Path], overrides: Mapping[str, object]) -> Study:
    """Read a study. Later files and then `overrides` win; no file means the default study."""
    files = files or [DEFAULT_STUDY if DEFAULT_STUDY.exists() else PROJECT / DEFAULT_STUDY]
    try:
        return _checked([*map(file_overlay, files), mapping_overlay(overrides, "--config")])
    except InputError:
        # Such a character causes mistakes that make no sense to someone who cannot see it.
        for path in files:
            _refuse_pasted_characters(path)
        raise


def require_readable(files: Sequence[Path]) -> None:
    """Refuse files that are not YAML, for which Snakemake has only vague errors or a traceback."""
    try:
        for path in files:
            file_overlay(path)
    except InputError:
        read_study(files, {})  # which raises the same, or names a pasted character behind it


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
    mistakes = list(dict.fromkeys((_as_written(key, merged), text) for key, text in mistakes))
    if mistakes:
        lines = (f"\n  {merged.place(key)}: {spell(key)}: {text}" for key, text in mistakes)
        count = "a mistake" if len(mistakes) == 1 else f"{len(mistakes)} mistakes"
        raise InputError(
            f"the study has {count}:{''.join(lines)}\nEvery key is listed in {MANUAL / 'config.md'}"
        )
    return study


def _as_written(key: Key, overlay: Overlay) -> Key:
    """The architectures of a sweep, such as `mlp_4`, are written once as `mlp`."""
    if key[:1] != ("architectures",) or len(key) < 2:
        return key
    written, sweep = overlay.values["architectures"], str(key[1]).rpartition("_")[0]
    return (key[0], sweep, *key[2:]) if key[1] not in written and sweep in written else key


def write_study(study: Study, path: Path) -> None:
    """Write a study with every default filled in. `read_study` gives the same study back."""
    values = study.model_dump(mode="json")
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None)
    write_atomically(path, text)


def write_mapping(values: Mapping[str, object], path: Path) -> None:
    """Check a study that is a dictionary, and write it as the file that says the same."""
    _checked([overlay := mapping_overlay(values, "the dictionary")])
    write_atomically(path, yaml.safe_dump(overlay.values, sort_keys=False))
