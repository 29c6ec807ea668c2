"""The mistakes that pydantic finds in a study, in the study's own words."""

from difflib import get_close_matches

from pydantic_core import ErrorDetails

from parambudget.study.architectures import (
    TAGGED,
    EstimatorModel,
    FixedWidths,
    Shape,
    TentNetwork,
    Transformer,
)
from parambudget.study.datasets import GENERATED
from parambudget.study.model import Analysis, Margins, Study, Tutorial, Vary
from parambudget.study.own_data import OwnData
from parambudget.study.training import OwnTuning, Training, Tuning
from parambudget.study.values import Section

Key = tuple[str | int, ...]

_SECTIONS: dict[Key, type[Section]] = {
    (): Study,
    ("dataset",): OwnData,
    ("training",): Training,
    ("architectures", "<name>"): Shape,
    ("vary",): Vary,
    ("tuning",): Tuning,
    ("analysis",): Analysis,
    ("analysis", "margins"): Margins,
    ("tutorial",): Tutorial,
}
_OTHER_NAMES = {
    "lr": "learning_rate",
    "sep": "delimiter",
    "label": "target",
    "data": "dataset",
    "early_stopping": "patience",
    "scheduler": "schedule",
    "n_trials": "trials",
    "test_size": "test_share",
    "block_size": "context",
    "max_iters": "steps",
    "max_steps": "steps",
    "grad_clip": "clip",
}
_LEAST_LIKENESS = 0.81  # of a misspelled key. Below it, unrelated words begin to match.
_UNION_TAGS = ("[key]", "[name]", "[own]", "[widths]", "[shape]", *TAGGED)
_EXPECTED = {
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number, such as 0.001 or 1e-3",
    "float_type": "a number, such as 0.001 or 1e-3",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "finite_number": "a finite number",
    "string_type": "a piece of text",
    "tuple_type": "a list in brackets, such as [100, 50]",
    "dict_type": "indented `name: [widths]` lines",
    "model_type": "indented `key: value` lines",
    "literal_error": "{expected}",
    "greater_than": "a number above {gt:,.15g}",
    "greater_than_equal": "at least {ge:,.15g}",
    "less_than": "a number below {lt:,.15g}",
    "less_than_equal": "at most {le:,.15g}",
    "too_short": "at least {min_length} entry",
    "too_long": "at most {max_length:,} entries",
    "string_too_short": "a piece of text",
    "string_too_long": "at most {max_length} characters",
}


def describe(error: ErrorDetails) -> tuple[Key, str]:
    """The key that is wrong, and what to do about it."""
    if error["loc"][:1] == ("datasets",) and error["loc"][1:]:
        inner, text = describe({**error, "loc": ("dataset", *error["loc"][2:])})
        return (*error["loc"][:2], *inner[1:]), text
    key, section = _key_and_section(error["loc"])
    key = key[:2] if key[:2] == ("analysis", "primary") else key  # which is rarely a list
    kind, context = error["type"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return key, _unknown_key(key, section)
    if kind == "missing":
        return key, "is missing; add it"
    if kind == "value_error":
        return key, str(context["error"])
    if kind not in _EXPECTED:
        return key, error["msg"]
    expected = _EXPECTED[kind].format(**context)
    if key[:1] == ("architectures",) and len(key) == 2 and kind == "tuple_type":
        expected += " or {depth: 2, budget: 10000}"
    if kind == "dict_type" and key[-1] == "arguments":
        expected = "`name: value` pairs, such as {gate: sigmoid}"
    if kind == "dict_type" and key == ("datasets",):
        expected = "indented `name: {path: a file, target: its column}` lines"
    if key[:2] == ("vary", "patience") and error["input"] is None:
        expected += ". To do without it, give one architecture `training: {patience: null}`"
    if key[-2:-1] == ("clip",) and error["input"] is None:
        expected += ". To do without it, list one that is never reached, such as 1e9"
    if key[-2:-1] == ("training",) and isinstance(error["input"], list):
        expected += f", or move the list under {'`vary:` or ' * (len(key) == 2)}`tuning:`"
    return key, f"is {_shown(error['input'])}; write {expected}"


def spell(key: Key) -> str:
    """Spell a key for a message, such as `architectures.wide, item 2`."""
    parts = (f", item {part + 1}" if isinstance(part, int) else f".{part}" for part in key)
    return "".join(parts).removeprefix(".")


def _key_and_section(location: Key) -> tuple[Key, type[Section] | None]:
    """Split pydantic's location into the key and the member of a union that it tried."""
    if location[:2] == ("dataset", "[generated]"):
        return ("dataset", *location[3:]), GENERATED[str(location[2])]
    key = tuple(part for part in location if part not in _UNION_TAGS)
    return key, TAGGED.get(str(location[-2])) if len(location) > 1 else None


def _unknown_key(key: Key, tagged: type[Section] | None) -> str:
    name = str(key[-1])
    if key == ("vary", "training"):
        return "unknown key here; list the settings directly under `vary:`"
    if key == ("folds",):
        return (
            "unknown key here; write `splits` for their number, or name a column under `dataset:`"
        )
    if name == "arguments" or (name == "label" and key[0] == "architectures"):
        return (
            "applies to your own model or an estimator only; put it under an architecture with "
            "such a `family`"
        )
    if key[0] == "architectures" and len(key) == 4:
        return _nearest_key(key, Training if key[2] == "training" else OwnTuning)
    if tagged is EstimatorModel:
        if name in ("budget", "sweep"):
            return "does not apply to an estimator; remove it"
        if not get_close_matches(name, tagged.model_fields, cutoff=_LEAST_LIKENESS):
            return "unknown key; an estimator's own settings go under `arguments`"
    if key[0] == "architectures" and name in Training.model_fields:
        return f"unknown key here; write it as `training: {{{name}: …}}`"
    if tagged is FixedWidths and name in Shape.model_fields:
        return "cannot go with `widths`; keep one of them"
    if name.isdigit() and key[0] == "architectures":
        return "unknown key; inside braces a comma ends a number, so write 100000, not 100,000"
    if tagged is TentNetwork:
        return "cannot go with `tent`, which takes only `width` or `noise`; remove it"
    if key[0] == "architectures" and name in Shape.model_fields | Transformer.model_fields:
        takers = "a transformer" if name in Transformer.model_fields else "an MLP or a CNN"
        return f"applies to {takers} only; remove it"
    if tagged:
        return _nearest_key(key, tagged)
    for section, model in _SECTIONS.items():
        if name in model.model_fields:
            home = f"under `{spell(section)}:`" if section else "at the top level, not indented"
            return f"unknown key here; it belongs {home}"
    return _nearest_key(key, Shape if key[0] == "architectures" else _SECTIONS[key[:-1]])


def _nearest_key(key: Key, section: type[Section]) -> str:
    name, known = str(key[-1]), list(section.model_fields)
    wanted = _OTHER_NAMES.get(name, name.lower().replace("-", "_"))
    begun = [each for each in known if each.startswith(f"{wanted}_")]
    if nearest := get_close_matches(wanted, known, n=1, cutoff=_LEAST_LIKENESS) or begun:
        return f"unknown key; the nearest known one is `{nearest[0]}`"
    return f"unknown key; remove it. Those known here are {', '.join(known)}"


def _shown(value: object) -> str:
    if value in (None, "", {}):
        return "empty"
    text = repr(value)
    return text if len(text) <= 40 else text[:39] + "…"
