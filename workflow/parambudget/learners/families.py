"""The table of families, and the learner and the network of any run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from parambudget.learners import cnn, decoder, mlp, own, transformer, window_mlp
from parambudget.learners.boosted_trees import BoostedTrees
from parambudget.learners.estimators import ESTIMATORS
from parambudget.learners.interface import Estimator, Family, Learner
from parambudget.learners.own_estimator import UsersEstimator
from parambudget.records.datasets import Array, Description
from parambudget.records.histories import Arrays, State
from parambudget.records.specs import Model, RunSpec, Size, kind_of
from parambudget.study.architectures import family_name

if TYPE_CHECKING:
    from torch import nn

# Each under the name of its module. The report describes them in this order.
FAMILIES: dict[str, Family] = {
    "mlp": mlp.Mlp(),
    "cnn": cnn.Cnn(),
    "transformer": transformer.PatchTransformer(),
    "decoder": decoder.Decoder(),
    "window_mlp": window_mlp.WindowMlp(),
    "own": own.UsersModel(),
}
# Likewise the estimators that an architecture can be.
ESTIMATOR_FAMILIES: dict[str, Estimator] = {
    "boosted_trees": BoostedTrees(),
    "own_estimator": UsersEstimator(),
}
LEARNERS: dict[str, Learner] = {**FAMILIES, **ESTIMATOR_FAMILIES}  # that an architecture can be


def learner_of(spec: RunSpec) -> Learner:
    return ESTIMATORS.get(spec.model.kind) or LEARNERS[spec.model.kind]


def estimator_of(spec: RunSpec) -> Estimator:
    return (ESTIMATOR_FAMILIES | ESTIMATORS)[spec.model.kind]


def family_named(name: str) -> Family:
    """Look up a family as the tables name it: by its name, or by a user's import path."""
    return FAMILIES[Model(name).kind]


def learner_for(architecture: object, on_a_text: bool) -> Learner:
    return LEARNERS[kind_of(family_name(architecture), on_a_text)]


def family_for(architecture: object, on_a_text: bool) -> Family:
    return FAMILIES[kind_of(family_name(architecture), on_a_text)]


def family_of(spec: RunSpec) -> Family:
    return FAMILIES[spec.model.kind]


def first_state(spec: RunSpec, data: Description, train_inputs: Array | None = None) -> State:
    return State(family_of(spec).initial_weights(spec, data, train_inputs), optimizer={})


def network_with(
    weights: Arrays, spec: RunSpec, data: Description, code_folder: Path = Path()
) -> nn.Module:
    return family_of(spec).network_with(weights, spec, data, code_folder)


def size_of(spec: RunSpec, inputs: int, outputs: int) -> Size:
    return family_of(spec).size(spec, inputs, outputs)
