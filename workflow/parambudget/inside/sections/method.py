"""The paragraph on the measures, for the method in full."""

from parambudget.inside import measures
from parambudget.inside.sections import TEMPLATES
from parambudget.inside.traces import STEPS_IN_A_PROBE
from parambudget.report.inputs import DatasetInputs


def inside_paragraph(inputs: DatasetInputs) -> str:
    return TEMPLATES.text(
        "measures.txt",
        measures=inputs.study.inside,
        task=inputs.task,
        splits=inputs.study.splits,
        steps=STEPS_IN_A_PROBE,
        examples=min(measures.MOST_EXAMPLES, inputs.data.test_examples),
        seeds=min(measures.MOST_SIMILARITY_SEEDS, len(inputs.study.seeds)),
        segments=min(measures.MOST_SEGMENTS, inputs.data.test_examples // 2),
        percentile=measures.CLASSIFICATION_MARGIN_PERCENTILE,
        confidence=measures.BOUND_CONFIDENCE,
    )
