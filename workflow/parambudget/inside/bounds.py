"""Two bounds on each network's error, beside the errors that were observed.

From the count: by Hoeffding's inequality, one fixed classifier's true error exceeds its error on n
examples by ε with probability at most exp(−2nε²). A network of b bits is one of at most 2^b
classifiers, so with probability 1 − δ, however it was trained,

    true error ≤ training error + √((b ln 2 + ln(1/δ)) / 2n).

This takes the architecture and the encoding of the inputs as fixed before the data was seen.

From the test set (Langford, 2005): a network that was chosen without a look at the test set makes
a binomial number of errors on it. The bound is the error rate at which so few have probability δ.
"""

import math

import pandas as pd
from scipy.special import betaincinv

from parambudget.inside.measures import BOUND_CONFIDENCE
from parambudget.inside.trained import Row, TrainedRuns, table_of
from parambudget.store.outputs import read_predictions
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData

_COLUMNS = (
    *("train_examples", "train_error", "bits", "count_slack", "count_bound", "count_is_vacuous"),
    *("test_examples", "test_error", "test_bound", "note"),
)


def bounds_table(trained: TrainedRuns) -> pd.DataFrame:
    rows: list[Row] = []
    note = " ".join(broken_assumptions(trained.condition.study))
    for run in trained.sound_runs:
        record = trained.store.record(run.id)
        assert record.kept
        full_pass, examples = record.kept.train, record.data.train_examples
        assert full_pass is not None
        assert full_pass.accuracy is not None
        # Buffers count as well as parameters, since they too decide the model's function.
        bits = 8 * sum(array.nbytes for array in trained.weights(run).values())
        error, slack = 1 - full_pass.accuracy, count_slack(bits, examples, BOUND_CONFIDENCE)
        by_count = examples, error, bits, slack, error + slack, error + slack >= 1
        predicted, labels = read_predictions(trained.store, run.id)
        errors, tested = int((predicted != labels).sum()), len(labels)
        by_test = tested, errors / tested, held_out_bound(errors, tested, BOUND_CONFIDENCE)
        rows.append((run, (*by_count, *by_test, note)))
    return table_of(rows, _COLUMNS)


def broken_assumptions(study: Study) -> list[str]:
    """The sentences for the column `note` of bounds.csv."""
    data = study.dataset
    notes = []
    if study.training.random_labels:
        notes.append(
            "With random labels, the count bound is on the error for labels as random as those, "
            "and not on the test set's."
        )
    if isinstance(data, OwnData) and (data.group or data.time):
        notes.append(
            "Examples that share a group or follow in time are not independent, so neither bound "
            "is assured."
        )
    return notes


def count_slack(bits: int, examples: int, confidence: float) -> float:
    """How far the true error can exceed the training error, among 2^bits classifiers."""
    return math.sqrt((bits * math.log(2) - math.log1p(-confidence)) / (2 * examples))


def held_out_bound(errors: int, examples: int, confidence: float) -> float:
    """The largest true error under which so few errors have a chance of 1 − confidence."""
    if errors == examples:
        return 1.0
    return float(betaincinv(errors + 1, examples - errors, confidence))
