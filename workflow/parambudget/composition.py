"""The one place that knows both the report and the add-ons that take part in it."""

from dataclasses import replace

from parambudget.claims.addition import claims_addition
from parambudget.inside.addition import inside_addition
from parambudget.report.inputs import StudyInputs
from parambudget.system.layout import StudyFolder

ADD_ONS = (claims_addition, inside_addition)


def read_inputs(folder: StudyFolder) -> StudyInputs:
    """The inputs of a study's report, with what each add-on adds to it."""
    inputs = StudyInputs.read(folder)
    return replace(inputs, additions=[addition_to(inputs) for addition_to in ADD_ONS])
