"""Making a caution from its template."""

from collections.abc import Iterable
from dataclasses import dataclass

from parambudget.records.cautions import Caution
from parambudget.report.prose import TEMPLATES, Templates
from parambudget.report.wording import distinct


@dataclass(frozen=True)
class CautionWriter:
    """It takes a caution's text from the macro in `file` that is named after the caution's kind."""

    file: str
    templates: Templates = TEMPLATES

    def __call__(self, kind: str, about: Iterable[str], /, **facts: object) -> Caution:
        text = self.templates.text(f"{self.file}:{kind}", **facts)
        return Caution(kind, ", ".join(distinct(about)), text)
