"""The report's account of how its numbers were made."""

from parambudget.analysis.convergence import window
from parambudget.analysis.metrics import REGRESSION
from parambudget.report import set_up
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, facts, paragraphs, table
from parambudget.report.procedure import baselines_sentence, metric_sentence
from parambudget.report.section import Piece, ReportSection
from parambudget.report.wording import as_percent, counted, listed
from parambudget.store.traces import STEPS_IN_A_PROBE
from parambudget.study.measures import (
    BOUND_CONFIDENCE,
    CLASSIFICATION_MARGIN_PERCENTILE,
    MOST_EXAMPLES,
    MOST_SEGMENTS,
    MOST_SIMILARITY_SEEDS,
)


def method_paragraphs(inputs: ReportInputs) -> list[str]:
    """The methods as plain text, fit for a paper."""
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
    examples = inputs.sizes(lambda data: window(data.train_examples))
    return (
        f"Accuracies are those of {inputs.scored_epoch}, and the test set decides nothing. The gap "
        f"is that epoch's {kind} training accuracy minus test accuracy. Steps to threshold are "
        f"the updates until the running accuracy first reaches {threshold}, taken over the latest "
        f"{examples} or more examples (late in training, over up to 3% of the steps so far). A run "
        "that never gets there counts at the length of training."
    )


def _statistics(inputs: ReportInputs) -> str:
    study, parts = inputs.study, inputs.by_condition()
    sentences = list(
        filter(None, [_metrics(inputs), metric_sentence(inputs), baselines_sentence(inputs)])
    )
    if any(study.values("dropout")):
        sentences.append("Dropout is on for running training scores, and off for all others.")
    if inputs.summary["diverged"].any():
        sentences.append(
            f"{counted(inputs.summary['diverged'].sum(), 'run')} diverged. Those enter no mean, "
            "and the other seeds beside them are not tested."
        )
    if len(study.seeds) == 1:
        return " ".join([*sentences, "With one seed, no test is made."])
    sentences.append("Standard deviations over seeds divide by n − 1.")
    if len(study.architectures) > 1:
        margins = (f"±{inputs.equivalence_words(m)} ({m.words})" for m in inputs.main_metrics)
        sentences.append(
            f"The primary metric is {inputs.primary.words}; the others are exploratory. "
            "Architectures are compared by Welch's t-test at the 5% level, with Holm's correction "
            f"over the pairs of one metric{' and condition' * (len(parts) > 1)}. A pair without "
            "such a difference is equivalent if two one-sided tests, uncorrected and at 5%, place "
            f"it within {listed(margins, last='or')}. Intervals are at 95% for each pair: over "
            "seeds and, where a metric follows from the predictions, also over seeds and test "
            "examples as crossed random effects."
        )
    if inputs.comparisons["paired"].any():
        sentences.append(
            "Architectures that are one network with different settings share their initial "
            "weights and batch orders, so they are compared by a paired t-test instead."
        )
    if not inputs.interactions.empty:
        sentences.append(
            "The interaction of architecture and condition is tested by Welch's test on each "
            "network's change between two conditions, paired by seed, with Holm's correction over "
            "all pairs of architectures and of conditions."
        )
    return " ".join([*sentences, "A metric is taken to be about normal over seeds."])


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
    origin, finished = inputs.provenance, inputs.runs["finished_at"]
    return [
        (
            "Runs",
            f"{inputs.runs['run'].nunique():,}, finished from {finished.min()} to {finished.max()}",
        ),
        *([("Trials", f"{inputs.tuning['run'].nunique():,}")] if len(inputs.tuning) else []),
        ("Trained on", listed(origin.devices)),
        ("Engine", listed(origin.engines) or f"torch {listed(origin.torch_versions)}"),
        ("Training code", origin.training_code),
        *((f"Code of {module}", checksum[:12]) for module, checksum in origin.model_code.items()),
        ("Trained at commit", listed(origin.training_commits) or "not a git checkout"),
        ("Aggregated at commit", origin.commit or "not a git checkout"),
        ("Software", ", ".join(f"{name} {version}" for name, version in origin.versions.items())),
        *((name, f"SHA-256 {checksum}") for name, checksum in origin.data_checksums.items()),
    ]


def inside_paragraph(inputs: ReportInputs) -> str:
    wanted = inputs.study.inside
    examples = counted(min(MOST_EXAMPLES, inputs.provenance.data.test_examples), "test example")
    seeds = counted(min(MOST_SIMILARITY_SEEDS, len(inputs.study.seeds)), "seed")
    segments = counted(min(MOST_SEGMENTS, inputs.provenance.data.test_examples // 2), "segment")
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
        and not inputs.provenance.data.target,
        f"Bounds on the error hold with {as_percent(BOUND_CONFIDENCE)} for one network, if "
        "examples are drawn independently from one distribution. The count bound is Hoeffding's "
        "inequality, with a union bound over all values of the stored bits. The test-set bound "
        "inverts the binomial tail.": "bounds" in wanted,
        "These measures are descriptive, and none is tested.": bool(wanted),
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


SECTION = ReportSection(
    "## Method",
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
    the method as LaTeX and Markdown, `config.yaml` runs the study again, and `provenance.json`
    names every run.""",
    Piece("provenance", lambda inputs: facts(provenance_facts(inputs))),
)
