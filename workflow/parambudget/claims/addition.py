"""What the claims add to a study's report."""

from pathlib import Path

from parambudget.claims.sections import readings, tutorial, verdicts
from parambudget.claims.sections.tally import claims_sentences
from parambudget.report.addition import Addition
from parambudget.report.inputs import StudyInputs
from parambudget.report.pieces import bound
from parambudget.report.prose import Templates

PIECES = [*verdicts.PIECES, *tutorial.PIECES, *readings.PIECES]
_TEMPLATES = Templates(Path(__file__).with_name("templates"))


def claims_addition(inputs: StudyInputs) -> Addition:
    if not (claims := inputs.study.claims):
        return Addition()
    return Addition(
        evidence=_TEMPLATES.markdown("verdicts.md", claims=claims),
        details=_TEMPLATES.markdown("tutorial.md", claims=claims),
        after_method=_TEMPLATES.markdown("readings.md", claims=claims),
        pieces=bound(PIECES, inputs),
        answer=claims_sentences(inputs),
        metrics=("gap", "steps_to_threshold") if "paper" in claims else (),
    )
