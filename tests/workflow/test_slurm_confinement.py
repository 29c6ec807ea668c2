"""`make test-slurm` is the only way to start SLURM's daemons."""

import pytest

from tests.workflow.real_slurm.daemons import Daemons


def test_no_daemon_starts_outside_the_namespaces(tmp_path, monkeypatch):
    # Harmless ones, in case the guard fails.
    for name in ("munged", "slurmctld", "slurmd", "sbatch"):
        (tmp_path / name).symlink_to("/bin/true")
    monkeypatch.setenv("PATH", str(tmp_path))
    daemons = Daemons(tmp_path, port=6817)
    with pytest.raises(RuntimeError, match="Run `make test-slurm`"):
        daemons.start_all()
    assert daemons.running == {}
