import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from parambudget.layout import PACKAGE
from parambudget.training.fast import sparse
from parambudget.training.fast.buffer import Buffer
from parambudget.training.fast.inputs import Dense, Sparse, as_inputs
from parambudget.training.fast.optimizers import Adam
from tests.samples import make_spec
from tests.training.engines import start


def whole_numbers(shape):
    """Small enough for float32 to be exact."""
    return arrays(np.float32, shape, elements=st.integers(-9, 9))


@given(values=whole_numbers(array_shapes(min_dims=2, max_dims=2, max_side=20)), data=st.data())
def test_sparse_products_equal_dense_ones_exactly(values, data):
    background = np.float32(data.draw(st.sampled_from(values.flatten().tolist())))
    rows = np.array(data.draw(st.lists(st.integers(0, len(values) - 1), min_size=1)))
    batch = Sparse(background, values.shape[1], sparse.compress(values, background)).rows(rows)
    for ours, dense in [(batch, values[rows]), (batch.transposed(), values[rows].T)]:
        matrix = data.draw(whole_numbers((dense.shape[1], data.draw(st.integers(1, 70)))))
        out = np.full((len(dense), matrix.shape[1]), np.nan, np.float32)
        ours.times(matrix, out)
        assert np.array_equal(out, dense @ matrix)


def test_blank_pixels_are_skipped_whether_black_or_white_and_noise_is_not(small_data):
    images = small_data.train.inputs
    assert as_inputs(images).background == images.min()
    assert as_inputs(-images).background == -images.min()
    noise = np.random.default_rng(0).normal(size=images.shape).astype(np.float32)
    assert isinstance(as_inputs(noise), Dense)


def test_adam_steps_like_torchs_from_the_start_for_gradients_of_every_size():
    sizes, random = (20, 16, 3), np.random.default_rng(0)
    weights, ours = Buffer(sizes).flat, Adam(1.0, sizes, {})
    expected = torch.zeros(len(weights), dtype=torch.float64)
    theirs = torch.optim.Adam([expected], 1.0)
    for _ in range(10):
        gradients = np.logspace(-25, 10, len(weights)) * random.uniform(0.5, 2, len(weights))
        expected.grad = torch.from_numpy(gradients)
        theirs.step()
        ours.step(weights, gradients.astype(np.float32))
    np.testing.assert_allclose(weights, expected, rtol=1e-5, atol=1e-7)


def test_a_dead_units_moments_never_become_denormal(small_data):
    spec = make_spec(batch_size=1, learning_rate=0.02)
    smallest = {}
    for kind in ("reference", "fast"):
        engine = start(kind, [spec], small_data)
        for number in (1, 2, 3):
            engine.train_epoch(number)
        moments = np.concatenate([t.flatten() for t in engine.optimizer_state(0).values()])
        smallest[kind] = np.abs(moments[moments != 0]).min()
    assert smallest["reference"] < np.finfo(np.float32).smallest_normal <= smallest["fast"]


@pytest.mark.parametrize("trouble", ["damaged", "nowhere to write"])
def test_trouble_with_the_compilers_cache_costs_only_time(tmp_path, trouble):
    (tmp_path / "loops.py").write_text(
        "from parambudget.training.fast.compiling import compiled\n"
        "@compiled('i8(i8)')\ndef double(n):\n    return 2 * n\n"
        "print(double(21))\n"
    )

    def output():
        env = {"PYTHONPATH": str(PACKAGE.parent), "HOME": "/dev/null"}
        return subprocess.check_output([sys.executable, "loops.py"], cwd=tmp_path, env=env)

    if trouble == "damaged":
        output()
        (index,) = tmp_path.glob("__pycache__/*.nbi")
        index.write_bytes(b"")
    else:
        (tmp_path / "__pycache__").touch()
    assert output() == b"42\n"
