"""How an add-on, such as `claims` or `inside`, takes part in a report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from parambudget.records.cautions import Caution


@dataclass(frozen=True)
class Addition:
    """What one add-on adds to one study's report. parambudget/composition.py collects them."""

    # Sections in Markdown, for the three places that templates/sections/ keeps for them.
    evidence: Markup = field(default_factory=Markup)  # after the comparisons
    details: Markup = field(default_factory=Markup)  # folded away, before the method
    after_method: Markup = field(default_factory=Markup)  # at the end of the method in full
    # What each line `report.<name>()` of those sections shows.
    pieces: Mapping[str, Callable[[], Markup]] = field(default_factory=dict)
    # Paragraphs of plain text.
    answer: Sequence[str] = ()
    findings: Sequence[str] = ()
    method: Sequence[str] = ()
    cautions: Sequence[Caution] = ()
    # Metrics that it speaks of, such as "gap". The report then draws their figures.
    metrics: Sequence[str] = ()
