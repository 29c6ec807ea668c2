"""The kinds of `dataset`: fetched by name, generated, or the user's own."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Discriminator, Tag

from parambudget.study.generated import GENERATED, Generated
from parambudget.study.own_data import OwnData

FETCHED = ("mnist", "fashion_mnist")  # described in data/catalog.py

_NAMES = {name.replace("_", ""): name for name in (*FETCHED, *GENERATED)}


def _in_one_form(value: object) -> object:
    """A fetched dataset is its name, and any other has settings."""
    if isinstance(value, OwnData | Generated):
        return value
    settings = value if isinstance(value, dict) else {"name": value}
    if "path" in settings or "name" not in settings:
        return value
    # As their authors spell them too: Fashion-MNIST, MNIST-1D.
    if not (name := _NAMES.get(re.sub(r"[-_ ]", "", str(settings["name"]).lower()))):
        raise ValueError(
            f"{settings['name'] or ''!r:.40} is no known name; write {', '.join(_NAMES.values())} "
            "or {path: your file or folder, target: its column}"
        )
    if name in FETCHED and len(settings) > 1:
        raise ValueError(f"{name} has no settings; write `dataset: {name}`")
    return name if name in FETCHED else settings | {"name": name}


def _kind(value: object) -> str:
    if isinstance(value, dict):
        return "[own]" if "path" in value or "name" not in value else "[generated]"
    if isinstance(value, Generated):
        return "[generated]"
    return "[own]" if isinstance(value, OwnData) else "[name]"


# Tags are in brackets, as pydantic's own "[key]" is, so that messages can leave them out.
DatasetChoice = Annotated[
    Annotated[str, Tag("[name]")]
    | Annotated[OwnData, Tag("[own]")]
    | Annotated[Generated, Discriminator("name"), Tag("[generated]")],
    Discriminator(_kind),
    BeforeValidator(_in_one_form),
]
