"""The report's account of how its numbers were made."""

import pandas as pd

from parambudget.report import set_up
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, facts, paragraphs, table
from parambudget.report.procedure import baselines_sentence, metric_sentence
from parambudget.report.section import Piece, ReportSection
from parambudget.report.wording import as_percent, counted, listed, spelled_values
from parambudget.store.traces import STEPS_IN_A_PROBE
from parambudget.study.measures import (
    BOUND_CONFIDENCE,
    CLASSIFICATION_MARGIN_PERCENTILE,
    MOST_EXAMPLES,
    MOST_SEGMENTS,
    MOST_SIMILARITY_SEEDS,
)
from parambudget.tasks import REGRESSION


def method_paragraphs(inputs: ReportInputs) -> list[str]:
    """The method in full. A paper gets the short one of methods_paragraph.py."""
    trained = f"{set_up.data_sentences(inputs)} {set_up.training_sentences(inputs)}"
    return list(filter(None, [trained, _statistics(inputs), inside_paragraph(inputs)]))


def _metrics(inputs: ReportInputs) -> str:
    kind = "full-pass" if inputs.gap_by_full_pass else "running"
    if inputs.task is REGRESSION:
        return (
            f"Root mean squared errors (RMSE) are those of {inputs.scored_epoch}, and the test set "
            f"decides nothing. The gap is test RMSE minus that epoch's {kind} training RMSE."
        )
    threshold = as_percent(inputs.study.analysis.threshold)
    examples = inputs.window_words
    return (
        f"Accuracies are those of {inputs.scored_epoch}, and the test set decides nothing. The gap "
        f"is that epoch's {kind} training accuracy minus test accuracy. Steps to threshold are "
        f"the updates until the running accuracy first reaches {threshold}, taken over the latest "
        f"{examples} or more examples (late in training, over up to 3% of the steps so far). A run "
        "that never gets there counts at the length of training."
    )


def _statistics(inputs: ReportInputs) -> str:
    study = inputs.study
    measures = (
        _metrics_of_datasets(inputs)
        if inputs.datasets
        else f"{_metrics(inputs)} {metric_sentence(inputs)}"
    )
    sentences = list(filter(None, [measures.strip(), baselines_sentence(inputs)]))
    if (
        any(each.spec.dropout for arm in inputs.arms for each in arm.possible)
        and not inputs.datasets
    ):
        sentences.append("Dropout is on for running training scores, and off for all others.")
    if diverged := sum(p.summary["diverged"].sum() for p in inputs.by_dataset()):
        sentences.append(
            f"{counted(diverged, 'run')} diverged. Those enter no mean, and the other seeds beside "
            "them are not tested."
        )
    if len(study.seeds) * study.splits == 1:
        sentences.append(
            f"With one seed, no test is made{' on a dataset' * bool(inputs.datasets)}."
        )
    else:
        sentences.append(f"Standard deviations over {inputs.noise} divide by n − 1.")
        sentences += _tests(inputs) if len(study.architectures) > 1 else []
        sentences.append(f"A metric is taken to be about normal over {inputs.noise}.")
    if len(inputs.overall):
        sentences.append(
            "Over the datasets, a pair is compared by Wilcoxon's signed-rank test on the "
            "logarithms of its error ratios, with Holm's correction. The error of a score is 1 "
            "minus it. The mean ratio is geometric, and has a t interval."
        )
    if len(inputs.rates):
        sentences.append(
            "An exchange rate is read off a monotone cubic curve through the isotonic regression "
            "of mean error on log parameters. Its 95% interval holds the sizes that the same test, "
            "uncorrected, does not reject, with room for the curve's bend between two budgets."
        )
    return " ".join(sentences)


def _metrics_of_datasets(inputs: ReportInputs) -> str:
    metrics = spelled_values(part.primary.words for part in inputs.datasets.values())
    return f"The score is the {metrics} of {inputs.scored_epoch}; the test set decides nothing."


def _tests(inputs: ReportInputs) -> list[str]:
    is_split = inputs.study.splits > 1
    test = (
        "a t-test on their differences over the splits, with the variance corrected for their "
        "overlap (Nadeau and Bengio, 2003),"
        if is_split
        else "Welch's t-test"
    )
    family = [
        "one metric",
        *["condition"] * bool(inputs.study.vary.varied()),
        *["dataset"] * bool(inputs.datasets),
    ]
    margins = listed(
        (f"±{inputs.equivalence_words(m)} ({m.words})" for m in inputs.main_metrics), last="or"
    )
    joint = (
        ": over seeds and, where a metric follows from the predictions, also over seeds and test "
        "examples as crossed random effects"
    )
    primary = f"The primary metric is {inputs.primary.words}; the others are exploratory."
    is_varied = len(inputs.interactions)
    has_pairs = not is_split and any(p.comparisons["paired"].any() for p in inputs.by_dataset())
    sentences = {
        primary: not inputs.datasets,
        f"Architectures are compared by {test} at the 5% level, with Holm's correction over the "
        f"pairs of {listed(family)}. A pair without such a difference is equivalent if two "
        "one-sided tests, uncorrected and at 5%, place it within "
        f"{'its margin' if inputs.datasets else margins}. "
        f"Intervals are at 95% for each pair{joint * (not is_split)}.": True,
        "Architectures that are one network with different settings share their initial weights "
        "and batch orders, so they are compared by a paired t-test instead.": has_pairs,
        "The interaction of architecture and condition is tested in the same way, on each "
        f"network's change between two conditions, paired by {inputs.noise.removesuffix('s')}, "
        "with Holm's correction over all pairs of architectures and of conditions.": is_varied,
    }
    return [sentence for sentence, holds in sentences.items() if holds]


