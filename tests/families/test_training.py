from contextlib import nullcontext

import numpy as np
import pytest
import torch

from parambudget.devices.device import open_device
from parambudget.families.build import fresh_network
from parambudget.families.randomness import with_own_streams
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_weights
from parambudget.training.job import train_into_store
from parambudget.training.streams import batch_order
from tests.families.networks import IMAGES, random_data, run_on
from tests.stand_in_gpu import stand_in_gpu
from tests.training.engines import ON_A_GPU

DATA = random_data(IMAGES)
SHAPES = [{"family": family, "depth": 2, "budget": 2000} for family in ("cnn", "transformer")]


def trained(run, folder, device="cpu"):
    store = RunStore(folder)
    with stand_in_gpu() if device == "stand-in" else nullcontext():
        train_into_store([run], DATA, store, open_device("cpu" if device == "cpu" else "cuda:0"))
    assert store.record(run.id).spec == run.spec
    return read_weights(store, run.id)


@pytest.mark.parametrize("device", ["cpu", "stand-in", pytest.param("cuda", marks=ON_A_GPU)])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_stored_run_is_what_a_textbook_loop_gives(tmp_path, shape, device):
    run = run_on(IMAGES, shape, optimizer="sgd", momentum=0.9, learning_rate=0.05)
    network = fresh_network(run.spec, DATA.description)
    optimizer = torch.optim.SGD(network.parameters(), 0.05, momentum=0.9)
    inputs, labels = torch.from_numpy(DATA.train.inputs), torch.from_numpy(DATA.train.labels)
    for epoch in (1, 2):
        for batch in torch.from_numpy(batch_order(with_own_streams(run.spec), epoch, 50)).split(16):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(inputs[batch]), labels[batch]).backward()
            optimizer.step()
    weights = {k: torch.from_numpy(v) for k, v in trained(run, tmp_path, device).items()}
    torch.testing.assert_close(weights, dict(network.state_dict()), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_with_dropout_more_epochs_give_what_training_straight_through_does(tmp_path, capsys, shape):
    short, long = (run_on(IMAGES, shape, dropout=0.3, epochs=epochs) for epochs in (1, 3))
    trained(short, tmp_path / "resumed")
    np.testing.assert_equal(trained(long, tmp_path / "resumed"), trained(long, tmp_path / "whole"))
    assert "going on after epoch 1" in capsys.readouterr().out
    without = trained(run_on(IMAGES, shape, epochs=3), tmp_path / "whole")
    assert not any(
        map(np.array_equal, without.values(), trained(long, tmp_path / "whole").values())
    )
