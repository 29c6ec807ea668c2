import pytest

from parambudget.training.loop import train
from tests.samples import make_spec
from tests.training.engines import FAST_PATHS, start


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ["reference", *FAST_PATHS], indirect=True)
@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_a_run_that_goes_to_nan_stops_without_predictions(kind, small_data, optimizer):
    engine = start(kind, [make_spec(learning_rate=1e30, optimizer=optimizer)], small_data)
    (outcome,) = train(engine, [()], 4, lambda _: pytest.fail("went on after it diverged"))
    assert (outcome.history, outcome.predictions) == ((), None)
