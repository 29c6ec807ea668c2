from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from parambudget.analysis.convergence import step_curve
from parambudget.training.loop import thinned_curve
from tests.samples import MNIST_DESCRIPTION, made_up_record, make_spec


def record_of(answers, batch_size):
    """From whether each example of each epoch was right, in the order of training."""
    epochs, examples = answers.shape
    record = made_up_record(make_spec(epochs=epochs, batch_size=batch_size), 0.9, [0.9] * epochs)
    correct = np.add.reduceat(answers.astype(int), range(0, examples, batch_size), axis=1)
    history = [
        replace(epoch, curve=thinned_curve(correct[i], i + 1))
        for i, epoch in enumerate(record.history)
    ]
    data = replace(MNIST_DESCRIPTION, train_examples=examples)
    return replace(record, data=data, history=tuple(history))


@given(st.integers(1, 3000), st.integers(1, 4), st.integers(1, 1500))
def test_each_point_is_the_accuracy_of_the_latest_examples(examples, epochs, batch_size):
    answers = np.random.default_rng(0).random((epochs, examples)) < 0.7
    record = record_of(answers, batch_size)
    ends = [*range(batch_size, examples, batch_size), examples]
    seen = {0: 0}  # at each recorded step
    for number, epoch in enumerate(record.history):
        seen |= {number * len(ends) + s: number * examples + ends[s - 1] for s in epoch.curve.steps}
    expected = {}
    for step, end in seen.items():
        if starts := [start for start in seen.values() if end - start >= min(1000, examples)]:
            expected[step] = answers.ravel()[starts[-1] : end].mean()
    curve = step_curve(record)
    assert dict(zip(curve.steps, curve.accuracies, strict=True)) == expected
    assert curve.steps[-1] == epochs * len(ends)


def test_early_steps_are_all_recorded_and_later_ones_within_three_percent():
    steps = step_curve(record_of(np.ones((20, 60_000), bool), 64)).steps
    assert steps[:49].tolist() == list(range(16, 65))
    assert (steps[49:] / steps[48:-1]).max() == 1 + 1 / 32
    assert len(steps) < 350


def test_the_threshold_is_met_once_a_whole_window_is_good_enough():
    answers = np.arange(6000)[None] >= 2000
    answers[0, :300] = True  # a lucky start is no convergence
    curve = step_curve(record_of(answers, 100))
    assert [curve.first_at(t) for t in (0.3, 0.9, 0.91, 1.01)] == [10, 29, 30, None]
