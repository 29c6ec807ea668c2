"""What the measures under `inside` add to a study's report."""

from parambudget.inside.sections import (
    TEMPLATES,
    bounds,
    fits,
    gap,
    layers,
    norms,
    regions,
    replays,
    similarity,
)
from parambudget.inside.sections.method import inside_paragraph
from parambudget.report.addition import Addition
from parambudget.report.inputs import StudyInputs
from parambudget.report.pieces import bound

PIECES = [
    piece
    for section in (layers, replays, similarity, fits, regions, norms, bounds, gap)
    for piece in section.PIECES
]


def inside_addition(inputs: StudyInputs) -> Addition:
    if not (dataset := inputs.lone_dataset):
        return Addition()
    dataset = dataset.networks
    findings = [
        *fits.fits_findings(dataset),
        *gap.gap_findings(dataset),
        *bounds.bounds_findings(dataset),
    ]
    measures = inputs.study.inside
    return Addition(
        evidence=TEMPLATES.markdown(
            "inside.md",
            measures=measures,
            has_other_families=dataset.has_other_families,
            task=dataset.task,
        ),
        pieces=bound(PIECES, dataset),
        findings=findings,
        method=[inside_paragraph(dataset)] if measures else [],
        cautions=replays.inexact_replays(dataset),
    )
