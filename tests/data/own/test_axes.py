import numpy as np
import pytest
import torch

from parambudget.data.reading import read_own
from parambudget.learners.builders.grids import Unflatten
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError


def read(tmp_path, x, **settings):
    np.savez(
        tmp_path / "a.npz", x_train=x, y_train=np.arange(8) % 2, x_test=x, y_test=np.arange(8) % 2
    )
    return read_own(OwnData(path=str(tmp_path / "a.npz"), **settings))


@pytest.mark.parametrize(
    ("shape", "axes", "channels_first"),
    [
        ((5, 7), (), lambda x: x[:, None]),
        ((5, 7, 3), (), lambda x: x.transpose(0, 3, 1, 2)),
        ((3, 5, 7), (), lambda x: x),
        ((9,), ("length",), lambda x: x[:, None]),
        ((9, 6), ("length", "channels"), lambda x: x.transpose(0, 2, 1)),
        ((6, 9), ("channels", "length"), lambda x: x),
        ((5, 7, 6), ("height", "width", "channels"), lambda x: x.transpose(0, 3, 1, 2)),
    ],
)
def test_a_network_gets_each_value_at_its_place(tmp_path, shape, axes, channels_first):
    x = np.random.default_rng(0).normal(size=(8, *shape))
    x[:, 0] = 0  # a table would lose such a column
    reading = read(tmp_path, x, axes=axes)
    given = Unflatten(reading.grid)(None, (torch.from_numpy(reading.data.train.inputs),))
    np.testing.assert_allclose(given, channels_first((x - x.mean()) / x.std()), atol=1e-6)


@pytest.mark.parametrize("shape", [(9,), (5, 7, 6), (3, 7, 3), (2, 5, 5, 5)])
def test_a_shape_that_is_no_clear_image_is_not_guessed(tmp_path, shape):
    assert read(tmp_path, np.random.default_rng(0).normal(size=(8, *shape))).grid is None


def test_axes_must_fit_the_data(tmp_path):
    with pytest.raises(InputError, match=r"has shape \(5, 7\). Name each of its axes"):
        read(tmp_path, np.ones((8, 5, 7)), axes="length")
    with pytest.raises(InputError, match="not finite"):
        read(tmp_path, np.full((8, 5), np.nan), axes="length")
