"""Which runs train in lanes, and how many at once. Planning reads this, so it imports no Numba."""

from typing import Protocol

from parambudget.learners.mlp import size_from_widths
from parambudget.records.specs import RunSpec

MOST_LANES = 16  # The float32 values in a cache line, and in the widest vector register.
# More runs keep the lanes fuller as some stop early, but each holds a lock file open, and macOS
# allows a process 256 files.
MOST_RUNS = 13 * MOST_LANES

# Beyond these sizes, the lanes gain too little over matrix products.
_MOST_PARAMETERS = 10_000
_MOST_INPUTS = 256
# A lone run takes as long as a full vector. Up to so many parameters × examples, that costs at most
# about a tenth of a second in an epoch.
_MOST_WORK = 100_000_000


class Sizes(Protocol):
    """A dataset's `Description`, or its `DataSource`."""

    @property
    def inputs(self) -> int: ...

    @property
    def outputs(self) -> int: ...

    @property
    def train_examples(self) -> int: ...


def suits_lanes(spec: RunSpec, data: Sizes) -> bool:
    """This depends on nothing but the run, since the two kernels round differently."""
    if not spec.suits_fast_engine or data.inputs > _MOST_INPUTS:
        return False
    count = size_from_widths(spec.widths, data.inputs, data.outputs, spec.layer_norm).parameters
    return count <= _MOST_PARAMETERS and count * data.train_examples <= _MOST_WORK
