"""The datasets that a study can ask for by name, and that are fetched."""

from dataclasses import dataclass, replace

from parambudget.data import idx
from parambudget.records.datasets import Grid, Scaling


@dataclass(frozen=True)
class NamedDataset:
    name: str
    title: str
    torchvision_class: str
    checksums: dict[str, str]  # SHA-256 of the decompressed content
    grid: Grid
    classes: int
    examples: int
    test_examples: int
    scaling: Scaling
    debian_package: str = ""
    debian_folder: str = ""


MNIST = NamedDataset(
    name="mnist",
    title="MNIST",
    torchvision_class="MNIST",
    checksums={
        idx.TRAIN_IMAGES: "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
        idx.TRAIN_LABELS: "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
        idx.TEST_IMAGES: "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
        idx.TEST_LABELS: "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
    },
    grid=Grid(1, (28, 28)),
    classes=10,
    examples=70_000,
    test_examples=10_000,
    scaling=Scaling(mean=0.1307, sd=0.3081),
)

FASHION_MNIST = replace(
    MNIST,
    name="fashion_mnist",
    title="Fashion-MNIST",
    torchvision_class="FashionMNIST",
    checksums={
        idx.TRAIN_IMAGES: "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
        idx.TRAIN_LABELS: "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
        idx.TEST_IMAGES: "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
        idx.TEST_LABELS: "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
    },
    scaling=Scaling(mean=0.2860, sd=0.3530),
    debian_package="dataset-fashion-mnist",
    debian_folder="/usr/share/datasets/fashion-mnist",
)

CATALOG = {dataset.name: dataset for dataset in [MNIST, FASHION_MNIST]}
