import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parambudget.inside.planning import PROBING_REPLAY
from parambudget.planning.needs import parameters_of, seconds
from parambudget.planning.packs import cluster_packs, local_packs
from parambudget.records.specs import by_stack, describe
from parambudget.system.errors import InputError
from tests.samples import mnist_plan
from tests.training.engines import only_kernel


@given(seeds=st.integers(1, 3000), cores=st.integers(1, 64), epochs=st.sampled_from([1, 20]))
def test_cores_get_a_few_even_packs_each_of_just_the_missing_runs(seeds, cores, epochs):
    plan = mnist_plan(architectures={"a": [4], "b": [50]}, seeds=seeds, training={"epochs": epochs})
    missing = list(plan.runs_by_id)[1:]
    packs = local_packs(plan, missing, [], cores)
    assert [run.id for pack in packs for run in pack.runs] == missing
    assert all(plan.runs_between(p.first, p.last) == list(p.runs) for p in packs[:3])
    work = [
        [seconds(run.spec, plan.datasets[0].data, False).each for run in pack.runs]
        for pack in packs
    ]
    total, longest = sum(map(sum, work)), max(map(max, work))
    assert len(packs) <= 2 * max(12, 4 * cores)
    # No core is left idle, unless starting a job takes longer than its share would.
    assert max(map(sum, work)) <= max(total / cores, 4) + longest


@pytest.mark.parametrize(("epochs", "seeds", "jobs"), [(1, 3, 1), (20, 4000, 12), (5000, 40, 40)])
def test_quick_runs_share_a_job_and_a_long_one_has_its_own(epochs, seeds, jobs):
    plan = mnist_plan(architectures={"a": [16]}, seeds=seeds, training={"epochs": epochs})
    assert len(local_packs(plan, list(plan.runs_by_id), [], 2)) == jobs


def test_a_replay_asks_for_the_time_of_its_probes_too():
    plan = mnist_plan(architectures={"a": [4]}, seeds=100, device="cuda")
    training, replay = (
        cluster_packs(plan, list(plan.runs_by_id), 2000, replay)[0]
        for replay in (None, PROBING_REPLAY)
    )
    assert replay.minutes(1) - training.minutes(1) == pytest.approx(
        2 * 100 * 21 * 0.135 / 60, abs=1
    )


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
    packs = local_packs(plan, missing, [f"cuda:{n}" for n in range(gpus)], 1)

    assert [run.id for pack in packs for run in pack.runs] == missing
    assert len({pack.device for pack in packs}) == len(packs)
    work = {run: parameters_of(plan.runs_by_id[run].spec, plan.datasets[0].data) for run in missing}
    for pack in packs:
        found_by_the_job = plan.runs_between(pack.first, pack.last)
        assert [run for run in found_by_the_job if run.id not in stored] == list(pack.runs)
        fair_share = sum(work.values()) / gpus
        assert sum(work[run.id] for run in pack.runs) <= fair_share + max(work.values())


@given(
    widths=st.lists(st.integers(1, 20_000), min_size=1, max_size=4, unique=True),
    seeds=st.integers(1, 300),
    in_flight=st.integers(1, 400),
    device=st.sampled_from(["auto", "cpu", "cuda"]),
    batch_size=st.sampled_from([64, 1]),
)
def test_a_clusters_packs_are_short_and_within_the_cap(
    widths, seeds, in_flight, device, batch_size
):
    architectures, training = {str(w): [w] for w in widths}, {"batch_size": batch_size}
    plan = mnist_plan(architectures=architectures, seeds=seeds, device=device, training=training)
    missing = list(plan.runs_by_id)[::2]
    packs = cluster_packs(plan, missing, in_flight)

    assert [run.id for pack in packs for run in pack.runs] == missing
    assert {pack.device for pack in packs} == {"cpu" if device == "cpu" else "cuda:0"}
    for pack in packs:
        assert len(pack.runs) <= min(in_flight, 250)
        longest_alone = max(cluster_packs(plan, [run.id], 1)[0].minutes(1) for run in pack.runs)
        assert pack.minutes(1) <= max(45, 2 * longest_alone)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_more_work_asks_for_more(device):
    def needs(widths=(1000,), **training):
        plan = mnist_plan(architectures={"a": widths}, seeds=1, device=device, training=training)
        (pack,) = cluster_packs(plan, list(plan.runs_by_id), 1)
        return pack.minutes(1), pack.megabytes(1)

    minutes, megabytes = needs()
    assert needs(epochs=2000)[0] > 10 * (minutes - 5)
    assert needs(batch_size=1)[0] > minutes
    # Weights, gradients and Adam's moments alone take 16 bytes for each of 89 million parameters.
    assert needs(widths=(9000, 9000))[1] > megabytes + 16 * 88


