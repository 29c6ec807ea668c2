import gc
from unittest.mock import patch

import pytest
from hypothesis import settings

import parambudget.learners.builders.generic  # noqa: F401 (it sets up MKL before any product)
from parambudget.data.images import decode_images
from parambudget.training.devices import Cpu
from tests.samples import write_mnist_part

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    # Or each garbage collection would go through all of torch.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _checkpoint_every_epoch():
    """So that tests can tell from the output which epochs were trained."""
    with patch.object(Cpu, "seconds_between_checkpoints", 0):
        yield


@pytest.fixture(scope="session")
def small_data(tmp_path_factory):
    """500 training images, so that batches of 64 end with a short one."""
    return decode_images(write_mnist_part(tmp_path_factory.mktemp("data"), 500, 200), None)
