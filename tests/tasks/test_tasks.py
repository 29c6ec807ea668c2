"""The checks that every task must pass."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from parambudget.learners.estimators import ESTIMATORS
from parambudget.records.datasets import Description, Scaling
from parambudget.tasks import TASKS, task_of

RANDOM = np.random.default_rng(0)
# For each task: a description, labels, and PyTorch's own loss.
SAMPLES = {
    "classification": (
        Description(1, 40, 1, ("a", "b", "c"), None),
        RANDOM.integers(3, size=40),
        torch.nn.CrossEntropyLoss(),
    ),
    "regression": (
        Description(1, 40, 1, (), None, Scaling(300, 40)),
        RANDOM.normal(size=40).astype(np.float32),
        lambda outputs, labels: torch.nn.MSELoss()(outputs[:, 0], labels),
    ),
}
# A text keeps other outputs than its networks give, and has tests/tasks/test_language_model.py.
pytestmark = pytest.mark.parametrize("task", [TASKS[name] for name in SAMPLES], ids=SAMPLES)


def sample_of(task):
    data, labels, _ = SAMPLES[task.name]
    outputs = np.random.default_rng(1).normal(size=(len(labels), data.outputs))
    return outputs.astype(np.float32), labels, data


def test_it_is_found_by_its_data_or_its_name(task):
    assert task_of(SAMPLES[task.name][0]) is task
    assert all(task_of(replace(data, task=task.name)) is task for data, _, _ in SAMPLES.values())


def test_training_and_scoring_have_pytorchs_loss(task):
    outputs, labels, _ = sample_of(task)
    tensors = torch.from_numpy(outputs), torch.from_numpy(labels)
    expected = SAMPLES[task.name][2](*tensors).item()
    assert task.batch_loss(*tensors).item() == pytest.approx(expected)
    assert task.score_of(outputs, labels).loss == pytest.approx(expected)
    stacked = task.example_losses(*(torch.stack([each, each]) for each in tensors))
    assert stacked.mean(dim=1).tolist() == pytest.approx([expected] * 2)


def test_engines_and_outputs_count_the_same_right_answers(task):
    outputs, labels, _ = sample_of(task)
    right = int(task.are_right(torch.from_numpy(outputs), torch.from_numpy(labels)).sum())
    accuracy = task.mean_score(0, right, len(labels)).accuracy
    assert accuracy == task.score_of(outputs, labels).accuracy
    assert (accuracy is not None) == task.counts_right_answers


def test_every_test_metric_follows_from_the_outputs_and_is_the_mean_of_its_examples(task):
    outputs, labels, data = sample_of(task)
    scores = task.scores_of(outputs, labels, data)
    assert scores.keys() == {metric.measure for metric in task.test_metrics}
    for metric in task.test_metrics:
        by_example = metric.by_example(outputs.astype(float), labels, data)
        assert by_example.mean() == pytest.approx(scores[metric.measure])


def test_it_has_margins_and_baselines(task):
    assert all(metric.margin > 0 for metric in task.metrics)
    assert "trivial" in task.baselines
    assert set(task.baselines.values()) <= ESTIMATORS.keys()
