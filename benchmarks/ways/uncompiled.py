"""The fastest way found without loops of our own to compile, as the bar for those loops.

Backpropagation is written out in NumPy, whose calls cost less than torch's, and torch's fused Adam
steps over one flat buffer with denormal numbers flushed.
"""

from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.ways import NextEpoch
from parambudget.learners.mlp import layer_sizes, random_weights
from parambudget.records.datasets import Dataset
from parambudget.records.specs import RunSpec
from parambudget.training.fast.buffer import Layout, aligned_zeros, whole_vectors


def written_out(spec: RunSpec, data: Dataset) -> NextEpoch:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    threadpool_limits(1)
    inputs, labels = np.asarray(data.train.inputs), np.asarray(data.train.labels)
    sizes = layer_sizes(spec, data.description)
    layout = Layout(sizes, (sizes[0], whole_vectors(sizes[1]), *sizes[2:]), layer_norm=False)
    buffers = aligned_zeros(4, layout.length)  # The weights, their gradients and Adam's moments.
    weights, gradients = map(layout.views, buffers[:2])  # Matrices and biases in turn.
    layout.write(buffers[0], list(random_weights(spec, data.description).values()))
    steps = np.zeros((), np.float32)
    # The kernel itself, without the Python that torch.optim wraps around it.
    adam_step = partial(
        torch._fused_adam_,
        *([torch.from_numpy(buffer)] for buffer in buffers),
        [],
        [torch.from_numpy(steps)],
        lr=spec.learning_rate,
        beta1=0.9,
        beta2=0.999,
        eps=1e-8,
        weight_decay=0.0,
        amsgrad=False,
        maximize=False,
    )
    random, ones = np.random.default_rng(spec.seed), np.ones(spec.batch_size, np.float32)

    def next_epoch() -> float:
        loss, correct, order = 0.0, 0, random.permutation(len(labels))
        for start in range(0, len(order), spec.batch_size):
            batch = order[start : start + spec.batch_size]
            values, right = [inputs.take(batch, axis=0)], (np.arange(len(batch)), labels[batch])
            for i in range(len(sizes) - 1):
                if i:
                    np.maximum(values[i], 0, out=values[i])
                values.append(values[-1] @ weights[2 * i] + weights[2 * i + 1])
            correct += int(np.count_nonzero(values[-1].argmax(axis=1) == right[1]))
            delta = np.exp(values[-1] - values[-1].max(axis=1, keepdims=True))
            delta /= delta.sum(axis=1, keepdims=True)
            loss -= np.log(delta[right]).sum()
            delta[right] -= 1
            delta /= len(batch)
            for i in reversed(range(len(sizes) - 1)):
                np.matmul(values[i].T, delta, out=gradients[2 * i])
                np.matmul(ones[: len(batch)], delta, out=gradients[2 * i + 1])
                if i:
                    delta = delta @ weights[2 * i].T
                    delta *= values[i] > 0
            steps[...] += 1
            adam_step()
        return float(loss) / len(labels)

    return next_epoch
