from contextlib import nullcontext

import pytest

from tests.stand_in_gpu import stand_in_gpu


@pytest.fixture
def kind(request):
    """A kind of engine (see engines.py), with the stand-in in place if it needs one."""
    with stand_in_gpu() if request.param == "stand-in" else nullcontext():
        yield request.param
