"""The kernel for small networks, which trains one in each lane of a vector.

Every number of the network is a vector, so narrow layers waste nothing. No operation crosses lanes,
so a run's results do not depend on the runs beside it.
"""

from collections.abc import Mapping

import numpy as np

from parambudget.records.specs import RunSpec
from parambudget.training.fast.buffer import Floats, Layout, aligned_zeros
from parambudget.training.fast.compiling import compiled, inner
from parambudget.training.fast.draws import Rows
from parambudget.training.fast.kernel import BLOCK, Block, Doubles, Numbers
from parambudget.training.fast.lane_layers import (
    CHUNK,
    VALUES,
    WIDTH,
    WORK,
    Work,
    backward,
    forward,
    work_for,
)
from parambudget.training.fast.losses import measure_in_lanes
from parambudget.training.fast.vectors import LANES, load, store, vector


class Lanes:
    lanes = LANES

    def __init__(
        self,
        spec: RunSpec,
        sizes: tuple[int, ...],
        loss: int,
        inputs: Mapping[str, Floats],
        labels: Floats,
    ) -> None:
        self.layout = Layout(sizes, sizes, spec.layer_norm)
        self._loss, self._inputs, self._labels, self._outputs = loss, inputs, labels, sizes[-1]
        self._work = work_for(spec, sizes)
        self._gradients = aligned_zeros(self.layout.length, LANES)

    def outputs(self, weights: Floats, part: str, rows: Rows) -> Floats:
        outputs = np.empty((len(rows), self._outputs, LANES), np.float32)
        _outputs(self._work, weights, self._inputs[part], rows, outputs)
        return outputs

    def gradients(
        self, block: Block, rows: Rows, start: int, counts: Numbers, totals: Doubles
    ) -> Floats:
        batch = self._inputs["train"], self._labels, rows, start, counts
        _gradients(self._work, block, batch, self._loss, totals, self._gradients)
        return self._gradients


@inner
def _gather(values: Floats, inputs: Floats, rows: Rows, first: int, count: int) -> None:
    width = np.uintp(inputs.shape[1])  # Unsigned, which spares a test for a negative index.
    for i in range(count):
        for lane in range(LANES):
            row, at = rows[first + i, lane], np.uintp(i) * width
            for j in range(width):
                values[at + j, lane] = inputs[row, j]


@compiled(f"void({WORK}, f4[:, ::1], f4[:, ::1], u4[:, ::1], f4[:, :, ::1])")
def _outputs(work: Work, weights: Floats, inputs: Floats, rows: Rows, outputs: Floats) -> None:
    plan, values, _, _, _ = work
    width, none = plan[-1, WIDTH], np.empty(0, np.int64)
    for first in range(0, len(rows), CHUNK):
        count = min(CHUNK, len(rows) - first)
        _gather(values, inputs, rows, first, count)
        forward(work, count, weights, (np.empty(0), none, first, none))
        for i in range(count * width):
            store(outputs, first * width + i, load(values, plan[-1, VALUES] + i))


_BATCH = "Tuple((f4[:, ::1], f4[::1], u4[:, ::1], intp, intp[::1]))"


@compiled(f"void({WORK}, {BLOCK}, {_BATCH}, intp, f8[:, ::1], f4[:, ::1])")
def _gradients(
    work: Work,
    block: Block,
    batch: tuple[Floats, Floats, Rows, int, Numbers],
    loss: int,
    totals: Doubles,
    gradients: Floats,
) -> None:
    plan, values, _, _, _ = work
    weights, class_weights, dropout, keys = block
    inputs, labels, rows, start, counts = batch
    width, last_places = plan[-1, WIDTH], np.empty(LANES, np.intp)
    for lane in range(LANES):
        last_places[lane] = start + counts[lane] - 1
    for i in range(len(gradients)):
        store(gradients, i, vector(0))
    for first in range(0, len(rows), CHUNK):
        count = min(CHUNK, len(rows) - first)
        _gather(values, inputs, rows, first, count)
        forward(work, count, weights, (dropout, keys, start + first, last_places))
        outputs = values[plan[-1, VALUES] : plan[-1, VALUES] + count * width]
        measure_in_lanes(loss, outputs, width, labels, rows, first, counts, class_weights, totals)
        backward(work, count, weights, gradients)
