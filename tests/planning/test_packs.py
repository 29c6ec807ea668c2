from hypothesis import given
from hypothesis import strategies as st

from parambudget.planning.packs import make_packs
from parambudget.planning.plan import hidden_parameters
from tests.samples import mnist_plan


def test_without_a_gpu_each_missing_run_is_a_job():
    plan = mnist_plan(architectures={"a": [4], "b": [5]}, seeds=2)
    missing = list(plan.runs_by_id)[1:]
    packs = make_packs(plan, missing, [])
    assert [(p.first, p.last, p.device) for p in packs] == [(run, run, "cpu") for run in missing]


@given(
    widths=st.lists(st.integers(1, 500), min_size=1, max_size=5),
    seeds=st.integers(1, 30),
    gpus=st.integers(1, 8),
    data=st.data(),
)
def test_gpus_get_one_fair_pack_each_of_just_the_missing_runs(widths, seeds, gpus, data):
    plan = mnist_plan(architectures={str(n): [w] for n, w in enumerate(widths)}, seeds=seeds)
    stored = data.draw(st.sets(st.sampled_from(list(plan.runs_by_id))))
    missing = [run for run in plan.runs_by_id if run not in stored]
    packs = make_packs(plan, missing, [f"cuda:{n}" for n in range(gpus)])

    assert [run.id for pack in packs for run in pack.runs] == missing
    assert len({pack.device for pack in packs}) == len(packs)
    work = {run: hidden_parameters(784, plan.runs_by_id[run].spec.widths) for run in missing}
    for pack in packs:
        found_by_the_job = plan.runs_between(pack.first, pack.last)
        assert [run for run in found_by_the_job if run.id not in stored] == list(pack.runs)
        fair_share = sum(work.values()) / gpus
        assert sum(work[run.id] for run in pack.runs) <= fair_share + max(work.values())
