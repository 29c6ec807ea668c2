"""What the claims add to a study's report."""

from markupsafe import Markup

from parambudget.claims.sections import TEMPLATES, tutorial, verdicts
from parambudget.claims.sections.readings import readings_section
from parambudget.claims.sections.tally import tally_paragraphs
from parambudget.report.addition import Addition
from parambudget.report.inputs import StudyInputs
from parambudget.report.pieces import bound

PIECES = [*verdicts.PIECES, *tutorial.PIECES]


def claims_addition(inputs: StudyInputs) -> Addition:
    claims = inputs.study.claims
    return Addition(
        evidence=TEMPLATES.markdown("verdicts.md", claims=claims),
        details=TEMPLATES.markdown("tutorial.md") if "tutorial" in claims else Markup(),
        after_method=readings_section(inputs) if "paper" in claims else Markup(),
        pieces=bound(PIECES, inputs),
        answer=tally_paragraphs(inputs),
        metrics=("gap", "steps_to_threshold") if "paper" in claims else (),
    )
