"""The networks of a text, a user's own among them, and its baselines."""

import math
from collections import Counter, defaultdict
from pathlib import Path

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from parambudget.learners.builders.measuring import measured_size
from parambudget.learners.families import estimator_of, family_of
from parambudget.system.errors import InputError
from tests.texts import GPT, bytes_of, data_of, plan_of, prose

MODELS = """
import torch
from torch import nn
from torch.nn import functional as F


class Net(nn.Module):
    def __init__(self, width, symbols, context, flaw=""):
        super().__init__()
        self.flaw, self.embedding = flaw, nn.Embedding(symbols, width)
        self.pos_emb = nn.Parameter(torch.zeros(1, context, width))
        self.mix, self.head = nn.Conv1d(width, width, 3), nn.Linear(width, symbols)
        self.gate = nn.Parameter(torch.tensor(1e-7))

    def forward(self, x):
        x = (self.embedding(x) + self.pos_emb).transpose(1, 2)
        if self.flaw == "batch norm" and self.training:
            x = F.batch_norm(x, None, None, training=True)
        mixed = self.mix(F.pad(x, (1, 1) if self.flaw == "centred" else (2, 0)))
        x = x + self.gate * F.dropout(mixed, 0.1, self.training).tanh()
        scores = self.head(x.transpose(1, 2))
        return {"last": scores[:, -1], "softmax": scores.softmax(-1)}.get(self.flaw, scores)
"""
SHAPES = {
    "transformer": GPT,
    "mlp": {"depth": 2, "budget": 3000, "window": 3},
    "own": {"family": "lm:Net", "budget": 3000},
}


@pytest.fixture(autouse=True)
def plays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plays.txt").write_bytes(prose(3003))
    Path("lm.py").write_text(MODELS)


def started(arm):
    return family_of(arm.spec).initial_network(arm.spec, data_of(arm.data).description)


@pytest.mark.parametrize("count", ["parameters", "non_embedding", "flops"])
@pytest.mark.parametrize("family", SHAPES)
def test_it_meets_each_kind_of_budget_by_torchs_own_counts(family, count):
    budget = 50_000 if count == "flops" else 3000
    (arm,) = plan_of((), {"net": SHAPES[family] | {"budget": budget}}, count=count).arms
    network, symbols = started(arm), torch.zeros(1, 8, dtype=torch.long)
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        assert network(symbols).shape == (1, 8, arm.data.outputs)
    tables = {
        "transformer": ("embedding.weight", "positions.weight"),
        "mlp": ("0.embedding.weight", "1.4.weight"),
        "own": ("embedding.weight", "pos_emb", "head.weight"),
    }[family]
    sizes = {name: tensor.numel() for name, tensor in network.named_parameters()}
    counts = {
        "parameters": sum(sizes.values()),
        "non_embedding": sum(sizes.values()) - sum(sizes[name] for name in tables),
        "flops": counter.get_total_flops(),
    }
    size = arm.network.size
    assert {name: size.counted(name) for name in counts} == counts
    assert counts[count] == pytest.approx(budget, rel=0.04 if family == "own" else 0.01)
    assert measured_size(network, symbols, arm.data.outputs).embedding == size.embedding


@pytest.mark.parametrize(("family", "reach"), [("transformer", 8), ("mlp", 3)])
def test_a_symbol_reaches_only_the_scores_from_its_own_position_on(family, reach):
    network, symbols = started(plan_of((), {"net": SHAPES[family]}).arms[0]), torch.arange(8)[None]
    for position in range(8):
        changed = symbols.clone()
        changed[0, position] = 9
        differs = (network(changed) != network(symbols))[0].any(dim=1).tolist()
        assert differs == [position <= n < position + reach for n in range(8)]


def test_the_decoder_computes_what_pytorchs_own_layers_do():
    (arm,) = plan_of((), {"net": GPT | {"depth": 1}}).arms
    network, (width, units) = started(arm), arm.spec.widths
    for tensor in network.parameters():
        torch.nn.init.normal_(tensor, std=0.3)
    layer = torch.nn.TransformerEncoderLayer(
        width, 2, units, 0, "gelu", batch_first=True, norm_first=True
    )
    (block,) = network.blocks
    layer.norm1, layer.self_attn.out_proj = block.attention_norm, block.attention_output
    layer.self_attn.in_proj_weight = block.queries_keys_values.weight
    layer.self_attn.in_proj_bias = block.queries_keys_values.bias
    layer.norm2, layer.linear1, _, _, layer.linear2 = block.feed_forward
    symbols, mask = (
        torch.randint(9, (3, 8)),
        torch.nn.Transformer.generate_square_subsequent_mask(8),
    )
    tokens = layer(network.embedding(symbols) + network.positions.weight, mask)
    torch.testing.assert_close(network(symbols), network.norm(tokens) @ network.embedding.weight.T)


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        ("centred", "can see the future: its scores before position 1 change"),
        ("batch norm", "can see the future in training.*batch norm"),
        ("last", r"gives shape \(3, 15\) for 3 examples. Let it give shape \(3, 8, 15\)"),
        ("softmax", "ends in a softmax"),
    ],
)
def test_a_users_model_with_a_flaw_is_refused(flaw, message):
    with pytest.raises(InputError, match=message):
        plan_of((), {"net": SHAPES["own"] | {"arguments": {"flaw": flaw}}})


def test_the_baselines_are_witten_and_bells_interpolation_within_each_window():
    plan = plan_of()
    data = data_of(plan.datasets[0].data)

    def events(part, order):
        for inputs, labels in bytes_of(part, data):
            yield [
                ([inputs[n + 1 - k : n + 1] for k in range(min(order, n + 2))], label)
                for n, label in enumerate(labels)
            ]

    for run, order in zip(plan.baselines.values(), (1, 5), strict=True):
        followers = defaultdict(Counter)
        for window in events(data.train, order):
            for histories, label in window:
                for history in histories:
                    followers[history][label] += 1

        def loss(histories, label, followers=followers):
            p = 1 / data.description.outputs
            for seen in filter(None, map(followers.get, histories)):
                p = (seen[label] + len(seen) * p) / (seen.total() + len(seen))
            return -math.log(p)

        expected = [sum(loss(*each) for each in window) for window in events(data.test, order)]
        outputs = estimator_of(run.spec).fit(run.spec, data).outputs
        assert outputs[:, 0].tolist() == pytest.approx(expected)
