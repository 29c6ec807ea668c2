"""Runs of any family, on small made-up data."""

import math
from unittest.mock import patch

import numpy as np

from parambudget.data.source import DataSource
from parambudget.inside.planning import require_measurable
from parambudget.planning import planner
from parambudget.records.datasets import Dataset, Description, Grid, Split
from parambudget.study.model import Study

IMAGES, SEQUENCES = Grid(2, (9, 14)), Grid(3, (15,), channels_last=True)


def random_data(grid, train=50, test=20, classes=3):
    inputs, random = math.prod(grid.shape), np.random.default_rng(0)
    parts = (
        Split(random.normal(size=(n, inputs)).astype(np.float32), random.integers(classes, size=n))
        for n in (train, test)
    )
    return Dataset(Description(train, test, inputs, tuple(range(classes)), None), *parts)


def plan_on(grid, architectures, classes=3, **settings):
    study = Study.model_validate({"name": "trial", "architectures": architectures} | settings)
    inputs = math.prod(grid.shape) if grid else 5
    source = DataSource("things", {}, inputs, None, 70, 20, classes, grid=grid)
    with patch.object(planner, "find_source", return_value=source):
        plan = planner.make_plan(study)
    require_measurable(plan)
    return plan


def run_on(grid, architecture, **training):
    training = {"epochs": 2, "batch_size": 16} | training
    return plan_on(grid, {"net": architecture}, seeds=1, training=training).runs[0]
