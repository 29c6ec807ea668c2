"""The fast and the stacked engine do the reference engine's mathematics."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from parambudget.records.datasets import Dataset, Description, Scaling, Split
from parambudget.study.training import Training
from tests.samples import make_spec
from tests.training.engines import FAST_PATHS, start, state_of, trained

pytestmark = pytest.mark.parametrize("kind", FAST_PATHS, indirect=True)
with_any_engine = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def choices(setting):
    """From the study's model, so that a new choice is tested without being asked for."""
    return st.sampled_from(Training.model_json_schema()["properties"][setting]["enum"])


@st.composite
def datasets(draw):
    """From dense to nearly blank, with any background value."""
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    inputs, classes = draw(st.integers(1, 40)), draw(st.integers(2, 6))
    background = draw(st.sampled_from([-0.42, 0.0, 1.5]))
    foreground = draw(st.sampled_from([0.2, 1.0, 0.03]))

    regression = draw(st.booleans())

    def split(count):
        values = random.normal(size=(count, inputs)).astype(np.float32)
        values[random.random(values.shape) > foreground] = background
        numbers = random.normal(size=count).astype(np.float32)
        return Split(values, numbers if regression else random.integers(classes, size=count))

    sizes = draw(st.integers(1, 50)), draw(st.integers(1, 20))
    description = Description(*sizes, inputs, tuple(range(classes)), Scaling(0, 1))
    if regression:
        description = replace(description, classes=(), target=Scaling(3, 2))
    return Dataset(description, *map(split, sizes))


specs = st.builds(
    make_spec,
    widths=st.lists(st.integers(1, 70), min_size=1, max_size=6).map(tuple),
    seed=st.integers(0, 2**62),
    batch_size=st.integers(7, 60),
    optimizer=choices("optimizer"),
    activation=choices("activation"),
    init=choices("init"),
    learning_rate=st.sampled_from([1e-3, 1e-2]),
    momentum=st.sampled_from([0.0, 0.9]),
    weight_decay=st.sampled_from([0.0, 0.1]),
    dropout=st.sampled_from([0.0, 0.3]),
    residual=st.booleans(),
    layer_norm=st.booleans(),
    schedule=choices("schedule"),
    warmup=st.sampled_from([0.0, 0.4]),
    class_weights=choices("class_weights"),
)


def seeds_of(spec, kind, data):
    if data.description.target:
        spec = replace(spec, class_weights="none")
    if spec.layer_norm:  # over a few units, its gradient is little but rounding
        spec = replace(spec, widths=tuple(max(8, width) for width in spec.widths))
    return [replace(spec, seed=spec.seed + n) for n in range(1 if kind == "matrices" else 3)]


def assert_close(ours, reference, share, floor=1e-7):
    """Every entry, to within a share of its tensor's largest."""
    assert ours.keys() == reference.keys()
    for name, expected in reference.items():
        margin = share * np.abs(expected).max() + floor
        np.testing.assert_allclose(ours[name], expected, 0, margin, err_msg=name, strict=True)


def assert_same_score(ours, reference):
    assert ours.loss == pytest.approx(reference.loss, rel=1e-4, abs=1e-5)
    assert ours.accuracy == reference.accuracy


def assert_same_updates(ours, reference):
    assert_same_score(ours.running, reference.running)
    assert ours.correct.tolist() == reference.correct.tolist()


@with_any_engine
@given(spec=specs, data=datasets())
def test_loss_and_gradients(kind, spec, data):
    # After one step, Adam's first moment is a tenth of the gradient.
    members = seeds_of(replace(spec, batch_size=1000, optimizer="adam"), kind, data)
    engine = start(kind, members, data)
    updates = engine.train_epoch(1)
    for n, member in enumerate(members):
        reference = start("reference", [member], data)
        assert_same_updates(updates[n], *reference.train_epoch(1))
        assert_close(engine.optimizer_state(n), reference.optimizer_state(0), 1e-4, floor=1e-8)


@with_any_engine
@given(spec=specs, data=datasets())
def test_weights_after_several_steps(kind, spec, data):
    members = seeds_of(spec, kind, data)
    references = [start("reference", [member], data) for member in members]
    # Adam's first steps divide a gradient by its own size, which magnifies the rounding of a tiny
    # one without limit. So the engines take over a run that is under way, with settled moments.
    for reference in references:
        reference.train_epoch(1)
    states = [state_of(reference) for reference in references]
    for state in states:
        state.optimizer.update({k: v + 1e-8 for k, v in state.optimizer.items() if "_sq" in k})
    engine = start(kind, members, data, states)
    epochs = [engine.train_epoch(2), engine.train_epoch(3)]
    scores = [engine.score_train(), engine.score_test()]

    for n, (member, before) in enumerate(zip(members, states, strict=True)):
        reference = start("reference", [member], data, [before])
        for number, updates in enumerate(epochs, start=2):
            assert_same_updates(updates[n], *reference.train_epoch(number))
        expected = [reference.score_train(), reference.score_test()]
        for ours, (theirs,) in zip(scores, expected, strict=True):
            assert_same_score(ours[n], theirs)
        ours, theirs = (
            {name: weights[name] - before.weights[name] for name in weights}
            for weights in (engine.weights(n), reference.weights(0))
        )
        assert_close(ours, theirs, 1e-3, floor=1e-6)
        assert_close(engine.optimizer_state(n), reference.optimizer_state(0), 1e-3)
        np.testing.assert_allclose(
            [*engine.outputs("test")][n], *reference.outputs("test"), 1e-3, 1e-3
        )


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_a_whole_run_on_mnist(kind, small_data, optimizer, monkeypatch):
    for module in ("fast", "stacked"):
        monkeypatch.setattr(f"parambudget.training.{module}.engine.EVALUATION_BATCH", 150)
    # tanh, since a ReLU that rounds to the other side of zero sends two runs apart.
    spec = make_spec(widths=(105, 80, 50), optimizer=optimizer, activation="tanh")
    members = seeds_of(spec, kind, small_data)
    ours = trained(kind, members, small_data)[-1]
    (theirs,) = trained("reference", members[-1:], small_data)
    for a, b in zip(ours.history, theirs.history, strict=True):
        assert_same_score(a.running, b.running)
        assert_same_score(a.test, b.test)
        assert a.curve == b.curve
    assert_same_score(ours.history[-1].train, theirs.history[-1].train)
    assert np.array_equal(ours.outputs.argmax(1), theirs.outputs.argmax(1))
