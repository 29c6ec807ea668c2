"""The datasets that a study can ask for by name."""

from dataclasses import dataclass

from parambudget.data import idx
from parambudget.data.dataset import Scaling


@dataclass(frozen=True)
class NamedDataset:
    name: str
    torchvision_class: str
    checksums: dict[str, str]  # SHA-256 of the decompressed content
    inputs: int
    classes: int
    examples: int
    test_examples: int
    scaling: Scaling


MNIST = NamedDataset(
    name="mnist",
    torchvision_class="MNIST",
    checksums={
        idx.TRAIN_IMAGES: "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
        idx.TRAIN_LABELS: "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
        idx.TEST_IMAGES: "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
        idx.TEST_LABELS: "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
    },
    inputs=784,
    classes=10,
    examples=70_000,
    test_examples=10_000,
    scaling=Scaling(mean=0.1307, sd=0.3081),
)

CATALOG = {dataset.name: dataset for dataset in [MNIST]}
