"""The report's account of how its numbers were made."""

from collections.abc import Sequence

from parambudget.analysis.convergence import window
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table
from parambudget.report.wording import as_percent, counted, listed, margin_words
from parambudget.study.model import MAX_CONDITIONS, Study

_PROPER_NAMES = {"adam": "Adam", "sgd": "SGD", "relu": "ReLU"}
_INITIALISATIONS = {
    "pytorch": "U(±1/√fan_in), as PyTorch does by default",
    "he_uniform": "U(±√(6/fan_in))",
}


def dataset_name(inputs: ReportInputs) -> str:
    dataset = inputs.study.dataset
    return dataset.upper() if isinstance(dataset, str) else dataset.path


def method_paragraphs(inputs: ReportInputs) -> list[str]:
    """Plain text, fit for a paper's methods."""
    return [f"{_data(inputs)} {_training(inputs)}", _statistics(inputs)]


def _data(inputs: ReportInputs) -> str:
    data = inputs.provenance.data
    origin = "customary" if isinstance(inputs.study.dataset, str) else "training images'"
    return (
        f"The data, {dataset_name(inputs)}, has {data.train_examples:,} training and "
        f"{data.test_examples:,} test images in {len(data.classes)} classes. An image is flattened "
        f"to {data.inputs:,} inputs, scaled to [0, 1], and standardised with the {origin} mean "
        f"{data.scaling.mean:.4f} and standard deviation {data.scaling.sd:.4f}."
    )


def _training(inputs: ReportInputs) -> str:
    study, rows = inputs.study, inputs.by_condition()[0].summary.to_dict("records")
    networks = (
        f"{row['architecture']} (hidden widths {', '.join(row['widths'].split())}; "
        f"{row['parameters']:,} parameters)"
        for row in rows
    )
    varied, epochs = study.vary.varied(), _setting(study, "epochs")
    combinations = f"Each combination of the varied settings ({listed(varied)}) is a condition. "
    return (
        f"The networks are MLPs (activation: {_setting(study, 'activation')}): "
        f"{listed(networks, most=len(rows))}. "
        f"Weights and biases start from {_initialisation(study)}. "
        f"Each network is trained on cross-entropy for {epochs} epoch{'s' * (epochs != '1')} "
        f"(optimiser: {_setting(study, 'optimizer')}; learning rate: "
        f"{_setting(study, 'learning_rate')}), in batches of {_setting(study, 'batch_size')} that "
        f"are reshuffled each epoch. {combinations if varied else ''}Seeds: {_seeds(study)}. "
        "Networks of different widths draw their weights and batch orders from separate random "
        f"streams, so their runs are independent. Hardware: {listed(inputs.provenance.devices)}."
    )


def _statistics(inputs: ReportInputs) -> str:
    study, parts = inputs.study, inputs.by_condition()
    sentences = [
        "Accuracies are those of the last epoch, and the test set decides nothing. The gap is that "
        "epoch's running training accuracy minus test accuracy. Steps to threshold are the updates "
        f"until the running accuracy first reaches {as_percent(study.analysis.threshold)}, taken "
        f"over the latest {window(inputs.provenance.data.train_examples):,} or more examples (late "
        "in training, over up to 3% of the steps so far). A run that never gets there counts at "
        "the length of training."
    ]
    if inputs.summary["diverged"].any():
        sentences.append(
            f"{counted(inputs.summary['diverged'].sum(), 'run')} diverged. Those enter no mean, "
            "and the other seeds beside them are not tested."
        )
    if len(study.seeds) == 1:
        return " ".join([*sentences, "With one seed, no test is made."])
    sentences.append("Standard deviations over seeds divide by n − 1.")
    if len(study.architectures) > 1:
        margins = (f"±{margin_words(m, inputs.margin(m))} ({m.words})" for m in inputs.metrics)
        sentences.append(
            f"The primary metric is {inputs.primary.words}; the others are exploratory. "
            "Architectures are compared by Welch's t-test at the 5% level, with Holm's correction "
            f"over the pairs of one metric{' and condition' * (len(parts) > 1)}. A pair without "
            "such a difference is equivalent if two one-sided tests, uncorrected and at 5%, place "
            f"it within {listed(margins, last='or')}. Intervals are at 95% for each pair: over "
            "seeds, and over seeds and test examples as crossed random effects."
        )
    if not inputs.interactions.empty:
        sentences.append(
            "The interaction of architecture and condition is tested by Welch's test on each "
            "network's change between two conditions, paired by seed, with Holm's correction over "
            "all pairs of architectures and of conditions."
        )
    return " ".join([*sentences, "A metric is taken to be about normal over seeds."])


def _values(study: Study, setting: str) -> Sequence[object]:
    return getattr(study.vary, setting) or [getattr(study.training, setting)]


def _setting(study: Study, setting: str) -> str:
    values = (_PROPER_NAMES.get(str(value), value) for value in _values(study, setting))
    return listed(values, most=MAX_CONDITIONS, last="or")


def _initialisation(study: Study) -> str:
    return ", or ".join(_INITIALISATIONS[str(init)] for init in _values(study, "init"))


def _seeds(study: Study) -> str:
    first, count = study.seeds[0], len(study.seeds)
    if count > 3 and study.seeds == tuple(range(first, first + count)):
        return f"{first} to {study.seeds[-1]}"
    return listed(study.seeds, most=100)


def readings_table(inputs: ReportInputs) -> Table:
    study = inputs.study
    rows = [
        (
            "Initialisation",
            "It names PyTorch's default, but prints the formula U(±√(6/fan_in)).",
            f"{_initialisation(study)}. The setting “init” chooses.",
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
            f"{_setting(study, 'activation')}. The setting “activation” chooses.",
        ),
        ("Table 1", "Only its caption survives.", "Rebuilt from this study's runs alone."),
        ("Reported epoch", "None is named.", "The last, never the best on the test set."),
        (
            "Seeds and batches",
            "It gives neither the seeds nor the fate of the last, short batch.",
            f"Seeds: {_seeds(study)}. The short batch is kept.",
        ),
    ]
    return Table(["Point", "What the paper leaves open", "Reading here"], rows, text_columns=3)


def provenance_facts(inputs: ReportInputs) -> list[tuple[str, str]]:
    origin, finished = inputs.provenance, inputs.runs["finished_at"]
    return [
        ("Runs", f"{len(origin.runs):,}, finished from {finished.min()} to {finished.max()}"),
        ("Trained on", listed(origin.devices)),
        ("Engine", listed(origin.engines) or f"torch {listed(origin.torch_versions)}"),
        ("Training code", origin.training_code),
        ("Trained at commit", listed(origin.training_commits) or "not a git checkout"),
        ("Aggregated at commit", origin.commit or "not a git checkout"),
        ("Software", ", ".join(f"{name} {version}" for name, version in origin.versions.items())),
        *((name, f"SHA-256 {checksum}") for name, checksum in origin.data_checksums.items()),
    ]
