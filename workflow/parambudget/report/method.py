"""The report's account of how its numbers were made."""

from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table
from parambudget.report.wording import counted, listed

_INITIALISATIONS = {
    "pytorch": "U(±1/√fan_in), as PyTorch does by default",
    "he_uniform": "U(±√(6/fan_in))",
}


def dataset_name(inputs: ReportInputs) -> str:
    dataset = inputs.study.dataset
    return dataset.upper() if isinstance(dataset, str) else dataset.path


def method_paragraphs(inputs: ReportInputs) -> list[str]:
    data, training = inputs.provenance.data, inputs.study.training
    origin = "customary" if isinstance(inputs.study.dataset, str) else "training images'"
    return [
        f"The data, {dataset_name(inputs)}, has {data.train_examples:,} training and "
        f"{data.test_examples:,} test images in {len(data.classes)} classes. An image is flattened "
        f"to {data.inputs:,} inputs, scaled to [0, 1], and standardised with the {origin} mean "
        f"{data.scaling.mean:.4f} and standard deviation {data.scaling.sd:.4f}.",
        f"Each network is an MLP (activation: {training.activation}) whose weights and biases "
        f"start from {_INITIALISATIONS[training.init]}. It is trained on cross-entropy for "
        f"{counted(training.epochs, 'epoch')} (optimiser: {training.optimizer}, learning rate: "
        f"{training.learning_rate:g}), in batches of {training.batch_size:,} that are reshuffled "
        f"each epoch. Seeds: {listed(inputs.study.seeds, most=12)}. Networks of different widths "
        "draw their weights and batch orders from separate random streams, so their runs are "
        "independent.",
    ]


def readings_table(inputs: ReportInputs) -> Table:
    training = inputs.study.training
    rows = [
        (
            "Initialisation",
            "It names PyTorch's default, but prints the formula U(±√(6/fan_in)).",
            f"{_INITIALISATIONS[training.init]}. The setting “init” chooses.",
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
            f"{training.activation}. The setting “activation” chooses.",
        ),
        ("Table 1", "Only its caption survives.", "Rebuilt from this study's runs alone."),
        ("Reported epoch", "None is named.", "The last, never the best on the test set."),
        (
            "Seeds and batches",
            "It gives neither the seeds nor the fate of the last, short batch.",
            f"Seeds: {listed(inputs.study.seeds)}. The short batch is kept.",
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
