from types import SimpleNamespace

import pytest

from parambudget.planning import gpus
from parambudget.planning.gpus import choose_gpus
from parambudget.system.errors import InputError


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


@pytest.mark.parametrize("count", [None, 0])
def test_without_a_gpu_auto_is_the_cpu_and_cuda_an_error(driver, capsys, count):
    driver(count)
    assert (choose_gpus("auto"), capsys.readouterr().err) == ([], "")
    with pytest.raises(InputError, match=r"no NVIDIA GPU.*DEVICES is ''.*`device: cpu`"):
        choose_gpus("cuda")


def test_a_gpu_that_torch_cannot_use_is_never_passed_over_in_silence(driver, capsys):
    driver(1)
    assert choose_gpus("auto") == []
    note = capsys.readouterr().err
    assert note.startswith("torch cannot use cuda:0: ")
    assert note.endswith(". Training on the CPU.\n")
    with pytest.raises(InputError, match="device: is `cuda`, but torch cannot use cuda:0"):
        choose_gpus("cuda")


def test_where_the_jobs_have_another_torch_the_driver_decides(driver):
    driver(2)
    assert choose_gpus("auto", False) == choose_gpus("cuda", False) == ["cuda:0", "cuda:1"]
    assert choose_gpus("cpu") == []
