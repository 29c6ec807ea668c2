from types import SimpleNamespace

import pytest

from parambudget.inside.planning import PROBING_REPLAY
from parambudget.planning import gpus
from parambudget.planning.gpus import choose_gpus
from parambudget.system.errors import InputError
from tests.samples import mnist_plan


@pytest.fixture
def driver(monkeypatch):
    """A driver that shows this many GPUs; None for no driver. torch itself sees none."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    def driver(count):
        def tell(pointer):
            pointer.contents.value = count
            return 0

        def load(name):
            if count is None:
                raise OSError(f"{name}: cannot open shared object file")
            return SimpleNamespace(cuInit=lambda _: 0 if count else 100, cuDeviceGetCount=tell)

        monkeypatch.setattr(gpus.ctypes, "CDLL", load)

    return driver


def chosen(device, jobs_use_this_python=True, cores=4, **study):
    """By default, for a study that is worth a GPU."""
    study = {"architectures": {"a": [100]}, "seeds": 100} | study
    plan = mnist_plan(device=device, **study)
    return choose_gpus(plan, list(plan.runs_by_id), [], PROBING_REPLAY, cores, jobs_use_this_python)


@pytest.mark.parametrize("count", [None, 0])
def test_without_a_gpu_auto_is_the_cpu_and_cuda_an_error(driver, capsys, count):
    driver(count)
    assert (chosen("auto"), capsys.readouterr().err) == ([], "")
    with pytest.raises(InputError, match=r"no NVIDIA GPU.*DEVICES is ''.*`device: cpu`"):
        chosen("cuda")


def test_a_gpu_that_torch_cannot_use_is_never_passed_over_in_silence(driver, capsys):
    driver(1)
    assert chosen("auto") == []
    note = capsys.readouterr().err
    assert note.startswith("torch cannot use cuda:0: ")
    assert note.endswith(". Training on the CPU.\n")
    with pytest.raises(InputError, match="device: is `cuda`, but torch cannot use cuda:0"):
        chosen("cuda")


def test_where_the_jobs_have_another_torch_the_driver_decides(driver):
    driver(2)
    assert chosen("auto", False) == chosen("cuda", False) == ["cuda:0", "cuda:1"]
    assert chosen("cpu") == []


def test_auto_takes_the_faster_device_and_says_so(driver, capsys):
    driver(1)
    small = {"seeds": 3, "training": {"epochs": 2}}
    assert chosen("auto", False, **small) == chosen("auto", False, cores=128) == []
    assert capsys.readouterr().err.startswith("Training on the CPU, which should be faster")
    assert chosen("auto", False) == chosen("cuda", False, **small) == ["cuda:0"]
    assert capsys.readouterr().err.count("Training on cuda:0, which should be faster") == 1
