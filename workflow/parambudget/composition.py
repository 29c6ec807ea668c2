"""The one place that knows both the report and the add-ons that take part in it."""

from collections.abc import Iterator
from dataclasses import replace

from parambudget.claims.table import write_claims
from parambudget.planning.plan import StudyPlan
from parambudget.report.addition import Addition
from parambudget.report.inputs import StudyInputs
from parambudget.system.layout import StudyFolder


def write_add_on_verdicts(plan: StudyPlan) -> None:
    """Write what the add-ons conclude from the tables, which the answer then reads."""
    write_claims(plan)


def read_inputs(folder: StudyFolder) -> StudyInputs:
    """The inputs of a study's report, with what each add-on adds to it."""
    inputs = StudyInputs.read(folder)
    return replace(inputs, additions=list(_additions(inputs)))


def _additions(inputs: StudyInputs) -> Iterator[Addition]:
    """An add-on is imported only for a study that it speaks of, since it brings matplotlib."""
    if inputs.study.claims:
        from parambudget.claims.addition import claims_addition

        yield claims_addition(inputs)
    if inputs.study.inside or inputs.study.vary.random_labels:
        from parambudget.inside.addition import inside_addition

        yield inside_addition(inputs)
