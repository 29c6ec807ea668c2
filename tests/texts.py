"""Texts for the tests, and plans of studies on them."""

from pathlib import Path

import numpy as np

from parambudget.data.prepared import data_for
from parambudget.data.reading import read_planned
from parambudget.planning.planner import make_plan
from parambudget.study.reading import read_study, write_mapping
from tests.in_process import without_child_processes

TEXT = {"path": "plays.txt", "task": "language_model", "context": 8}
GPT = {"family": "transformer", "depth": 2, "budget": 3000}


def prose(size, seed=0):
    """Words at random, so that no passage comes twice."""
    chance = np.random.default_rng(seed)
    words = chance.choice(["to", "be", "or", "not", "<b>", "=that", "is\n"], size // 2)
    return " ".join(words).encode()[:size]


def study_of(dataset=(), architectures=None, **settings):
    defaults = {"seeds": 1, "training": {"steps": 3, "learning_rate": 0.01}}
    study = {"name": "text", "dataset": TEXT | dict(dataset)} | defaults | settings
    write_mapping(study | {"architectures": architectures or {"gpt": GPT}}, Path("study.yaml"))
    return read_study([Path("study.yaml")], {})


def plan_of(*arguments, **settings):
    with without_child_processes():
        return make_plan(study_of(*arguments, **settings))


def data_of(source):
    return data_for(source, read_planned(source))


def bytes_of(part, data, draw=None):
    """The inputs and the labels of each window."""
    places, alphabet = np.arange(len(part.labels)), np.array(data.description.classes, np.uint8)
    inputs, labels = part.examples(places, None if draw is None else np.full(len(places), draw))
    return [
        (alphabet[x[y >= 0]].tobytes(), alphabet[y[y >= 0]].tobytes())
        for x, y in zip(inputs, labels, strict=True)
    ]


def joined(part, data):
    return b"".join(labels for _, labels in bytes_of(part, data))
