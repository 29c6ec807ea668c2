"""What the report and the methods say about the measures inside the networks."""

from parambudget.inside.sampling import MOST_EXAMPLES, MOST_SIMILARITY_SEEDS, STEPS_IN_A_PROBE
from parambudget.report.inputs import ReportInputs
from parambudget.report.wording import counted


def inside_paragraph(inputs: ReportInputs) -> str:
    wanted = inputs.study.inside
    examples = counted(min(MOST_EXAMPLES, inputs.provenance.data.test_examples), "test example")
    seeds = counted(min(MOST_SIMILARITY_SEEDS, len(inputs.study.seeds)), "seed")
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
        "These measures are descriptive, and none is tested.": bool(wanted),
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


def replay_sentence(inputs: ReportInputs) -> str:
    exact = inputs.inside["gradients"].groupby("run")["exact_replay"].all()
    if exact.all():
        return "Every replay ended at its run's stored weights, bit for bit."
    return (
        f"{(~exact).sum():,} of {counted(len(exact), 'replay')} ended at other weights than the "
        "stored run, as happens on a GPU, another processor or other libraries. Those had the same "
        "start and batches, but are not the very runs of Table 1."
    )