def test_a_gpu_job_has_room_for_the_checkpoints_of_its_whole_stack():
    def megabytes(seeds):
        plan = mnist_plan(architectures={"a": [1000]}, seeds=seeds, device="cuda")
        (pack,) = cluster_packs(plan, list(plan.runs_by_id), 2000)
        return pack.megabytes(1)

    # Weights and Adam's two moments pass through the host, for 795,010 parameters a run.
    assert megabytes(21) > megabytes(1) + 20 * 12 * 0.795


def test_the_smallest_job_on_a_cpu_has_room_beside_torch():
    plan = mnist_plan(architectures={"a": [4]}, seeds=1, device="cpu")
    (pack,) = cluster_packs(plan, list(plan.runs_by_id), 1)
    resident_under_slurm, data = 1028, 70_000 * 784 * 4 / 1e6
    assert pack.megabytes(1) > 1.4 * resident_under_slurm + 2 * data


def test_a_job_refuses_a_plan_or_code_that_changed_while_it_waited():
    plan = mnist_plan(architectures={"a": [4]}, seeds=2)
    first, last = plan.runs_by_id
    with pytest.raises(InputError, match="a later command has changed the study"):
        mnist_plan(architectures={"a": [4]}, seeds=1).runs_between(first, last)
    with pytest.raises(InputError, match="need other training code"):
        plan.model_copy(update={"training_code": "code-earlier"}).require_current_code()


def test_a_gpu_stacks_the_seeds_of_each_condition_apart():
    plan = mnist_plan(architectures={"a": [4]}, seeds=3, vary={"batch_size": [8, 16]})
    (pack,) = local_packs(plan, list(plan.runs_by_id), ["cuda:0"], 1)
    assert pack.label == "6 runs of a on cuda:0"
    stacks = by_stack(plan.runs_between(pack.first, pack.last))
    assert list(map(describe, stacks)) == [
        "a (batch_size=8), 3 seeds",
        "a (batch_size=16), 3 seeds",
    ]


def test_a_tuned_study_over_splits_is_one_stack_for_each_architecture_and_phase():
    tuning = {"learning_rate": [1e-3, 1e-2], "weight_decay": [0, 0.1], "dropout": [0, 0.1]}
    plan = mnist_plan(architectures={"a": [4], "b": [3, 3]}, seeds=2, splits=10, tuning=tuning)
    missing = list(plan.runs_by_id)
    assert [len(pack.groups) for pack in local_packs(plan, missing, ["cuda:0"], 1)] == [2, 2]
    # A cluster's job takes at most 250 runs, which parts the second architecture's trials.
    assert [len(pack.groups) for pack in cluster_packs(plan, missing, 2000)] == [2, 1, 2]


@pytest.mark.parametrize("cores", [2, 7, 64])
def test_the_runs_that_fill_a_vector_share_a_job_across_splits(cores):
    architectures = {"a": [4], "b": [3, 3], "c": [5]}
    plan = mnist_plan(architectures=architectures, seeds=1, splits=40, training={"epochs": 900})
    with only_kernel("lanes"):
        packs = local_packs(plan, list(plan.runs_by_id), [], cores)
    assert len(packs) >= min(cores, 9)
    assert sum(math.ceil(len(group) / 16) for pack in packs for group in pack.groups) == 3 * 3
