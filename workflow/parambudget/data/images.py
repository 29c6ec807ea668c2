"""From four IDX files to flat, standardised inputs and class numbers."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parambudget.data import idx
from parambudget.data.account import Account, LoadedData, pixel_inputs
from parambudget.data.source import DataSource, locate_files
from parambudget.data.splitting import SplitRule
from parambudget.records.datasets import Dataset, Description, Scaling, Split
from parambudget.system.errors import InputError


def decode_images(
    files: Mapping[str, Path], scaling: Scaling | None, checksums: Mapping[str, str] | None = None
) -> Dataset:
    """Decode the four files. Without a given scaling, fit one on the training images alone."""
    train_pixels, train_labels, test_pixels, test_labels = (
        _rows(files[name], checksums[name] if checksums else None) for name in idx.FILES
    )
    classes = np.union1d(train_labels, test_labels)
    if len(classes) < 2:
        raise InputError(f"{files[idx.TRAIN_LABELS]} has one class only. Give at least two.")
    if train_pixels.min() == train_pixels.max():
        raise InputError(f"every pixel in {files[idx.TRAIN_IMAGES]} is the same. Check the file.")
    scaling = scaling or _fit_scaling(train_pixels)
    levels = np.arange(256, dtype=np.float32) / 255
    scaled = ((levels - scaling.mean) / scaling.sd).astype(np.float32)

    def split(pixels: NDArray[np.uint8], labels: NDArray[np.uint8]) -> Split:
        return Split(scaled[pixels], np.searchsorted(classes, labels.ravel()).astype(np.int64))

    description = Description(
        train_examples=len(train_pixels),
        test_examples=len(test_pixels),
        inputs=train_pixels.shape[1],
        classes=tuple(classes.tolist()),
        scaling=scaling,
    )
    return Dataset(description, split(train_pixels, train_labels), split(test_pixels, test_labels))


def _rows(path: Path, checksum: str | None) -> NDArray[np.uint8]:
    shape, values = idx.read(path, checksum)
    return np.frombuffer(values, dtype=np.uint8).reshape(shape[0], -1)


def _fit_scaling(pixels: NDArray[np.uint8]) -> Scaling:
    # Integer sums are exact, so every machine gets the same two numbers.
    total = int(pixels.sum(dtype=np.int64))
    squares = int(np.square(pixels, dtype=np.uint16).sum(dtype=np.int64))
    full_scale = 255 * pixels.size
    return Scaling(total / full_scale, math.sqrt(pixels.size * squares - total**2) / full_scale)


def read_idx(source: DataSource) -> LoadedData:
    files = locate_files(Path(source.folder))
    account = Account(
        files=[f"{source.folder}: IDX files"],
        task="with a class for each label",
        split="The test part is the one that came with the data.",
    )
    data = decode_images(files, source.scaling, source.checksums)
    account.inputs = pixel_inputs(data.description, "training images'")
    return LoadedData(data, SplitRule(), account, source.grid)
