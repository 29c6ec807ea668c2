import math
from unittest.mock import Mock, patch

import torch

from benchmarks.gpu import measure
from tests.stand_in_gpu import stand_in_gpu


def test_every_way_of_the_gpu_benchmark_learns(small_data, tmp_path, monkeypatch):
    """CI has no GPU, and nothing else would notice if this benchmark broke."""
    monkeypatch.chdir(tmp_path)
    counters = {"reset_peak_memory_stats": Mock(), "max_memory_reserved": lambda: 0}
    with stand_in_gpu(), patch.multiple(torch.cuda, **counters):
        rows = measure(small_data, seeds=2, epochs=2)
    assert [row["runs"] for row in rows] == [1, 2, 3, 2, 20, 2]
    assert all(0 < row["last loss"] < 0.9 * math.log(10) for row in rows)
