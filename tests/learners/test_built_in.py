from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from parambudget.learners.builders.cnn import Pooling
from parambudget.learners.builders.measuring import measured_size
from parambudget.learners.families import family_of
from parambudget.records.datasets import Grid
from parambudget.records.streams import batch_order
from parambudget.system.errors import InputError
from tests.learners.plans import IMAGES, SEQUENCES, plan_on, random_data, run_on

GRIDS = [IMAGES, SEQUENCES, Grid(1, (28, 28)), Grid(3, (32, 32), True), Grid(1, (40,))]


def built(grid, architecture, **training):
    spec, data = run_on(grid, architecture, **training).spec, random_data(grid)
    return (
        spec,
        family_of(spec).initial_network(spec, data.description),
        torch.from_numpy(data.test.inputs),
    )


@settings(max_examples=25)
@given(
    st.sampled_from(GRIDS),
    st.sampled_from(["cnn", "transformer"]),
    st.integers(1, 6),
    st.booleans(),
)
def test_the_formulas_give_the_count_and_the_flops_that_torch_finds(grid, family, depth, norm):
    architecture = {"family": family, "depth": depth, "budget": 6000}
    spec, network, inputs = built(grid, architecture, layer_norm=norm, residual=norm)
    assert spec.size.parameters == sum(tensor.numel() for tensor in network.parameters())
    assert (
        replace(measured_size(network, inputs[:2]), activations=spec.size.activations) == spec.size
    )


@settings(max_examples=150)
@given(
    st.sampled_from([*GRIDS, Grid(3, (224, 224))]),
    st.sampled_from(
        [{"family": "cnn"}, *({"family": "transformer", "heads": n} for n in (1, 2, 8))]
    ),
    st.integers(1, 24),
    st.integers(10_000, 3_000_000),
)
@example(Grid(1, (28, 28)), {"family": "transformer", "heads": 8}, 12, 15_000)
@example(Grid(3, (224, 224)), {"family": "transformer", "heads": 8}, 2, 30_000)
def test_a_budget_is_met_within_one_percent(grid, family, depth, budget):
    try:
        spec = plan_on(grid, {"a": family | {"depth": depth, "budget": budget}}, 10).runs[0].spec
    except InputError as refusal:
        assume("too small" not in str(refusal))
        raise
    assert spec.size.parameters == pytest.approx(budget, rel=0.01)
    assert family["family"] == "cnn" or min(spec.widths) == spec.widths[0]


def test_a_transformer_computes_what_torchs_encoder_does():
    shape = {"family": "transformer", "depth": 2, "budget": 5000, "patch": 4, "heads": 3}
    spec, network, inputs = built(IMAGES, shape)
    patches, *blocks, norm, _, output = network
    images = functional.pad(inputs.view(-1, 2, 9, 14), (0, 2, 0, 3))
    kernels = patches.content.weight.view(-1, 2, 4, 4)
    tokens = functional.conv2d(images, kernels, patches.content.bias, stride=4).flatten(2).mT
    tokens = tokens + patches.positions.weight
    for block, units in zip(blocks, spec.widths[1:], strict=True):
        theirs = nn.TransformerEncoderLayer(
            spec.widths[0], 3, units, 0, batch_first=True, norm_first=True
        )
        theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = (
            block.queries_keys_values.parameters()
        )
        theirs.self_attn.out_proj, theirs.norm1 = block.attention_output, block.attention_norm
        theirs.norm2, theirs.linear1, _, _, theirs.linear2 = block.feed_forward
        tokens = theirs(tokens)
    torch.testing.assert_close(network(inputs), output(norm(tokens).mean(dim=1)))


def test_a_residual_cnn_on_channels_last_computes_what_plain_functions_do():
    shape = {"family": "cnn", "depth": 2, "budget": 300, "first_width": 4}
    spec, network, inputs = built(SEQUENCES, shape, residual=True)
    first, second, output = (list(layer.parameters()) for layer in (*network[:2], network[-1]))
    hidden = functional.conv1d(inputs.view(-1, 15, 3).mT, *first, stride=2, padding=1).relu()
    last = functional.conv1d(hidden, *second, stride=2, padding=1).relu()
    assert spec.widths[1] > 4
    last[:, :4] += hidden[:, :, ::2]
    torch.testing.assert_close(network(inputs), functional.linear(last.flatten(1), *output))
    torch.testing.assert_close(network(inputs.view(-1, 15, 3).mT), network(inputs))


@pytest.mark.parametrize(("init", "gain"), [("pytorch", 1), ("he_uniform", 6)])
def test_kernels_start_uniform_within_the_bound_of_their_fan_in(init, gain):
    spec, network, _ = built(IMAGES, {"family": "cnn", "depth": 2, "budget": 30_000}, init=init)
    scaled = network[1].convolution.weight.detach() / (gain / (9 * spec.widths[0])) ** 0.5
    assert 0.99 < scaled.abs().max() <= 1
    assert scaled.var().item() == pytest.approx(1 / 3, rel=0.03)


def test_a_cnn_and_an_mlp_of_the_same_widths_share_neither_runs_nor_batches():
    cnn = {"family": "cnn", "depth": 2, "budget": 2000}
    widths = run_on(IMAGES, cnn).spec.widths
    first, second = plan_on(IMAGES, {"cnn": cnn, "mlp": list(widths)}, seeds=1).runs
    assert first.id != second.id
    orders = batch_order(first.spec, 1, 50), batch_order(second.spec, 1, 50)
    assert not np.array_equal(*orders)


@pytest.mark.parametrize(
    ("grid", "shape", "message"),
    [
        (None, {"family": "cnn"}, "architectures.a is a CNN, which needs images or sequences"),
        (None, {"family": "transformer"}, "is a transformer, which needs images or sequences"),
        (IMAGES, {"family": "transformer", "patch": 14}, "makes 1. Attention needs from 2"),
        (Grid(1, (64, 64)), {"family": "transformer", "patch": 1}, "makes 4,096"),
    ],
)
def test_a_family_that_does_not_suit_the_data_is_refused(grid, shape, message):
    with pytest.raises(InputError, match=message):
        plan_on(grid, {"a": {"depth": 2, "budget": 5000} | shape})


@pytest.mark.parametrize(("sides", "pooled"), [((14, 9), (4, 5)), ((20,), (5,)), ((7, 3), (4, 3))])
def test_the_pooling_for_gpus_is_torchs_adaptive_one(sides, pooled):
    values = torch.randn(2, 3, *sides, dtype=torch.float64)
    torch.testing.assert_close(Pooling(pooled).by_slices(values), Pooling(pooled)(values))
