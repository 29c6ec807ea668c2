"""Time and memory of a whole study against the size of its data, in each format.

MNIST's images are repeated to each size. A study of `normal`, with one seed and one epoch, is timed
once from an empty folder to the report. Its memory is the peak of its largest process,
with the mapped pages that it has read. A text gets 200 steps of a small transformer.
"""

import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from PIL import Image
from pyarrow import csv, parquet
from tabulate import tabulate

from benchmarks.workspace import CHECKOUT, NORMAL, idx_bytes, scratch_folder, seconds
from parambudget.data import idx
from parambudget.data.source import locate_files
from parambudget.system.files import write_json

Array = NDArray[np.uint8]
Writer = Callable[[Array, Array], dict[str, str]]  # saves images and labels, and gives `dataset`

_MNIST = 70_000


def as_csv(images: Array, labels: Array) -> dict[str, str]:
    csv.write_csv(_table(images, labels), "data.csv")
    return {"path": "data.csv", "target": "label"}


def as_parquet(images: Array, labels: Array) -> dict[str, str]:
    parquet.write_table(_table(images, labels), "data.parquet")
    return {"path": "data.parquet", "target": "label"}


def as_npz(images: Array, labels: Array) -> dict[str, str]:
    np.savez("data.npz", x=images, y=labels)
    return {"path": "data.npz"}


def as_idx(images: Array, labels: Array) -> dict[str, str]:
    cut = len(labels) * 4 // 5
    Path("data").mkdir()
    parts = images[:cut], labels[:cut], images[cut:], labels[cut:]
    for name, part in zip(idx.FILES, parts, strict=True):
        Path("data", name).write_bytes(idx_bytes(part))
    return {"path": "data"}


def as_images(images: Array, labels: Array) -> dict[str, str]:
    for label in np.unique(labels):
        Path("data", str(label)).mkdir(parents=True)
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        Image.fromarray(image).save(f"data/{label}/{number}.png")
    return {"path": "data"}


FORMATS: dict[str, Writer] = {
    "IDX": as_idx,
    "NPZ": as_npz,
    "Parquet": as_parquet,
    "CSV": as_csv,
    "PNG files": as_images,
}


def _table(images: Array, labels: Array) -> pa.Table:
    pixels = np.ascontiguousarray(images.reshape(len(images), -1).T)
    return pa.table({"label": labels} | {f"pixel{n}": own for n, own in enumerate(pixels)})


def _write_study(write: Writer, examples: int) -> None:
    files = locate_files(CHECKOUT / "resources/mnist")
    images, labels = (
        np.resize(np.frombuffer(content, np.uint8), (examples, *shape[1:]))
        for shape, content in (idx.read(files[n]) for n in (idx.TRAIN_IMAGES, idx.TRAIN_LABELS))
    )
    study = {"name": "size", "architectures": NORMAL, "seeds": 1, "training": {"epochs": 1}}
    study |= {"splits": 1, "tuning": None, "device": "cpu"}
    write_json(Path("study.json"), study | {"dataset": write(images, labels)})


def _write_text_study(size: int) -> None:
    """Made-up words. The test part is small, since scoring takes as long as the model makes it."""
    chance = np.random.default_rng(0)
    words = chance.integers(ord("a"), ord("z"), (50_000, 5), np.uint8)
    words[:, -1] = ord(" ")
    with Path("text.txt").open("wb") as file:
        for _ in range(100):
            file.write(words[chance.integers(len(words), size=size // 500)].tobytes())
    study = {"name": "size", "seeds": 1, "device": "cpu"}
    dataset = {"path": "text.txt", "task": "language_model", "test_share": 0.001}
    network = {"family": "transformer", "depth": 1, "budget": 20_000}
    settings = {
        "architectures": {"gpt": network},
        "training": {"steps": 200, "learning_rate": 0.01},
    }
    write_json(Path("study.json"), study | settings | {"dataset": dataset})


def _run_study() -> tuple[float, float]:
    """Seconds, and the gigabytes of its largest process."""
    elapsed = seconds("--configfile=study.json", says="Report:")
    return elapsed, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9


def _in_a_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    """A peak of memory is never forgotten, and children inherit it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def main() -> None:
    with scratch_folder():
        _in_a_new_process(_write_text_study, 10**9)
        print("A text of 1 GB: {:.0f} s, {:.1f} GB".format(*_in_a_new_process(_run_study)))
    rows = []
    for name, write in FORMATS.items():
        row = [name]
        for examples in (_MNIST, 3 * _MNIST, 10 * _MNIST):
            with scratch_folder():
                _in_a_new_process(_write_study, write, examples)
                row.append("{:.0f} s, {:.1f} GB".format(*_in_a_new_process(_run_study)))
        print(*row, sep=" | ", flush=True)
        rows.append(row)
    print(tabulate(rows, ["format", "MNIST", "3 times", "10 times"], "github"))


if __name__ == "__main__":
    main()
