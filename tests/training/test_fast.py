import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from threadpoolctl import threadpool_info, threadpool_limits

from parambudget.records.streams import batch_order, order_key
from parambudget.system.layout import PACKAGE
from parambudget.training.fast.activations import ACTIVATIONS, activate
from parambudget.training.fast.draws import shuffle
from parambudget.training.fast.inputs import Dense, Sparse, as_inputs, compress
from parambudget.training.fast.optimizers import settings_of, update
from parambudget.training.fast.vectors import LANES
from tests.samples import make_spec
from tests.training.engines import KERNELS, start


def whole_numbers(shape):
    """Small enough for float32 to be exact."""
    return arrays(np.float32, shape, elements=st.integers(-9, 9))


@given(values=whole_numbers(array_shapes(min_dims=2, max_dims=2, max_side=20)), data=st.data())
def test_sparse_products_equal_dense_ones_exactly(values, data):
    background = np.float32(data.draw(st.sampled_from(values.flatten().tolist())))
    rows = np.array(data.draw(st.lists(st.integers(0, len(values) - 1), min_size=1)), np.uint32)
    batch = Sparse(background, values.shape[1], compress(values, background)).rows(rows)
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
    random, state = np.random.default_rng(0), np.zeros((3, 400, 1), np.float32)
    settings = np.array([settings_of(make_spec(), steps=0)]).T.copy()
    expected = torch.zeros(400, 1, dtype=torch.float64)
    theirs = torch.optim.Adam([expected], 1.0)
    for _ in range(10):
        gradients = (np.logspace(-25, 10, 400) * random.uniform(0.5, 2, 400))[:, None]
        expected.grad = torch.from_numpy(gradients)
        theirs.step()
        update(state, gradients.astype(np.float32), settings, np.ones(1))
    np.testing.assert_allclose(state[0], expected, rtol=1e-5, atol=1e-7)


@given(epoch=st.integers(1, 1000), count=st.integers(1, 3000))
def test_the_compiled_shuffle_is_the_order_of_the_streams_and_pads_with_its_last(epoch, count):
    rows = np.zeros((count + 2, 3), np.uint32)
    shuffle(rows, 1, order_key(make_spec(), epoch), 7, count)
    order = (7 + batch_order(make_spec(), epoch, count)).tolist()
    assert rows.tolist() == [[0, row, 0] for row in order + order[-1:] * 2]


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_dead_units_moments_never_become_denormal(small_data, kernel):
    spec = make_spec(batch_size=1, learning_rate=0.02)
    smallest = {}
    for kind in ("reference", kernel):
        engine = start(kind, [spec], small_data)
        for number in (1, 2, 3):
            engine.train_epoch(number)
        moments = np.concatenate([t.flatten() for t in engine.optimizer_state(0).values()])
        smallest[kind] = np.abs(moments[moments != 0]).min()
    assert smallest["reference"] < np.finfo(np.float32).smallest_normal <= smallest[kernel]


def test_the_engine_keeps_to_one_thread(small_data):
    with threadpool_limits(2, "blas"):
        start("matrices", [make_spec()], small_data)
        assert {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"} == {1}


def test_a_cpu_job_does_not_pay_for_importing_torch():
    imports = "import sys, parambudget.training.devices, parambudget.training.job"
    imports += ", parambudget.training.fast.engine, parambudget.training.fast.lanes"
    script = f"{imports}; print('numba' in sys.modules, 'torch' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE.parent)
    assert output.split() == [b"True", b"False"]


@pytest.fixture
def double_21(tmp_path):
    """Gives the result, and whether the compiled code came from the cache."""
    (tmp_path / "loops.py").write_text(
        "import sys\nfrom parambudget.training.fast import compiling as fast\n"
        "fast._OPTIONS['error_model'] = sys.argv[1]\n"
        "@fast.compiled('i8(i8)')\ndef double(n):\n    return 2 * n\n"
        "print(double(21), 'cached' if double.stats.cache_hits else 'compiled', end='')\n"
    )
    env = {"PYTHONPATH": str(PACKAGE.parent), "HOME": "/dev/null"}
    return lambda option="numpy", **more: subprocess.check_output(
        [sys.executable, "loops.py", option], cwd=tmp_path, env=env | more, text=True
    )


def test_a_truncated_cache_is_mended_and_other_options_do_not_use_it(double_21, tmp_path):
    double_21()
    (code,) = tmp_path.glob("__pycache__/*.nbc")
    code.write_bytes(b"")
    assert [double_21() for _ in range(3)] == ["42 compiled", "42 compiled", "42 cached"]
    assert double_21("python") == "42 compiled"


def test_another_processor_shares_no_cache_file(double_21, tmp_path):
    double_21(NUMBA_CPU_NAME="generic")
    double_21()
    assert len(list(tmp_path.glob("__pycache__/*.nbi"))) == 2


def test_loops_compile_where_no_cache_can_be_written(double_21, tmp_path):
    (tmp_path / "__pycache__").touch()
    assert double_21() == "42 compiled"


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_and_its_slope_are_torchs_to_float32s_resolution(name):
    far = np.logspace(-30, 30, 608)
    values = np.concatenate([np.linspace(-12, 12, 4000), far, -far], dtype=np.float32)[None]
    exact = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    outputs, slopes = getattr(torch.nn.functional, name)(exact), np.empty_like(values)
    outputs.sum().backward()
    activate(ACTIVATIONS.index(name), values, slopes, 0, values.size // LANES)
    np.testing.assert_allclose(values, outputs.detach(), 4e-7, 3e-7 if name == "gelu" else 0)
    np.testing.assert_allclose(slopes, exact.grad, rtol=0, atol=4e-7)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_no_activation_hides_a_nan(name):
    values = np.full((1, LANES), np.nan, np.float32)
    activate(ACTIVATIONS.index(name), values, np.empty_like(values), 0, 1)
    assert np.isnan(values).all()
