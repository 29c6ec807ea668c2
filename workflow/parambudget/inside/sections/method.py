"""The paragraph on the measures, for the method in full."""

from parambudget.inside.measures import (
    BOUND_CONFIDENCE,
    CLASSIFICATION_MARGIN_PERCENTILE,
    MOST_EXAMPLES,
    MOST_SEGMENTS,
    MOST_SIMILARITY_SEEDS,
)
from parambudget.inside.traces import STEPS_IN_A_PROBE
from parambudget.report.inputs import DatasetInputs
from parambudget.report.wording import as_percent, counted


def inside_paragraph(inputs: DatasetInputs) -> str:
    wanted = inputs.study.inside
    examples = counted(min(MOST_EXAMPLES, inputs.data.test_examples), "test example")
    seeds = counted(min(MOST_SIMILARITY_SEEDS, len(inputs.study.seeds)), "seed")
    segments = counted(min(MOST_SEGMENTS, inputs.data.test_examples // 2), "segment")
    sentences = {
        "Gradients come from a replay of each run. A layer's gradient norm, and the norm of its "
        f"update divided by that of its parameters, are means over the up to {STEPS_IN_A_PROBE} "
        "steps that follow the start or the end of an epoch.": "gradients" in wanted,
        f"A layer's representation is what the next layer is given for {examples}, at the final "
        "weights.": "units" in wanted or "similarity" in wanted,
        "Its effective rank is e to the entropy of its singular values, after centring (Roy and "
        "Vetterli, 2007). A ReLU unit or channel is dead if it is zero for every training "
        "example.": "units" in wanted,
        "Similarity is linear CKA (Kornblith et al., 2019) with the unbiased estimate of HSIC, "
        f"over the first {seeds}.": "similarity" in wanted,
        "A network's linear pieces on [0, 1], and the integral of its squared error, are computed "
        "from its weights in exact arithmetic.": "fits" in wanted,
        f"Linear regions are counted in exact arithmetic, along {segments} between test examples; "
        "a region ends where the slope of any output changes.": "regions" in wanted,
        "The L2 norm is over all parameters, and the spectral product over the weight matrices. "
        "The path norm is the root of the sum, over all paths from an input or a bias to an "
        "output, of the product of their squared weights.": "norms" in wanted,
        f"The classification margin is the {CLASSIFICATION_MARGIN_PERCENTILE}th percentile, over "
        "the training examples, of the label's output minus the largest other.": "norms" in wanted
        and not inputs.data.target,
        f"Bounds on the error hold with {as_percent(BOUND_CONFIDENCE)} for one network, if "
        "examples are drawn independently from one distribution. The count bound is Hoeffding's "
        "inequality, with a union bound over all values of the stored bits. The test-set bound "
        "inverts the binomial tail.": "bounds" in wanted,
        "Only the runs of the first split are measured.": bool(wanted) and inputs.study.splits > 1,
        "These measures are descriptive, and none is tested.": bool(wanted),
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)
