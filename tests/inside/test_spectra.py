import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from parambudget.inside.representations import (
    Representation,
    centred_gram,
    cka_vector,
    effective_rank,
    similarity_table,
)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def cka(x, y):
    return float(cka_vector(centred_gram(x)) @ cka_vector(centred_gram(y)))


def songs_cka(x, y):
    """Equation 5 of Song et al. (2012), on Gram matrices that are not centred."""

    def hsic(a, b):
        n, (k, m) = len(a), (z @ z.T - np.diag((z * z).sum(axis=1)) for z in (a, b))
        total = (
            np.trace(k @ m) + k.sum() * m.sum() / ((n - 1) * (n - 2)) - 2 * (k @ m).sum() / (n - 2)
        )
        return total / (n * (n - 3))

    return hsic(x, y) / np.sqrt(hsic(x, x) * hsic(y, y))


@pytest.mark.parametrize("rank", [1, 2, 7])
def test_equal_spread_in_some_directions_has_that_rank_wherever_its_mean_is(rank):
    spread = linalg.hadamard(16)[:, 1 : rank + 1] @ stats.ortho_group.rvs(9, random_state=0)[:rank]
    assert effective_rank(centred_gram(spread + 100)) == pytest.approx(rank, rel=1e-5)


@given(st.integers(4, 40), st.sampled_from([1, 3, 50, 5000]), st.integers(0, 99))
def test_rank_and_cka_are_those_of_their_definitions(examples, width, seed):
    x = normal(examples, width, seed=seed).clip(-0.5) + 2
    y = np.tanh(x @ normal(width, 6) / width) + normal(examples, 6, seed=seed + 1)
    expected = np.exp(stats.entropy(linalg.svdvals(x - x.mean(axis=0))))
    assert effective_rank(centred_gram(x)) == pytest.approx(expected, rel=1e-4)
    if examples > 8:
        assert cka(x, y) == pytest.approx(songs_cka(x, y), abs=1e-5)


def test_cka_ignores_rotation_scale_and_shift_and_is_not_fooled_by_width():
    x = normal(200, 8)
    assert cka(x, 5 * x @ stats.ortho_group.rvs(8, random_state=1) + 3) == pytest.approx(
        1, abs=1e-5
    )
    assert cka(normal(200, 2000), normal(200, 2000, seed=1)) == pytest.approx(0, abs=0.03)
    # Half of the directions in common.
    assert cka(*np.split(normal(1000, 6)[:, [0, 1, 2, 3, 2, 3, 4, 5]], 2, axis=1)) == pytest.approx(
        0.5, abs=0.04
    )


def test_a_constant_layer_has_rank_zero_and_no_cka():
    constant = np.full((30, 4), 0.1, np.float32)
    assert effective_rank(centred_gram(constant)) == 0
    assert np.isnan(cka(constant, normal(30, 4)))


def test_each_kind_of_similarity_averages_its_own_pairs_of_runs():
    runs = {"deep": ["d0", "d1", "d2"], "wide": ["w0", "w1"], "twin": ["w0", "w1"]}
    shared = normal(40, 3, seed=99)
    layers = {
        (run, layer): shared + normal(40, 3, seed=10 * n + layer)
        for n, run in enumerate(["d0", "d1", "d2", "w0", "w1"])
        for layer in ((1, 2) if run[0] == "d" else (1,))
    }
    table = similarity_table(
        [
            Representation(name, layer, run, cka_vector(centred_gram(x)))
            for name, own in runs.items()
            for (run, layer), x in layers.items()
            if run in own
        ]
    )
    for row in table.itertuples():
        values = [
            songs_cka(layers[a, row.a_layer], layers[b, row.b_layer])
            for a in runs[row.a]
            for b in runs[row.b]
            if (a == b) == (row.between == "layers")
        ]
        expected = np.mean(values), min(values), max(values)
        assert (row.cka_mean, row.cka_min, row.cka_max) == pytest.approx(expected, abs=1e-5)
    assert table.groupby("between")["pairs"].agg(sorted).to_dict() == {
        "layers": [3],
        "seeds": [1, 1, 3, 3, 6],
        "architectures": [2, 6, 6, 6, 6],
    }
