"""scikit-learn's MLP, in float32 and without its default penalty."""

import numpy as np
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from benchmarks.ways import NextEpoch
from parambudget.records.datasets import Dataset
from parambudget.records.specs import RunSpec


def mlp_classifier(spec: RunSpec, data: Dataset) -> NextEpoch:
    threadpool_limits(1)
    model = MLPClassifier(
        spec.widths,
        alpha=0,
        batch_size=spec.batch_size,
        learning_rate_init=spec.learning_rate,
        random_state=np.random.RandomState(spec.seed),
    )
    classes = np.arange(len(data.description.classes))
    inputs, labels = data.train.inputs, data.train.labels
    return lambda: float(model.partial_fit(inputs, labels, classes=classes).loss_)
