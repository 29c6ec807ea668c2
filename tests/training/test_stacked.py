import gc
import math
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest
import torch

from benchmarks.workspace import repeated
from parambudget.learners.mlp import random_weights
from parambudget.records.datasets import Dataset, Split
from parambudget.records.histories import State
from parambudget.records.streams import batch_order, order_key, shuffled
from parambudget.training.stacked.capacity import data_bytes, run_bytes, stack_size
from parambudget.training.stacked.engine import recorded
from tests.samples import MNIST_DESCRIPTION, make_spec
from tests.stand_in_gpu import stand_in_gpu
from tests.training.engines import ON_A_GPU, STACKED, start, trained

SEEDS = [make_spec(seed=seed) for seed in range(3)]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_A_GPU)])
def test_torch_draws_the_same_batch_orders(device):
    keys = torch.tensor([[order_key(spec, 7)] for spec in SEEDS], device=device)
    orders = shuffled(keys, torch.arange(1, 60_001, device=device))
    assert np.array_equal(orders.cpu(), [batch_order(spec, 7, 60_000) for spec in SEEDS])


@pytest.mark.parametrize("kind", STACKED, indirect=True)
@pytest.mark.parametrize("poison", [math.nan, math.inf, 3e38])
def test_a_diverged_run_changes_no_bit_of_its_neighbours(kind, small_data, poison):
    specs = [replace(spec, epochs=2) for spec in SEEDS]
    states = [State(random_weights(spec, small_data.description), {}) for spec in specs]
    healthy = trained(kind, specs, small_data, states)
    states[1].weights["0.bias"][:] = states[1].weights["2.weight"][:] = poison
    seen = []
    outcomes = trained(kind, specs, small_data, states, lambda members: seen.append(list(members)))

    assert seen == [[0, 2], [0, 2]]
    assert (outcomes[1].history, outcomes[1].outputs) == ((), None)
    for ours, expected in zip(outcomes[::2], healthy[::2], strict=True):
        np.testing.assert_equal(ours.weights, expected.weights)
        assert [e.running for e in ours.history] == [e.running for e in expected.history]


def test_the_stand_in_refuses_and_freezes_what_a_graph_would():
    total, python_side = torch.zeros(()), iter(range(100))
    with stand_in_gpu():
        with pytest.raises(AssertionError, match="in a graph"):
            recorded(total.item, torch.device("cuda"))
        replay = recorded(lambda: total.add_(next(python_side)), torch.device("cuda"))
    total.zero_()
    replay()
    replay()
    assert total.item() == 2 * (next(python_side) - 1)


def test_a_stack_grows_with_free_memory_within_its_limits():
    def size(gigabytes, widths=(105, 80, 50)):
        return stack_size(make_spec(widths=widths), MNIST_DESCRIPTION, int(gigabytes * 1e9))

    assert 1 == size(0) < size(1) < size(4) < size(80) == size(800) == 500
    assert size(800, widths=(5000, 5000)) == 3


SHAPES = [
    {"widths": (105, 80, 50)},
    {"widths": (2000,), "batch_size": 499},
    {"widths": (3,), "batch_size": 300},
    {"widths": (60,) * 30, "batch_size": 300},
]


def train_a_stack(kind, spec, runs, data):
    """Returns the estimate of its memory."""
    trained(kind, [replace(spec, epochs=1)] * runs, data)
    return data_bytes(data.description) + runs * run_bytes(spec, data.description)


@pytest.mark.parametrize(
    ("shape", "inputs", "times"),
    [*((shape, 784, 1) for shape in SHAPES), ({"widths": (2,), "batch_size": 500}, 1, 100)],
)
def test_the_estimate_covers_the_memory_that_torch_allocates(small_data, shape, inputs, times):
    """In the last case, the batch orders outweigh all else."""
    narrow = (
        Split(s.inputs[:, -inputs:].copy(), s.labels) for s in (small_data.train, small_data.test)
    )
    data = repeated(Dataset(replace(small_data.description, inputs=inputs), *narrow), times)
    with torch.profiler.profile(profile_memory=True, acc_events=True) as profile:
        estimate = train_a_stack("stacked", make_spec(**shape), 6, data)
    events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
    peak = max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())))
    assert estimate / 10 < peak < estimate


@pytest.mark.parametrize("shape", [pytest.param(shape, marks=ON_A_GPU) for shape in SHAPES])
def test_the_estimate_covers_what_a_gpu_reserves(small_data, shape):
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_reserved()
    estimate = train_a_stack("cuda", make_spec(**shape), 100, repeated(small_data, 120))
    assert 0 < 0.8 * (torch.cuda.max_memory_reserved() - before) < estimate


def test_the_precision_is_float32_whatever_was_set_before(small_data):
    torch.set_float32_matmul_precision("high")
    start("stacked", SEEDS, small_data)
    assert not torch.backends.cuda.matmul.allow_tf32
