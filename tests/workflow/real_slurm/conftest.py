import pytest

from tests.workflow.cluster import wait_until
from tests.workflow.real_slurm.daemons import Daemons, why_not_here
from tests.workflow.real_slurm.slurm import Slurm


@pytest.fixture(scope="session", autouse=True)
def _confined():
    if reason := why_not_here():
        pytest.fail(reason, pytrace=False)


@pytest.fixture(scope="session", autouse=True)
def _fork_server():
    """None, since SLURM must be able to limit and kill the very processes that train."""


@pytest.fixture
def daemons(tmp_path_factory, worker_id):
    """New ones for each test, so that its jobs count from 1."""
    worker = 0 if worker_id == "master" else int(worker_id.removeprefix("gw"))
    daemons = Daemons(tmp_path_factory.mktemp("slurm"), port=6817 + 2 * worker)
    try:
        daemons.start_all()
        yield daemons
    finally:
        daemons.stop_all()


@pytest.fixture
def slurm(daemons):
    slurm = Slurm(daemons)
    wait_until(slurm.is_idle)
    yield slurm
    slurm.cancel_all()
