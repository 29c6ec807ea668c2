"""What architectures are compared on. A name is a column of runs.csv and a key of the margins."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    name: str
    words: str
    higher_is_better: bool
    is_share: bool  # of test examples; otherwise a number of steps, in which they play no part


METRICS = {
    metric.name: metric
    for metric in (
        Metric("test_accuracy", "test accuracy", higher_is_better=True, is_share=True),
        Metric("gap", "overfitting gap", higher_is_better=False, is_share=True),
        Metric("steps_to_threshold", "steps to threshold", higher_is_better=False, is_share=False),
    )
}
