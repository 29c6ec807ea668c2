"""Which runs gain from a stack, and how many fit. Planning reads this, so it imports no torch."""

import math

from parambudget.learners.families import size_of
from parambudget.learners.interface import Network
from parambudget.learners.mlp import layer_sizes, parameter_count
from parambudget.records.datasets import EVALUATION_BATCH, Description
from parambudget.records.specs import MLP, Obstacles, RunSpec, Size

# Each run holds a lock file open, and a process may often have only 1,024 files.
MOST_RUNS = 500
# A stack's checkpoints pass through the host's memory, at 12 bytes for each parameter.
MOST_PARAMETERS = 100_000_000
# Each split is a copy of the data. This much fits into the share of a GPU that is held in reserve.
_MOST_BYTES_OF_SPLITS = 250_000_000

_USABLE_SHARE = 0.8

# The floats that torch's loops take at a time with the widest instructions, AVX-512.
VECTOR = 32
SCORED_AT_ONCE = 8 * VECTOR  # examples of each run, in a stack of modules

# A stack of modules saves the cost of calling torch, and none of the arithmetic. Up to these sizes
# of a batch's forward pass, a full stack was measured to be about twice as fast or more.
_MOST_FLOPS_ON_A_CPU, _MOST_ACTIVATIONS_ON_A_CPU, _MOST_PARAMETERS_ON_A_CPU = 1.5e6, 65_000, 25_000
# A stack of one run is slower than the reference engine, and studies of long runs have few of them.
_MOST_BATCHES_ON_A_CPU = 100
RUNS_ON_A_CPU = 64  # More would only outgrow the cache.
# These are estimates of the step that keeps a GPU busy for as long as torch takes to issue it.
_MOST_FLOPS_ON_A_GPU, _MOST_PARAMETERS_ON_A_GPU = 6e8, 2_000_000


OBSTACLES_OF_A_TEXT = Obstacles("it is a language model", "it is a language model")


class UnstackableError(Exception):
    """A network cannot be trained in a stack. The message says why, and starts with “it”."""


def in_whole_vectors(count: int) -> int:
    return VECTOR * math.ceil(count / VECTOR)


def obstacles_of(network: Network, batch_size: int, examples: int) -> Obstacles:
    """Nothing but the run itself decides on its engine, or its bits would depend on the study."""
    if network.model.context:
        return OBSTACLES_OF_A_TEXT
    found, by_size = network.obstacles, too_large(network.size, batch_size)
    by_length = ""
    if examples > _MOST_BATCHES_ON_A_CPU * batch_size:
        by_length = f"an epoch has over {_MOST_BATCHES_ON_A_CPU} batches"
    return Obstacles(found.on_cpu or by_size.on_cpu or by_length, found.on_gpu or by_size.on_gpu)


def too_large(size: Size, batch_size: int) -> Obstacles:
    length, reason = in_whole_vectors(batch_size), "its steps are too large to gain from a stack"
    is_small = (
        length * size.flops <= _MOST_FLOPS_ON_A_CPU
        and length * size.activations <= _MOST_ACTIVATIONS_ON_A_CPU
        and size.parameters <= _MOST_PARAMETERS_ON_A_CPU
    )
    fills_a_gpu = (
        length * size.flops > _MOST_FLOPS_ON_A_GPU or size.parameters > _MOST_PARAMETERS_ON_A_GPU
    )
    return Obstacles("" if is_small else reason, reason if fills_a_gpu else "")


def stack_size(spec: RunSpec, data: Description, free_bytes: int) -> int:
    fitting = (int(_USABLE_SHARE * free_bytes) - data_bytes(data)) // run_bytes(spec, data)
    parameters = size_of(spec, data.inputs, data.outputs).parameters
    return max(1, min(fitting, MOST_RUNS, MOST_PARAMETERS // parameters))


def most_splits(data: Description) -> int:
    return max(1, _MOST_BYTES_OF_SPLITS // data_bytes(data))


def data_bytes(data: Description) -> int:
    return (data.train_examples + data.test_examples) * (4 * data.inputs + 8)


def run_bytes(spec: RunSpec, data: Description) -> int:
    """A generous estimate of one run's memory: it adds up what is never needed at once."""
    if spec.model != MLP:
        return _module_bytes(spec, data)
    sizes = layer_sizes(spec, data)
    parameters = parameter_count(sizes, spec.layer_norm)
    batch = min(spec.batch_size, data.train_examples)
    # Layer norm, dropout and shortcuts copy a layer's outputs, and dropout's draws have 64 bits.
    copies = 1 if spec.is_plain else 4
    kept = 3 * parameters  # The weights, and Adam's two moments.
    step = 4 * parameters + batch * (sizes[0] + 4 * copies * sum(sizes[1:]))
    evaluation = EVALUATION_BATCH * (2 * sizes[0] + 3 * copies * max(sizes[1:]) + 6 * sizes[-1])
    # The CUDA graph and its warm-up each hold a step's memory, and a third share is to spare.
    floats = kept + 3 * step + evaluation
    # The outputs for a whole part are held twice: batch by batch, and joined. The size of a
    # validation part is not known here, so the training part's stands in for it.
    validation_examples = data.train_examples if spec.patience else 0
    floats += 2 * sizes[-1] * max(data.test_examples, validation_examples)
    # These hold an epoch's order while it is sorted, and each step's count of right answers.
    integers = 8 * data.train_examples + data.train_examples // batch
    return 4 * floats + 8 * integers


def _module_bytes(spec: RunSpec, data: Description) -> int:
    size = size_of(spec, data.inputs, data.outputs)
    examples = max(2 * min(spec.batch_size, data.train_examples), SCORED_AT_ONCE)
    floats = 10 * size.parameters + examples * (2 * data.inputs + 3 * size.activations)
    floats += 2 * data.outputs * max(data.test_examples, data.train_examples)
    return 4 * floats + 8 * 8 * data.train_examples
