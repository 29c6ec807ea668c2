"""Filling a template with the facts of a study, which it knows as `protocol` and `outcome`."""

from functools import lru_cache

from parambudget.report.facts.outcome import Outcome
from parambudget.report.facts.protocol import Protocol
from parambudget.report.inputs import StudyInputs
from parambudget.report.prose import TEMPLATES


@lru_cache(maxsize=1)
def facts_of(inputs: StudyInputs) -> dict[str, object]:
    return {"protocol": Protocol.of(inputs), "outcome": Outcome.of(inputs)}


def stated(template: str, inputs: StudyInputs, **further: object) -> str:
    return TEMPLATES.text(template, **facts_of(inputs), **further)


def stated_paragraphs(template: str, inputs: StudyInputs, **further: object) -> list[str]:
    return TEMPLATES.paragraphs(template, **facts_of(inputs), **further)
