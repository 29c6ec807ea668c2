"""Planning's child process: it fits a user's model to its budget, and tries it in a stack."""

import random
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from parambudget.learners.builders.fitting import fit_or_refuse
from parambudget.learners.builders.generic import seed_generators, seeded_for_building
from parambudget.learners.builders.own import woken
from parambudget.learners.builders.python_state import are_equal
from parambudget.learners.builders.tracing import Operations
from parambudget.learners.cnn import CONVOLVES
from parambudget.learners.families import FAMILIES
from parambudget.learners.interface import Network
from parambudget.learners.own import FITS, REQUESTS, Fit, Request
from parambudget.learners.user_code import failure_of
from parambudget.records.datasets import Dataset, Description, Scaling, Split
from parambudget.records.histories import Arrays, State
from parambudget.records.specs import Obstacles, RunSpec
from parambudget.system.processes import answer, in_a_fork
from parambudget.tasks import REGRESSION
from parambudget.training.loop import Engine
from parambudget.training.reference import ReferenceEngine
from parambudget.training.stacked.capacity import (
    OBSTACLES_OF_A_TEXT,
    SCORED_AT_ONCE,
    VECTOR,
    UnstackableError,
    too_large,
)
from parambudget.training.stacked.engine import StackedEngine
from parambudget.training.stacked.modules import CHANGES_TENSORS

_FAMILY = FAMILIES["own"]
# The training examples of the compared runs. Their last batches are short, single and full.
_EXAMPLES = (VECTOR + 11, 2 * VECTOR + 1, VECTOR)
_TESTED = 7
_ROUNDING = 1e-3  # of a tensor's largest entry

_CRASHES = Obstacles("it crashes in a stack", "it crashes in a stack")
_DRAWS = "it draws random numbers other than by plain dropout"
_IN_PLAIN_WORDS = {
    "randomness": _DRAWS,
    "data-dependent control flow": "it branches on the values of tensors",
    "Batching rule not implemented": "it has a layer that torch cannot stack, such as a GRU",
    ".item()": "it turns tensors into Python numbers",
}
_ROUNDS_UNEVENLY = "its rounding would depend on the other runs of a stack"
# The elementwise operations that give the same bits in a vector and outside one.
_EXACT = {"add", "sub", "rsub", "mul", "div", "neg", "abs", "clone", "where", "relu", "clamp"}
_ODD_RUNS = 7

_Run = tuple[RunSpec, State, Dataset]


def fit_and_try(
    request: Request, before_the_trial: Callable[[Fit], object] = lambda _: None
) -> Fit | str:
    if isinstance(fit := fit_or_refuse(request), str):
        return fit
    before_the_trial(_with(fit, _CRASHES))
    return _with(fit, _obstacles(fit.network, request))


def _with(fit: Fit, obstacles: Obstacles) -> Fit:
    return fit.model_copy(update={"network": replace(fit.network, obstacles=obstacles)})


def _obstacles(network: Network, request: Request) -> Obstacles:
    if network.model.context:
        return OBSTACLES_OF_A_TEXT
    if network.model.has_loss or network.model.takes_train_inputs:
        reason = "it has a loss of its own" if network.model.has_loss else "it takes `train_inputs`"
        return Obstacles(reason, reason)
    # With momentum, the optimiser's state shows the gradients.
    spec = RunSpec("", "", network.widths, 0, 1, VECTOR, "sgd", 1e-3, "", "", momentum=0.9)
    spec = replace(spec, model=network.model, size=network.size, keeps_state=network.keeps_state)
    by_size = too_large(network.size, batch_size=1)

    def found_by(check: Callable[[RunSpec, Request], None]) -> str:
        try:
            check(spec, request)
        except UnstackableError as error:
            return str(error)
        except (Exception, SystemExit) as error:
            known = (plain for words, plain in _IN_PLAIN_WORDS.items() if words in str(error))
            return next(known, failure_of("in a stack it", error).partition(". ")[0])
        return ""

    with _FAMILY.running(spec), seeded_for_building(spec):
        on_gpu = by_size.on_gpu or found_by(_require_independence) or found_by(_require_agreement)
        return Obstacles(on_gpu or by_size.on_cpu or found_by(_require_same_bits), on_gpu)


def _require_independence(spec: RunSpec, request: Request) -> None:
    """An example's outputs must follow from that example, the weights and dropout alone."""
    data = _random_data(request, SCORED_AT_ONCE)
    network = woken(_FAMILY.initial_network(spec, data.description))
    weights, attributes = _FAMILY.weights_of(network, spec), _FAMILY.attributes_of(network)
    batch, outputs = torch.from_numpy(data.train.inputs), []
    for inputs in (batch.clone(), torch.cat([batch[:2], -3 * batch[2:]])):
        seed_generators(spec, 1)
        generators = _other_generators()
        with _WithoutHooks(), Operations(_refuse_embedding_options):
            outputs.append(network.train()(inputs)[:2])
        outputs[-1].sum().backward()
        network.eval()(inputs)
        if _other_generators() != generators:
            raise UnstackableError(_DRAWS)
    if spec.keeps_state or not are_equal(attributes, _FAMILY.attributes_of(network)):
        raise UnstackableError("it changes its attributes as it runs")
    if not are_equal(weights, _FAMILY.weights_of(network, spec)):
        raise UnstackableError(CHANGES_TENSORS)
    if not torch.equal(*outputs):
        raise UnstackableError("it mixes the examples of a batch in training")
    gradients = [tensor.grad for tensor in network.parameters() if tensor.requires_grad]
    if any(gradient is None or gradient.is_sparse for gradient in gradients):
        raise UnstackableError("some of its parameters get no gradient, or a sparse one")


