import pytest

from tests.workflow.real_slurm.daemons import running_slurm, why_not_here


@pytest.fixture(scope="session", autouse=True)
def _confined():
    if reason := why_not_here():
        pytest.exit(reason, returncode=1)


@pytest.fixture
def slurm(tmp_path_factory):
    """A new one for each test, so that its jobs count from 1."""
    with running_slurm(tmp_path_factory.mktemp("slurm")) as slurm:
        yield slurm
