"""What the benchmarks share: a scratch folder, the paper's runs and data, and timed commands."""

import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parambudget.planning.plan import StudyPlan
from parambudget.planning.planner import make_plan
from parambudget.records.datasets import Dataset, Split
from parambudget.study.reading import read_study

CHECKOUT = Path(__file__).resolve().parents[1]
NORMAL = {"normal": [105, 80, 50]}


@contextmanager
def scratch_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        yield


def paper_plan(**overrides: object) -> StudyPlan:
    return make_plan(read_study([CHECKOUT / "config/config.yaml"], overrides))


def prepare_mnist() -> Path:
    """In the working directory, by the workflow itself."""
    seconds("prepare_data")
    plan = paper_plan()
    return plan.prepared(plan.datasets[0].data).absolute()


def idx_bytes(array: NDArray[np.integer]) -> bytes:
    header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()


def repeated(data: Dataset, times: int) -> Dataset:
    """With each training example that many times."""
    if times == 1:
        return data
    train = Split(np.tile(data.train.inputs, (times, 1)), np.tile(data.train.labels, times))
    return Dataset(replace(data.description, train_examples=len(train.labels)), train, data.test)


def seconds(
    *arguments: str, snakefile: Path = CHECKOUT / "Snakefile", says: str = "", cores: int = 2
) -> float:
    """Of Snakemake."""
    command = [sys.executable, "-m", "snakemake", *arguments, f"--cores={cores}", f"-s={snakefile}"]
    began = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    elapsed = time.perf_counter() - began
    if done.returncode or says not in done.stdout:
        sys.exit(f"{done.stdout[-3000:]}\nExpected success and {says!r} from {command}")
    return elapsed
