"""The norms of a network's weights, its classification margin, and what rescaling does to them."""

import math
from dataclasses import astuple, dataclass, fields
from math import nan

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from parambudget.inside.measures import CLASSIFICATION_MARGIN_PERCENTILE, RESCALING_FACTORS
from parambudget.inside.trained import Row, TrainedRuns, table_of
from parambudget.learners.builders.mlp import with_shortcut
from parambudget.learners.families import family_of
from parambudget.records.datasets import EVALUATION_BATCH, Split
from parambudget.records.histories import Arrays
from parambudget.records.specs import RunSpec


@dataclass(frozen=True)
class Norms:
    l2_norm: float
    # These two are defined only for a chain of matrices: an MLP without layer norm.
    spectral_product: float = nan
    path_norm: float = nan


NORMS = tuple(field.name for field in fields(Norms))


def norms_table(trained: TrainedRuns) -> pd.DataFrame:
    rows: list[Row] = []
    for run in trained.sound_runs:
        with trained.opened(run) as network:
            norms, margin = norms_of(network, run.spec), nan
            if trained.task.counts_right_answers:
                margin = classification_margin(network, trained.trained_on(run))
        per_margin = norms.path_norm / margin if margin > 0 else nan
        rows.append((run, (*astuple(norms), margin, per_margin)))
    return table_of(rows, [*NORMS, "margin", "path_norm_per_margin"])


@torch.no_grad()
def norms_of(network: nn.Module, spec: RunSpec) -> Norms:
    trained = (tensor for tensor in network.parameters() if tensor.requires_grad)
    l2_norm = math.sqrt(sum(tensor.double().square().sum().item() for tensor in trained))
    if not family_of(spec).is_dense or spec.layer_norm:
        return Norms(l2_norm)
    layers = [module for module in network.children() if isinstance(module, nn.Linear)]
    # For each unit, the sum over the paths that reach it of their squared weights' product.
    paths, product = torch.ones(layers[0].in_features, dtype=torch.float64), 1.0
    for number, layer in enumerate(layers):
        weight = layer.weight.double()
        has_shortcut = spec.residual and 0 < number < len(layers) - 1
        stretch = torch.linalg.matrix_norm(weight, 2).item()
        product *= stretch + 1 if has_shortcut else stretch
        through = weight.square() @ paths + layer.bias.double().square()
        paths = with_shortcut(through, paths) if has_shortcut else through
    return Norms(l2_norm, product, paths.sum().sqrt().item())


def classification_margin(network: nn.Module, examples: Split) -> float:
    """A low percentile of the label's output minus the largest other output."""
    outputs, labels = outputs_on(network, examples), torch.from_numpy(examples.labels)[:, None]
    margins = outputs.gather(1, labels)[:, 0] - outputs.scatter(1, labels, -math.inf).amax(1)
    return float(np.percentile(margins.numpy(), CLASSIFICATION_MARGIN_PERCENTILE))


@torch.no_grad()
def outputs_on(network: nn.Module, examples: Split) -> Tensor:
    batches = torch.from_numpy(examples.inputs).split(EVALUATION_BATCH)
    return torch.cat([network(batch) for batch in batches]).double()


def rescaled(weights: Arrays, factor: float) -> Arrays:
    """Rescale every second unit of the first layer, which leaves the network's function as it is.

    Rescaling all of its units would not change the spectral product.
    """
    changed = {name: array.copy() for name, array in weights.items()}
    changed["0.weight"][::2] *= factor
    changed["0.bias"][::2] *= factor
    changed["2.weight"][:, ::2] /= factor
    return changed


def rescaling_table(trained: TrainedRuns) -> pd.DataFrame:
    rows: list[Row] = []
    test = trained.data.test
    for run in trained.piecewise_linear_runs:
        # A shortcut would carry a unit's rescaled output past the weights that undo it.
        if run.spec.residual:
            continue
        weights = trained.weights(run)
        with trained.opened(run, weights) as network:
            before = outputs_on(network, test)
        for factor in RESCALING_FACTORS:
            with trained.opened(run, rescaled(weights, factor)) as network:
                after, norms = outputs_on(network, test), norms_of(network, run.spec)
            new, old = (trained.task.predictions(outputs.numpy()) for outputs in (after, before))
            changed = int((new != old).sum())
            largest = (after - before).abs().max().item()
            rows.append((run, (factor, *astuple(norms), changed, largest)))
    return table_of(rows, ["factor", *NORMS, "changed_predictions", "largest_output_change"])
