"""The test metrics, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics

from parambudget.records.datasets import Description, Scaling
from parambudget.tasks import task_of

PRICES = Description(1, 1, 1, (), None, Scaling(300, 40))


def described(classes, rarer=None):
    return Description(1, 1, 1, tuple(range(classes)), None, rarer_class=rarer)


def measures(outputs, labels, data):
    return task_of(data).scores_of(outputs, labels, data)


@given(st.integers(0, 10_000), st.integers(2, 5), st.booleans())
def test_a_classifier_has_scikit_learns_scores_also_with_ties(seed, classes, with_ties):
    random = np.random.default_rng(seed)
    labels = np.append(
        np.arange(classes), random.choice(classes, 60, p=random.dirichlet([1] * classes))
    )
    outputs = random.normal(size=(len(labels), classes)) + np.eye(classes)[labels]
    if with_ties:
        outputs = outputs[random.integers(7, size=len(labels))]
    chances, is_class = softmax(outputs, axis=1), np.eye(classes)[labels]
    rarer = seed % 2
    if classes == 2:
        is_class, ranked = is_class[:, rarer], chances[:, rarer]
    else:
        ranked = chances
    assert measures(outputs, labels, described(classes, rarer)) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, outputs.argmax(1)),
            "loss": metrics.log_loss(labels, chances),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, outputs.argmax(1)),
            "auroc": metrics.roc_auc_score(is_class, ranked),
            "average_precision": metrics.average_precision_score(is_class, ranked),
        }
    )


def test_a_regression_has_scikit_learns_scores_in_the_targets_units():
    outputs, labels = np.random.default_rng(0).normal(size=(2, 50))
    pair = 300 + 40 * labels, 300 + 40 * outputs
    assert measures(outputs[:, None], labels, PRICES) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(*pair),
            "loss": metrics.mean_squared_error(*pair),
            "mae": metrics.mean_absolute_error(*pair),
            "r2": metrics.r2_score(*pair),
        }
    )


def test_confident_outputs_keep_their_order_where_probabilities_would_tie():
    outputs = np.array([[0, 100], [0, 90], [0, 80], [0, 70]], np.float32)
    assert measures(outputs, np.array([1, 0, 0, 0]), described(2))["auroc"] == 1


def test_a_class_without_a_test_example_is_left_out_and_one_class_alone_has_no_auroc():
    outputs = np.log([[0.6, 0.1, 0.3], [0.5, 0.1, 0.4], [0.3, 0.1, 0.6]])
    found = measures(outputs, np.array([0, 2, 2]), described(3))
    assert (found["balanced_accuracy"], found["auroc"]) == (0.75, 1)
    alone = measures(outputs, np.array([2, 2, 2]), described(3))
    assert alone["auroc"] is alone["average_precision"] is None
    assert measures(outputs[:, :1], np.ones(3), PRICES)["r2"] is None


def influences(score, count):
    """How a score changes as one example gains weight, by finite differences."""
    steps = 1e-6 * np.eye(count)
    return count * np.array([score(1 + step) - score(1 - step) for step in steps]) / 2e-6


@pytest.mark.parametrize(
    ("measure", "score"),
    [
        ("mae", metrics.mean_absolute_error),
        ("rmse", metrics.root_mean_squared_error),
        ("loss", metrics.mean_squared_error),
        ("r2", metrics.r2_score),
    ],
)
def test_a_regressions_examples_have_their_influence(measure, score):
    labels, noise = np.random.default_rng(0).normal(size=(2, 30))
    pair = 300 + 40 * labels, 300 + 40 * (labels + noise)
    by_example = task_of(PRICES).metric(f"test_{measure}").by_example
    values = by_example((labels + noise)[:, None], labels, PRICES)
    expected = influences(lambda weights: score(*pair, sample_weight=weights), 30)
    assert values - score(*pair) == pytest.approx(expected, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("with_ties", [False, True])
@pytest.mark.parametrize(
    ("measure", "score"),
    [
        ("balanced_accuracy", lambda y, s, **w: metrics.balanced_accuracy_score(y, s > 0, **w)),
        ("auroc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
    ],
)
def test_a_classs_examples_have_their_influence_up_to_a_constant(measure, score, with_ties):
    labels = np.arange(30) % 3 // 2
    odds = (labels + np.random.default_rng(0).normal(size=30)).round(0 if with_ties else 9) - 0.25
    outputs, data = np.stack([0 * odds, odds], axis=1), described(2, rarer=1)
    values = task_of(data).metric(f"test_{measure}").by_example(outputs, labels, data)
    expected = influences(lambda weights: score(labels, odds, sample_weight=weights), 30)
    assert values.mean() == pytest.approx(score(labels, odds))
    for label in (0, 1):
        assert np.ptp((values - expected)[labels == label]) < 1e-4


@pytest.mark.parametrize("measure", ["balanced_accuracy", "auroc", "average_precision"])
def test_the_only_example_of_its_class_still_has_a_score_of_its_own(measure):
    labels, data = np.arange(10) // 9, described(2, rarer=1)
    by_example = task_of(data).metric(f"test_{measure}").by_example
    found, missed = (by_example(np.outer(odds * labels, [0, 1]), labels, data) for odds in (1, -1))
    assert np.var(found - missed) > 0.5
