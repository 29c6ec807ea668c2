"""The workflow on a machine with GPUs, or their stand-ins."""

import os
import re
import shutil

import pytest

from tests.training.engines import ON_A_GPU
from tests.workflow.fork_server import UNFORKED
from tests.workflow.project import assert_close_to


def test_gpus_are_found_and_share_the_missing_runs(project, finished):
    project.install_gpus(3, broken=[1])
    shutil.rmtree(project.run_folder(0))
    project.write_study(seeds=5)
    outcome = project.run_as_foretold("tables", cores=8)

    assert "torch cannot use cuda:1: CUDA error" in outcome.output
    packs = re.findall(r"Training (.+) on (cuda:\d)$", outcome.output, re.M)
    assert sorted(packs, key=lambda pack: pack[1]) == [
        ("wide, 3 seeds", "cuda:0"),
        ("4 runs of 2 architectures", "cuda:2"),
    ]
    assert "deep, 3 seeds: epoch 3/3" in outcome.output
    assert project.table("summary")["seeds"].tolist() == [5, 5]
    assert_close_to(project, finished)

    # Not the first of its pack, so no receipt goes with it.
    shutil.rmtree(project.run_folder(8))
    assert project.run("tables", "--config", "device=cpu").trained == {("deep", 3)}


def test_a_missing_gpu_is_an_error_only_if_there_is_something_to_train(project):
    project.write_study(device="cuda")
    assert "train" not in project.run("tables").jobs
    refused = project.attempt("tables", "--config", "seeds=3")
    assert (refused.status, len(project.stored())) == (1, 4)
    assert "Error: device: is `cuda`, but this machine shows no NVIDIA GPU" in refused.output
    assert "Traceback" not in refused.output


@pytest.mark.parametrize("device", [pytest.param("cuda", marks=ON_A_GPU)])
def test_a_real_gpu_is_found_and_used(fresh, finished, device):
    fresh.write_study(device=device)
    fresh.run(env=UNFORKED | {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0")})
    assert "stacked (torch" in (fresh.folder / "report.html").read_text()
    assert_close_to(fresh, finished)