def _other_generators() -> str:
    with np.printoptions(threshold=10**6):
        return repr([np.random.get_state(), random.getstate()])


class _WithoutHooks(TorchFunctionMode):
    """In a stack, no tensor seems to need a gradient, so a model may leave out its hooks."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is Tensor.register_hook:
            raise UnstackableError("it has hooks on its gradients")
        return function(*args, **kwargs or {})


def _refuse_embedding_options(operation: Any, args: Any, _kwargs: Any, _result: Any) -> None:
    """In a stack, torch joins the runs' tables, and spares only the first one's padding row."""
    is_embedding = operation.overloadpacket is torch.ops.aten.embedding
    if is_embedding and args[2:4] not in ((), (-1, False)):
        raise UnstackableError("it has an embedding with padding_idx or scale_grad_by_freq")


def _require_agreement(spec: RunSpec, request: Request) -> None:
    datasets = [_random_data(request, examples) for examples in _EXAMPLES]
    runs = _runs(spec, datasets)
    alone = [_results(ReferenceEngine(*run), 1)[0] for run in runs]
    for ours, expected in zip(_stacked(runs), alone, strict=True):
        largest = max(
            np.abs(expected[name]).max(initial=0)
            for name in expected
            if name.endswith(".momentum_buffer")
        )
        for name, array in expected.items():
            # A gradient whose true value is zero consists of rounding.
            margin = _ROUNDING * (np.abs(array).max(initial=0) + 10 * _ROUNDING * largest)
            if not np.allclose(ours[name], array, 0, margin):
                raise UnstackableError("it gave other results in a stack than alone")


def _require_same_bits(spec: RunSpec, request: Request) -> None:
    runs = _runs(spec, [_random_data(request, 2 * VECTOR)] * (VECTOR + 1))
    specs, states, datasets = zip(*runs[:_ODD_RUNS], strict=True)
    engine = StackedEngine(specs, states, datasets, torch.device("cpu"))
    with Operations(_refuse_uneven_rounding):
        engine.train_epoch(1)
    together = _stacked(runs)
    for some in (slice(-1, None), slice(1, 4), slice(5, 21)):
        if not all(map(are_equal, _stacked(runs[some]), together[some])):
            raise UnstackableError(_ROUNDS_UNEVENLY)


def _refuse_uneven_rounding(operation: Any, _args: Any, _kwargs: Any, result: Any) -> None:
    """Refuse what differs for only some values or sizes of stacks, which a comparison may miss."""
    name = operation.overloadpacket.__name__.rstrip("_")
    if name == "convolution":
        raise UnstackableError(CONVOLVES)
    is_inexact = torch.Tag.pointwise in operation.tags and name not in _EXACT
    if is_inexact and torch.is_tensor(result) and result.is_floating_point():
        is_stacked = result.numel() % _ODD_RUNS == 0
        if is_stacked and result.numel() % VECTOR:  # as with a function of the weights alone
            raise UnstackableError(_ROUNDS_UNEVENLY)


def _runs(spec: RunSpec, datasets: Sequence[Dataset]) -> list[_Run]:
    runs = []
    for seed, data in enumerate(datasets):
        own = replace(spec, seed=seed)
        network = woken(_FAMILY.initial_network(own, data.description))
        runs.append((own, State(_FAMILY.weights_of(network, own), {}), data))
    return runs


def _stacked(runs: Sequence[_Run]) -> list[Arrays]:
    specs, states, datasets = zip(*runs, strict=True)
    return _results(StackedEngine(specs, states, datasets, torch.device("cpu")), len(runs))


def _results(engine: Engine, runs: int) -> list[Arrays]:
    """All that an epoch leaves of each run."""
    ends = zip(range(runs), engine.train_epoch(1), engine.outputs("test"), strict=True)
    return [
        {"the loss": np.array(updates.running.loss), "the outputs": outputs}
        | engine.weights(member)
        | engine.optimizer_state(member)
        for member, updates, outputs in ends
    ]


def _random_data(request: Request, examples: int) -> Dataset:
    chance, is_regression = np.random.default_rng(examples), request.task == REGRESSION.name

    def part(count: int) -> Split:
        inputs = chance.standard_normal((count, request.inputs), np.float32)
        inputs[1::2] = inputs[1::2].round()  # Real data has zeros and ties too.
        if is_regression:
            return Split(inputs, chance.standard_normal(count, np.float32))
        return Split(inputs, chance.integers(request.outputs, size=count))

    description = Description(examples, _TESTED, request.inputs, (*range(request.outputs),), None)
    if is_regression:
        description = replace(description, classes=(), target=Scaling(0, 1))
    return Dataset(description, part(examples), part(_TESTED))


def _apart(request: Request) -> Fit | str:
    """Work in a copy of this process, so that no model finds another's modules imported."""
    with tempfile.TemporaryDirectory() as scratch:
        reply = Path(scratch, "fit.json")

        def write(fit: Fit | str) -> None:
            reply.write_bytes(FITS.dump_json([fit]))

        crash = in_a_fork(lambda: write(fit_and_try(request, before_the_trial=write)))
        if reply.exists():
            return FITS.validate_json(reply.read_bytes())[0]
    return (
        f"{request.model.family} ended Python with {crash or 'an error'}. SIGKILL usually means "
        "too little memory. Otherwise look for an exit or a crash in it."
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    answer(lambda asked: FITS.dump_json(list(map(_apart, REQUESTS.validate_json(asked)))))
