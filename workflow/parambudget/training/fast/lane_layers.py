"""The passes through a small network in every lane, for one chunk of a batch."""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from parambudget.records.specs import RunSpec
from parambudget.training.fast.activations import ACTIVATIONS, activate
from parambudget.training.fast.buffer import Floats, aligned_zeros
from parambudget.training.fast.compiling import inner
from parambudget.training.fast.draws import dropout_factor
from parambudget.training.fast.kernel import NORM_EPSILON, Doubles, Numbers
from parambudget.training.fast.products import product
from parambudget.training.fast.vectors import LANES, fused, load, root, store, vector

# So many examples pass through the network at a time, which keeps their values in the cache.
CHUNK = 16

# The columns of a network's plan, which has a row for the inputs and one for each layer. The places
# of its values and its weights are counted in vectors.
WIDTH, VALUES, _WEIGHTS, _SHORTCUT, _IS_NORMED, _ACTIVATION, _EARLIER_UNITS = range(7)

# The plan, every layer's values and their slopes, and the values and scales of layer norm.
Work = tuple[Numbers, Floats, Floats, Floats, Floats]
WORK = "Tuple((intp[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1]))"
# The lanes' rates and keys, the chunk's place in the epoch's order, and each lane's last place.
Dropout = tuple[Doubles, NDArray[np.int64], int, Numbers]


def work_for(spec: RunSpec, sizes: tuple[int, ...]) -> Work:
    plan = np.zeros((len(sizes), 7), np.intp)
    plan[:, WIDTH] = sizes
    plan[1:, VALUES] = list(accumulate(CHUNK * size for size in sizes[:-1]))
    plan[2:, _EARLIER_UNITS] = list(accumulate(spec.widths))
    plan[1:-1, _IS_NORMED] = spec.layer_norm
    plan[1:-1, _ACTIVATION] = ACTIVATIONS.index(spec.activation)
    if spec.residual:
        plan[2:-1, _SHORTCUT] = np.minimum(spec.widths[:-1], spec.widths[1:])
    # A layer's matrix is followed by its bias, and by any gain and bias of its layer norm.
    plan[2:, _WEIGHTS] = np.cumsum((plan[:-2, WIDTH] + 1 + 2 * spec.layer_norm) * spec.widths)
    values, slopes, normalised = aligned_zeros(3, CHUNK * sum(sizes), LANES)
    return plan, values, slopes, normalised, aligned_zeros(CHUNK * len(sizes), LANES)


@inner
def forward(work: Work, count: int, weights: Floats, dropout: Dropout) -> None:
    """Work out every layer's values for the first `count` examples, from those of the inputs."""
    plan, values, slopes, _, _ = work
    for layer in range(1, len(plan)):
        inputs, width = plan[layer - 1, WIDTH], plan[layer, WIDTH]
        matrix, own = plan[layer, _WEIGHTS], plan[layer, VALUES]
        product(
            (count, inputs, width),
            (values, plan[layer - 1, VALUES], inputs, 1),
            (weights, matrix, width, 1),
            (weights, matrix + inputs * width, 0, 1),
            (values, own, width, 1),
        )
        if layer == len(plan) - 1:
            return
        if plan[layer, _IS_NORMED]:
            _normalise(work, layer, count, weights)
        activate(plan[layer, _ACTIVATION], values, slopes, own, own + count * width)
        if dropout[0].any():
            _drop(work, layer, count, dropout)
        _add(work, layer - 1, layer, count, plan[layer, _SHORTCUT])


