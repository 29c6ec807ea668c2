import math

import pytest

from parambudget.learners.mlp import random_weights
from parambudget.records.histories import State
from parambudget.training.loop import Progress, train
from tests.samples import make_spec
from tests.training.engines import FAST_PATHS, start, trained


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ["reference", *FAST_PATHS], indirect=True)
@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_a_run_that_goes_to_nan_stops_without_predictions(kind, small_data, optimizer):
    spec = make_spec(learning_rate=1e30, optimizer=optimizer)
    (outcome,) = trained(
        kind, [spec], small_data, after_epoch=lambda _: pytest.fail("went on after it diverged")
    )
    assert (outcome.history, outcome.outputs) == ((), None)


@pytest.mark.parametrize("kind", ["reference", *FAST_PATHS], indirect=True)
def test_an_infinite_weight_is_divergence_even_where_the_loss_hides_it(kind, small_data):
    weights = random_weights(make_spec(), small_data.description)
    weights["2.bias"][0] = -math.inf
    engine = start(kind, [make_spec()], small_data, [State(weights, {})])
    (outcome,) = train(engine, [make_spec(epochs=1)], [Progress()])
    assert math.isfinite(engine.score_test()[0].loss)
    assert outcome.outputs is None
