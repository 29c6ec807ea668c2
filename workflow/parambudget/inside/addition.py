"""What the measures under `inside` add to a study's report."""

from pathlib import Path

from parambudget.inside.sections import bounds, fits, gap, layers, norms, regions, similarity
from parambudget.inside.sections.cautions import inexact_replays
from parambudget.inside.sections.method import inside_paragraph
from parambudget.report.addition import Addition
from parambudget.report.inputs import StudyInputs
from parambudget.report.pieces import bound
from parambudget.report.prose import Templates

PIECES = [
    piece
    for section in (layers, similarity, fits, regions, norms, bounds, gap)
    for piece in section.PIECES
]
_TEMPLATES = Templates(Path(__file__).with_name("templates"))


def inside_addition(inputs: StudyInputs) -> Addition:
    if not (dataset := inputs.lone_dataset):
        return Addition()
    findings = [
        *fits.fits_findings(dataset),
        *gap.gap_findings(dataset),
        *bounds.bounds_findings(dataset),
    ]
    measures = inputs.study.inside
    return Addition(
        evidence=_TEMPLATES.markdown(
            "inside.md",
            measures=measures,
            has_other_families=dataset.has_other_families,
            has_classes=dataset.task.counts_right_answers,
        ),
        pieces=bound(PIECES, dataset),
        findings=findings,
        method=[inside_paragraph(dataset)] if measures else [],
        cautions=list(inexact_replays(dataset)),
    )
