"""A reason to doubt a study's numbers, although the study runs."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Caution:
    """A row of cautions.csv. docs/cautions.md lists the kinds."""

    kind: str
    about: str  # the columns, files or architectures
    text: str  # the evidence, and then the remedy; settings stand between backticks


def for_a_terminal(cautions: Sequence[Caution]) -> str:
    lines = (
        textwrap.fill(f"! {c.text}", 100, subsequent_indent="  ", break_on_hyphens=False)
        for c in cautions
    )
    return "\n".join(["Cautions:", *lines]) if cautions else ""
