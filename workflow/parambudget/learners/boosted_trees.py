"""Gradient-boosted trees as an architecture, by LightGBM.

It was chosen for being three times as fast as scikit-learn's on small tables, and a small install.
"""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from parambudget.learners.estimators import logits_among
from parambudget.learners.interface import Estimator, Fit, balancing_weights, seed_of
from parambudget.records.datasets import Dataset, Grid
from parambudget.records.specs import RunSpec
from parambudget.system.errors import InputError
from parambudget.system.machine import installed_version
from parambudget.tasks import task_of

MOST_ROUNDS, PATIENCE = 10_000, 50
# In the validation loss. Trees that fit their training part exactly would creep on for ever.
_LEAST_GAIN = 1e-5


class BoostedTrees(Estimator):
    title = "LightGBM"
    stops_early = True

    def fit(self, spec: RunSpec, data: Dataset) -> Fit:
        try:
            import lightgbm  # late, since it takes two seconds
        except OSError as error:
            raise InputError(
                f"LightGBM cannot be loaded ({error}). On Debian or Ubuntu, install libgomp1."
            ) from error

        train, validation = data.train, data.parts["validation"]
        settings: dict[str, Any] = dict(spec.model.options)
        settings |= {"seed": seed_of(spec), "bagging_freq": 1, "verbosity": -1}
        settings |= {"num_threads": 1, "deterministic": True, "force_col_wise": True}
        is_classifier = task_of(data.description).counts_right_answers
        if not is_classifier:
            settings["objective"] = "l2"
        elif data.description.outputs == 2:
            settings["objective"] = "binary"
        else:
            settings |= {"objective": "multiclass", "num_class": data.description.outputs}

        trained, validated = (
            lightgbm.Dataset(part.inputs, part.labels, weight=balancing_weights(spec, data, part))
            for part in (train, validation)
        )
        stopping = lightgbm.early_stopping(PATIENCE, verbose=False, min_delta=_LEAST_GAIN)
        began = time.perf_counter()
        try:
            trees = lightgbm.train(
                settings, trained, MOST_ROUNDS, [validated], callbacks=[stopping]
            )
        except lightgbm.basic.LightGBMError as error:
            raise InputError(
                f"LightGBM cannot fit {len(train.labels):,} examples with these `arguments` "
                f"({str(error).strip()}). Change them, or give it more examples."
            ) from error
        seconds = time.perf_counter() - began
        outputs = np.asarray(trees.predict(data.test.inputs, num_threads=1))
        outputs = outputs.reshape(len(outputs), -1)
        if is_classifier:
            if outputs.shape[1] == 1:
                outputs = np.hstack([1 - outputs, outputs])
            seen = np.unique(train.labels)
            outputs = logits_among(outputs[:, seen], seen, data.description)
        return Fit(outputs, rounds=trees.best_iteration, seconds=seconds)

    def library(self, spec: RunSpec) -> str:
        return f"LightGBM {installed_version('lightgbm')}"

    def methods_text(self, grids: Sequence[Grid]) -> str:
        return (
            f"Boosted trees are LightGBM's. They stop after {PATIENCE} rounds without a lower "
            f"validation loss, or after {MOST_ROUNDS:,}, and keep the round with the lowest."
        )
