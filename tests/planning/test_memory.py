import pytest

from parambudget.planning.packs import local_packs, require_memory
from parambudget.system import machine
from parambudget.system.errors import InputError
from tests.samples import mnist_plan


@pytest.mark.parametrize(
    ("gigabytes", "cores", "message"),
    [
        (2, 1, r"a run of architectures\.large needs at least 2\.. GB .* smaller network"),
        (6, 8, r"training 4 runs at once needs .* Pass `--cores 2` or fewer"),
    ],
)
def test_a_study_that_memory_cannot_hold_is_refused(monkeypatch, gigabytes, cores, message):
    """Adam on 100 million weights holds them, their gradients and two moments: 1.6 GB."""
    plan = mnist_plan(architectures={"small": [4], "large": [9600, 9600]})
    packs = local_packs(plan, list(plan.runs_by_id), [], cores)
    monkeypatch.setattr(machine, "machine_bytes", lambda: gigabytes * 10**9)
    with pytest.raises(InputError, match=message):
        require_memory(packs, cores)
    monkeypatch.setattr(machine, "machine_bytes", lambda: 10 * 10**9)
    require_memory(packs, cores)
