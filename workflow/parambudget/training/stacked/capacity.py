"""How many runs fit into one stack. Planning reads this, so it imports no torch."""

from parambudget.learners.mlp import layer_sizes, parameter_count
from parambudget.records.datasets import EVALUATION_BATCH, Description
from parambudget.records.specs import RunSpec

# Each run holds a lock file open, and a process may often have only 1,024 files.
MOST_RUNS = 500
# A stack's checkpoints pass through the host's memory, at 12 bytes for each parameter.
MOST_PARAMETERS = 100_000_000
# Each split is a copy of the data. This much fits into the share of a GPU that is held in reserve.
_MOST_BYTES_OF_SPLITS = 250_000_000

_USABLE_SHARE = 0.8


def stack_size(spec: RunSpec, data: Description, free_bytes: int) -> int:
    fitting = (int(_USABLE_SHARE * free_bytes) - data_bytes(data)) // run_bytes(spec, data)
    parameters = parameter_count(layer_sizes(spec, data), spec.layer_norm)
    return max(1, min(fitting, MOST_RUNS, MOST_PARAMETERS // parameters))


def most_splits(data: Description) -> int:
    return max(1, _MOST_BYTES_OF_SPLITS // data_bytes(data))


def data_bytes(data: Description) -> int:
    return (data.train_examples + data.test_examples) * (4 * data.inputs + 8)


def run_bytes(spec: RunSpec, data: Description) -> int:
    """A generous estimate of one run's memory: it adds up what is never needed at once."""
    sizes = layer_sizes(spec, data)
    parameters = parameter_count(sizes, spec.layer_norm)
    batch = min(spec.batch_size, data.train_examples)
    # Layer norm, dropout and shortcuts copy a layer's outputs, and dropout's draws have 64 bits.
    copies = 1 if spec.is_plain else 4
    kept = 3 * parameters  # The weights, and Adam's two moments.
    step = 4 * parameters + batch * (sizes[0] + 4 * copies * sum(sizes[1:]))
    evaluation = EVALUATION_BATCH * (2 * sizes[0] + 3 * copies * max(sizes[1:]) + 6 * sizes[-1])
    # Three steps hold memory: the CUDA graphs of a full and of a last batch, and their warm-up.
    floats = kept + 3 * step + evaluation
    # The outputs for a whole part are held twice: batch by batch, and joined. The size of a
    # validation part is not known here, so the training part's stands in for it.
    validation_examples = data.train_examples if spec.patience else 0
    floats += 2 * sizes[-1] * max(data.test_examples, validation_examples)
    # These hold an epoch's order while it is sorted, and each step's count of right answers.
    integers = 8 * data.train_examples + data.train_examples // batch
    return 4 * floats + 8 * integers