def readings_table(inputs: ReportInputs) -> Table:
    study = inputs.study
    rows = [
        (
            "Initialisation",
            "It names PyTorch's default, but prints the formula U(±√(6/fan_in)).",
            f"{set_up.initialisation(inputs)}. The setting “init” chooses.",
        ),
        (
            "Training accuracy",
            "It may be the running mean over an epoch's batches, or a full pass after the epoch.",
            "The running mean. Each verdict that depends on it also shows the full pass.",
        ),
        (
            "Gap",
            "It has no definition.",
            "Running training accuracy minus test accuracy, in the last epoch.",
        ),
        (
            "Standard deviation",
            "It may divide by n or by n − 1.",
            "By n − 1. The verdict on seed_sd also shows the other.",
        ),
        (
            "Activation",
            "None is named.",
            f"{set_up.setting(inputs, 'activation')}. The setting “activation” chooses.",
        ),
        ("Table 1", "Only its caption survives.", "Rebuilt from this study's runs alone."),
        ("Reported epoch", "None is named.", "The last, never the best on the test set."),
        (
            "Seeds and batches",
            "It gives neither the seeds nor the fate of the last, short batch.",
            f"Seeds: {set_up.seeds(study)}. The short batch is kept.",
        ),
    ]
    return Table(["Point", "What the paper leaves open", "Reading here"], rows, text_columns=3)


def provenance_facts(inputs: ReportInputs) -> list[tuple[str, str]]:
    origin, parts = inputs.provenance, inputs.by_dataset()
    runs, trials = (pd.concat(getattr(p, name) for p in parts) for name in ("runs", "tuning"))
    finished = runs["finished_at"]
    checksums = {name: own for p in parts for name, own in p.origin.data_checksums.items()}
    return [
        (
            "Runs",
            f"{runs['run'].nunique():,}, finished from {finished.min()} to {finished.max()}",
        ),
        *([("Trials", f"{trials['run'].nunique():,}")] if len(trials) else []),
        ("Trained on", listed(origin.devices)),
        ("Engine", listed(origin.engines) or f"torch {listed(origin.torch_versions)}"),
        ("Training code", origin.training_code),
        *((f"Code of {module}", checksum[:12]) for module, checksum in origin.model_code.items()),
        ("Trained at commit", listed(origin.training_commits) or "not a git checkout"),
        ("Aggregated at commit", origin.commit or "not a git checkout"),
        ("Software", ", ".join(f"{name} {version}" for name, version in origin.versions.items())),
        *((name, f"SHA-256 {checksum}") for name, checksum in checksums.items()),
    ]


def inside_paragraph(inputs: ReportInputs) -> str:
    wanted = inputs.study.inside
    examples = counted(min(MOST_EXAMPLES, inputs.origin.data.test_examples), "test example")
    seeds = counted(min(MOST_SIMILARITY_SEEDS, len(inputs.study.seeds)), "seed")
    segments = counted(min(MOST_SEGMENTS, inputs.origin.data.test_examples // 2), "segment")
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
        and not inputs.origin.data.target,
        f"Bounds on the error hold with {as_percent(BOUND_CONFIDENCE)} for one network, if "
        "examples are drawn independently from one distribution. The count bound is Hoeffding's "
        "inequality, with a union bound over all values of the stored bits. The test-set bound "
        "inverts the binomial tail.": "bounds" in wanted,
        "Only the runs of the first split are measured.": bool(wanted) and inputs.study.splits > 1,
        "These measures are descriptive, and none is tested.": bool(wanted),
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


SECTION = ReportSection(
    "## The method in full",
    Piece("method", lambda inputs: paragraphs(method_paragraphs(inputs))),
    ReportSection(
        """### How the paper's claims are judged

        A stated figure is set against a prediction interval for a new study with three seeds. It
        allows for that study's noise, and for our own doubt about the means and standard
        deviations.

        A ranking or a bound speaks of the true means and standard deviations. It is split into
        one-sided tests (t for means, chi-squared and F for variation), joined by "all of" and "any
        of". Wherever one part would be enough to decide, Bonferroni's correction applies. How often
        three seeds find it comes from simulated studies, whose runs are normal and spread like
        ours. With few seeds of our own, that share is rough.

        ### Our readings of the paper""",
        Piece("readings", lambda inputs: table(readings_table(inputs))),
        when=lambda inputs: "paper" in inputs.study.claims,
    ),
    """## Provenance

    Beside this report, `tables/` holds the figures in full precision, `manuscript/` has Table 1 and
    a methods paragraph for a paper, `config.yaml` runs the study again, and `provenance.json`
    names every run.""",
    Piece("provenance", lambda inputs: facts(provenance_facts(inputs))),
)