@inner
def backward(work: Work, count: int, weights: Floats, gradients: Floats) -> None:
    """Add to the gradients, once the last layer's values have become the loss's gradient.

    The same happens to each earlier layer's values, and its slopes become the gradient of its sums.
    """
    plan, values, slopes, _, _ = work
    zeros = slopes, 0, 0, 0  # The inputs have no slopes.
    for layer in range(len(plan) - 1, 0, -1):
        inputs, width = plan[layer - 1, WIDTH], plan[layer, WIDTH]
        matrix, own, before = plan[layer, _WEIGHTS], plan[layer, VALUES], plan[layer - 1, VALUES]
        is_last = layer == len(plan) - 1
        for i in range(own, own + count * width):
            store(slopes, i, load(values, i) if is_last else load(values, i) * load(slopes, i))
        if plan[layer, _IS_NORMED]:
            _normalise_backward(work, layer, count, weights, gradients)
        deltas, of_matrix = (slopes, own, width, 1), (gradients, matrix, width, 1)
        product((inputs, count, width), (values, before, 1, inputs), deltas, of_matrix, of_matrix)
        for j in range(width):
            total = load(gradients, matrix + inputs * width + j)
            for i in range(count):
                total += load(slopes, own + i * width + j)
            store(gradients, matrix + inputs * width + j, total)
        if layer > 1:
            transposed = weights, matrix, 1, width
            product((count, width, inputs), deltas, transposed, zeros, (values, before, inputs, 1))
            _add(work, layer, layer - 1, count, plan[layer, _SHORTCUT])


@inner
def _add(work: Work, source: int, target: int, count: int, units: int) -> None:
    """Take a shortcut: add the values of one layer's first units to those of another."""
    plan, values, _, _, _ = work
    for i in range(count):
        own = plan[target, VALUES] + i * plan[target, WIDTH]
        other = plan[source, VALUES] + i * plan[source, WIDTH]
        for j in range(units):
            store(values, own + j, load(values, own + j) + load(values, other + j))


@inner
def _drop(work: Work, layer: int, count: int, dropout: Dropout) -> None:
    plan, values, slopes, _, _ = work
    rates, keys, place, last_places = dropout
    width, earlier, units = (
        plan[layer, WIDTH],
        plan[layer, _EARLIER_UNITS],
        plan[-1, _EARLIER_UNITS],
    )
    factors = np.empty((width, LANES), np.float32)
    for i in range(count):
        for lane in range(LANES):
            first = min(place + i, last_places[lane]) * units + earlier
            key, rate = keys[lane], rates[lane]
            for j in range(width):
                factors[j, lane] = dropout_factor(key, first + j, rate)
        for j in range(width):
            at = plan[layer, VALUES] + i * width + j
            store(values, at, load(values, at) * load(factors, j))
            store(slopes, at, load(slopes, at) * load(factors, j))


@inner
def _normalise(work: Work, layer: int, count: int, weights: Floats) -> None:
    """Layer norm (Ba et al., 2016)."""
    plan, values, _, normalised, scales = work
    width = plan[layer, WIDTH]
    gain = plan[layer + 1, _WEIGHTS] - 2 * width
    for i in range(count):
        row = plan[layer, VALUES] + i * width
        total = squares = vector(0)
        for j in range(width):
            total += load(values, row + j)
        mean = total / width
        for j in range(width):
            deviation = load(values, row + j) - mean
            squares = fused(deviation, deviation, squares)
        scale = 1 / root(squares / width + NORM_EPSILON)
        store(scales, layer * CHUNK + i, scale)
        for j in range(width):
            value = (load(values, row + j) - mean) * scale
            store(normalised, row + j, value)
            shift = load(weights, gain + width + j)
            store(values, row + j, fused(value, load(weights, gain + j), shift))


@inner
def _normalise_backward(
    work: Work, layer: int, count: int, weights: Floats, gradients: Floats
) -> None:
    plan, _, deltas, normalised, scales = work
    width = plan[layer, WIDTH]
    gain = plan[layer + 1, _WEIGHTS] - 2 * width
    for i in range(count):
        row = plan[layer, VALUES] + i * width
        mean = along = vector(0)
        for j in range(width):
            delta, value = load(deltas, row + j), load(normalised, row + j)
            store(gradients, gain + j, fused(delta, value, load(gradients, gain + j)))
            store(gradients, gain + width + j, delta + load(gradients, gain + width + j))
            delta *= load(weights, gain + j)
            mean, along = mean + delta, fused(delta, value, along)
        mean, along, scale = mean / width, along / width, load(scales, layer * CHUNK + i)
        for j in range(width):
            delta = load(deltas, row + j) * load(weights, gain + j)
            store(deltas, row + j, scale * (delta - mean - load(normalised, row + j) * along))
