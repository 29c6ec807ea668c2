from itertools import pairwise, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from parambudget.learners.budget import Frame, smallest_budget, solve
from parambudget.planning.planner import make_plan
from parambudget.study.architectures import Shape
from parambudget.study.model import Study
from parambudget.system.errors import InputError

MNIST = Frame(784, 10)
frames = st.builds(Frame, st.integers(1, 1000), st.integers(1, 30), st.booleans())


def count(frame, widths):
    sizes = (frame.inputs, *widths, frame.outputs)
    modules = [nn.Linear(a, b, device="meta") for a, b in pairwise(sizes)]
    modules += [nn.LayerNorm(width, device="meta") for width in widths if frame.layer_norm]
    return sum(tensor.numel() for tensor in nn.ModuleList(modules).parameters())


@given(frame=frames, widths=st.lists(st.integers(1, 500), min_size=1, max_size=5))
def test_the_count_is_pytorchs(frame, widths):
    assert frame.count(widths) == count(frame, widths)


def test_the_papers_budget_gives_its_widest_network():
    assert solve(Shape(depth=1, budget=100_975), MNIST) == (127,)


@pytest.mark.parametrize("depth", [2, 3, 4, 5, 8, 20, 200])
@pytest.mark.parametrize("layer_norm", [False, True])
def test_even_widths_meet_the_papers_budget(depth, layer_norm):
    frame = Frame(784, 10, layer_norm)
    widths = solve(Shape(depth=depth, budget=100_975), frame)
    assert len(widths) == depth
    assert max(widths) - min(widths) <= 6
    assert abs(count(frame, widths) - 100_975) <= (100 if depth < 5 else 0)


@settings(max_examples=150)
@given(frame=frames, depth=st.integers(1, 3), width=st.integers(24, 200), more=st.integers(0, 999))
def test_no_nearly_even_widths_come_nearer(frame, depth, width, more):
    budget = int(frame.count([width] * depth)) + more % (frame.inputs + 2 * width)
    widths = solve(Shape(depth=depth, budget=budget), frame)
    around = product(range(widths[0] - 8, widths[0] + 9), repeat=depth)
    best = min(
        (abs(frame.count(w) - budget), max(w) - min(w)) for w in around if max(w) - min(w) <= 6
    )
    assert (abs(frame.count(widths) - budget), max(widths) - min(widths)) == best


@pytest.mark.parametrize("depth", [2, 3, 5])
def test_a_taper_narrows_by_its_ratio(depth):
    widths = solve(Shape(depth=depth, budget=100_975, taper=0.7), MNIST)
    assert [b / a for a, b in pairwise(widths)] == pytest.approx([0.7] * (depth - 1), abs=0.08)
    assert abs(count(MNIST, widths) - 100_975) <= 100


@pytest.mark.parametrize("depth", [2, 3, 5, 8])
def test_a_fixed_first_layer_leaves_the_rest_even(depth):
    first, *rest = solve(Shape(depth=depth, budget=100_975, first_width=64), MNIST)
    assert first == 64
    assert max(rest) - min(rest) <= 6
    assert abs(count(MNIST, (first, *rest)) - 100_975) <= 100


@given(
    frame=frames,
    depth=st.integers(2, 12),
    taper=st.sampled_from([1, 0.95, 0.5, 0.1]),
    first_width=st.none() | st.integers(1, 50),
    more=st.sampled_from([0, 1, 50, 5000, 1_000_000]),
)
def test_any_budget_from_the_smallest_keeps_the_shape(frame, depth, taper, first_width, more):
    shape = Shape(depth=depth, taper=taper, first_width=first_width)
    budget = smallest_budget(shape, frame) + more
    widths = solve(shape.model_copy(update={"budget": budget}), frame)
    free = list(widths[1:] if first_width else widths)
    assert (len(widths), widths[0]) == (depth, first_width or widths[0])
    assert min(widths) >= 1
    assert free == sorted(free, reverse=True) or taper == 1
    assert more or count(frame, widths) == budget


def test_too_small_a_budget_is_refused_with_the_smallest_that_works():
    def plan(budget):
        return make_plan(Study(name="s", architectures={"a": {"depth": 3, "budget": budget}}))

    with pytest.raises(InputError, match=r"architectures\.a .* The smallest that works is 809\."):
        plan(808)
    assert plan(809).runs[0].spec.widths == (1, 1, 1)


def test_a_varied_budget_and_normalisation_are_solved_for_each_condition():
    architectures = {"solved": {"depth": 6, "budget": 5}, "fixed": [9]}
    vary = {"budget": ["50k", "1e5"], "layer_norm": [False, True]}
    plan = make_plan(Study(name="s", architectures=architectures, seeds=1, vary=vary))
    counts = [count(Frame(784, 10, r.spec.layer_norm), r.spec.widths) for r in plan.runs[::2]]
    assert counts == [50_000, 100_000, 50_000, 100_000]
    assert len(plan.runs_by_id) == 4 + 2


@pytest.mark.parametrize(("depth", "budget"), [(6, 100_975), (5, 50_000), (7, 200_000)])
def test_an_exact_count_is_not_bought_with_a_bottleneck(depth, budget):
    widths = solve(Shape(depth=depth, budget=budget, taper=0.5), MNIST)
    assert [b / a for a, b in pairwise(widths)] == pytest.approx([0.5] * (depth - 1), abs=0.25)
    assert widths[-1] >= 3
    assert abs(count(MNIST, widths) - budget) <= budget / 1000


def test_no_layer_of_one_unit_is_normalised():
    shape, frame = Shape(depth=3, taper=0.1), Frame(30, 2, layer_norm=True)
    smallest = shape.model_copy(update={"budget": smallest_budget(shape, frame)})
    assert solve(smallest, frame) == (2, 2, 2)
    with pytest.raises(InputError, match=r"architectures\.a has a layer of one unit"):
        make_plan(Study(name="s", architectures={"a": [9, 1]}, training={"layer_norm": True}))
