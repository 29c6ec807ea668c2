import math
from dataclasses import replace
from fractions import Fraction

import pytest
from scipy import stats

from parambudget.claims.tutorial import risk, stated, torch_twin
from parambudget.claims.tutorial.risk import examine_remedy
from parambudget.claims.tutorial.verify import verify_tutorial
from parambudget.exact import constructions
from parambudget.exact.network import ExactLayer
from parambudget.learners import tent
from parambudget.study.model import Tutorial

QUICK = Tutorial(depths=3)


def failed(settings=QUICK):
    return {
        claim.claim for claim in verify_tutorial(settings).claims if claim.verdict != "verified"
    }


def test_all_ten_claims_hold_up_to_depth_12():
    found = verify_tutorial(Tutorial())
    assert [claim.verdict for claim in found.claims] == ["verified"] * 10
    assert [row.deep_pieces for row in found.depths] == [2**depth for depth in range(1, 13)]
    assert (found.example.deep_parameters, found.example.shallow_parameters) == (58, 58)
    assert found.risk.zero_probability == f"{0.95**10:.4f}"
    assert found.risk.risks == [(20, 20), (100, 500)]


def test_the_study_sets_its_own_figures():
    settings = Tutorial(depths=[7], probability=0.2, sample_size=3, amplitudes=0.5, bounds=20)
    found = verify_tutorial(settings)
    assert {claim.verdict for claim in found.claims} == {"verified"}
    assert (found.depths[-1].deep_pieces, found.risk.zero_probability) == (128, "0.512")
    assert "holds for L = 1, 2, 3, 4, 5, 7 on 120 random" in found.claims[4].measured
    assert (found.risk.risks, found.risk.beaten[0].amplitude) == ([(0.5, 0.05)], 11)
    assert found.risk.simulation.low < 0.512 < found.risk.simulation.high < 0.53


@pytest.mark.parametrize(
    ("figure", "wrong", "claims"),
    [
        ("TENT_WEIGHTS", (2, -3, 2), {"tent_relu_form", "tent_network", "separation"}),
        ("TENT_WIDTH", 2, {"tent_network", "separation"}),
        ("tent_pieces", lambda depth: 2 * depth, {"tent_pieces"}),
        ("deep_parameters", lambda depth: 12 * depth - 1, {"equal_counts"}),
        ("shallow_parameters", lambda units: 3 * units, {"equal_counts"}),
        ("EXAMPLE_PARAMETERS", 57, {"equal_counts"}),
        ("shallow_breakpoint_limit", lambda units: units - 1, {"shallow_breakpoints"}),
        ("EXAMPLE_DEEP_BREAKPOINTS", 32, {"separation"}),
        ("ZERO_RISK_PROBABILITY", Fraction("0.598"), {"risk_zero_probability"}),
        ("RISK_PARAMETERS", 4, {"risk_zero_probability", "risk_unbounded"}),
        ("POPULATION_RISKS", {100: 500, 20: 21}, {"risk_population"}),
        ("SQUARED_NORMS", (2, Fraction("100.1")), {"rescaling"}),
    ],
)
def test_a_wrong_stated_figure_fails_its_claims(monkeypatch, figure, wrong, claims):
    monkeypatch.setattr(tent if figure.startswith("TENT") else stated, figure, wrong)
    assert failed() == claims


def test_one_weight_that_is_wrong_by_less_than_a_float_can_see_fails(monkeypatch):
    build = constructions.tent_network

    def nudged(depth):
        network = build(depth)
        weights = (2 + Fraction(1, 10**30), *network.output.weights[0][1:])
        return replace(network, output=replace(network.output, weights=(weights,)))

    monkeypatch.setattr(constructions, "tent_network", nudged)
    assert failed() == {"tent_relu_form", "tent_network", "separation"}


def test_a_wrong_weight_fails_the_risk_and_the_rescaling(monkeypatch):
    build = constructions.single_unit

    def wrong(outgoing, incoming=Fraction(1)):
        return replace(build(outgoing, incoming), output=ExactLayer(((outgoing + 1,),), None))

    monkeypatch.setattr(constructions, "single_unit", wrong)
    assert failed() == {"risk_population", "risk_unbounded", "rescaling"}


def test_a_random_network_beyond_the_limit_fails(monkeypatch):
    def too_wide(units, _):
        return constructions.shallow_zigzag(units + 1)

    monkeypatch.setattr(constructions, "random_shallow", too_wide)
    assert failed() == {"shallow_breakpoints"}


def test_a_torch_module_that_computes_something_else_fails(monkeypatch):
    monkeypatch.setattr(torch_twin.nn, "ReLU", torch_twin.nn.LeakyReLU)
    assert failed() == {"tent_relu_form", "tent_network", "risk_population", "rescaling"}


def test_a_simulation_that_disagrees_fails(monkeypatch):
    simulate = risk.simulate
    monkeypatch.setattr(risk, "simulate", lambda f, p, n, event: simulate(f, p, n + 1, event))
    assert failed() == {"risk_zero_probability"}


@pytest.mark.parametrize(("p", "n"), [("0.05", 10), ("0.6", 40), ("0.9", 10)])
def test_a_limit_on_the_amplitude_gives_a_bound_whose_coverage_simulation_confirms(p, n):
    remedy = examine_remedy(Fraction(100), Fraction(p), n)
    slack = 100**2 * math.sqrt(math.log(10) / (2 * n))
    assert (remedy.slack, remedy.confidence) == (pytest.approx(slack), 0.9)
    assert 0.9 <= min(chance for _, chance in remedy.by_probability) == remedy.at_worst.exact < 1
    for case in (remedy.at_limit, remedy.at_worst, remedy.beyond):
        fewest_ones = math.ceil(n * (case.probability - slack / case.amplitude**2))
        assert case.exact == pytest.approx(stats.binom.sf(fewest_ones - 1, n, case.probability))
        assert case.simulation.low <= case.exact <= case.simulation.high
    assert remedy.beyond.amplitude > 100
    if p == "0.05":
        assert remedy.beyond.exact == pytest.approx(1 - 0.95**10)
