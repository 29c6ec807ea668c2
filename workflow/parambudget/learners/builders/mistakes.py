"""The mistakes in a user's network that would spoil a comparison, each with the line to change."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parambudget.learners.builders.generic import count_parameters
from parambudget.learners.builders.own import as_inputs, own_loss, shaped, woken
from parambudget.learners.builders.tracing import Lines
from parambudget.learners.user_code import failure_of
from parambudget.records.datasets import Description
from parambudget.records.specs import Model
from parambudget.system.errors import InputError
from parambudget.tasks import REGRESSION, Task

# Enough that a layer which is dropped at random, or an expert among many, gets its turn.
_PASSES = 8
_STARTS = 3  # since a narrow layer may be dead from one of them
_EXAMPLES = 37  # which is unlikely to be a width too
_KEPT = slice(_EXAMPLES // 2, None)  # when the other examples of a batch are replaced
_MOST_UNUSED = 0.01  # of the parameters, as far as counts may differ anyway
_MOST_NAMED = 4

_UNCALLED = ("training_step", "train_step", "compute_loss")
_ONLY_MOVING = (
    *("View", "Squeeze", "Unsqueeze", "Reshape", "Clone", "UnsafeView", "Alias", "ToCopy"),
    *("Select", "Slice", "Permute", "Transpose"),
)
# The last operations that limit an output, as autograd names them.
_LIMITING = {
    **{"Softmax": "a softmax", "Sigmoid": "a sigmoid", "Tanh": "a tanh", "Relu": "a ReLU"},
    **{"Softplus": "a softplus", "Hardtanh": "a clipping", "Hardsigmoid": "a sigmoid"},
    **{"Gelu": "a GELU", "Silu": "a SiLU", "Elu": "an ELU"},
}

Objective = Callable[[nn.Module, Tensor], Tensor]


def refuse_mistakes(
    model: Model, build: Callable[[], nn.Module], data: Description, task: Task
) -> bool:
    """Refuse a network with a mistake. Otherwise say whether its outputs are random on purpose."""
    values = torch.randn(_PASSES, _EXAMPLES, data.inputs)
    lines, batches = Lines(), as_inputs(values, model, data.outputs)
    with lines.of_building(), _marking_empty_memory():
        network = build()

    def objective(network: nn.Module, batch: Tensor) -> Tensor:
        """Something whose gradient reaches all that training or a test would use."""
        outputs = network(batch)
        total: Tensor = (outputs * torch.randn_like(outputs)).sum()
        if loss := own_loss(network):
            total = total + loss(shaped(batch, model), _labels_for(outputs, task))
        return total

    mistake, is_random = _uncalled(network, task) or _empty(network, lines), False
    mistake = mistake or _unusable_loss(woken(build()), shaped(batches[0], model), task)
    with suppress(Exception):  # it may still take the real data; if not, its job names the cause
        mistake = (
            mistake
            or _limited(woken(network), batches[0], lines, task)
            # Here, dropout hides nothing.
            or _limited(network.eval(), batches[0], lines, task)
            or _unused(network.train(), build, batches, lines, objective)
            or _dropout_in_tests(network.eval(), batches[0], lines)
        )
        is_random = not mistake and _is_random(network(batches[0]), network(batches[0]))
        mistake = mistake or ("" if is_random else _mixed(network, batches, lines))
    if mistake:
        raise InputError(f"{model.family} {mistake}")
    return is_random


@contextmanager
def _marking_empty_memory() -> Iterator[None]:
    """In its deterministic mode, torch fills what `torch.empty` returns with NaN."""
    before = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode("warn")
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before)


def _labels_for(outputs: Tensor, task: Task) -> Tensor:
    *shape, classes = outputs.shape
    return torch.randn(shape) if task is REGRESSION else torch.randint(classes, shape)


def _unusable_loss(network: nn.Module, batch: Tensor, task: Task) -> str:
    if not (loss := own_loss(network)):
        return ""
    try:
        value = loss(batch, labels := _labels_for(network(batch), task))
        if not (torch.is_tensor(value) and value.numel() == 1 and value.requires_grad):
            problem = "that gives no single number with a gradient"
        elif _ignores_whose_target(network, loss, batch, labels):
            problem = (
                "that does not match each target with its own example. `x` holds inputs, and `y` "
                "has the shape (examples,), which broadcasts against outputs of (examples, 1)"
            )
        else:
            return ""
    except Exception as error:
        problem = failure_of("that", error)
    return (
        f"has a method `loss` {problem}. It is called as `loss(x, y)` with a batch's inputs and "
        "targets, and must run the network and return the mean loss. Mend it, or rename it to "
        f"train on {task.loss}."
    )


def _ignores_whose_target(
    network: nn.Module, loss: Callable[[Tensor, Tensor], Tensor], batch: Tensor, labels: Tensor
) -> bool:
    """Whether the gradient stays the same when the examples swap their targets."""
    weights = [each for each in network.parameters() if each.requires_grad]

    def change_of(function: Callable[[Tensor, Tensor], Tensor]) -> float:
        gradients = []
        for each in (labels, labels.roll(1, 0)):
            with torch.random.fork_rng(devices=[]):
                parts = torch.autograd.grad(function(batch, each), weights, materialize_grads=True)
            gradients.append(torch.cat([part.flatten() for part in parts]))
        return float((gradients[0] - gradients[1]).norm() / gradients[0].norm())

    # A network whose outputs are alike for all examples would show nothing under any loss.
    return change_of(loss) < 1e-5 and change_of(lambda x, y: (network(x)[..., 0] * y).sum()) > 1e-3


def _uncalled(network: nn.Module, task: Task) -> str:
    for name in () if own_loss(network) else _UNCALLED:
        if inspect.ismethod(method := getattr(network, name, None)):
            code = inspect.unwrap(method).__code__
            return (
                f"has a `{name}`{Lines.place(code.co_filename, code.co_firstlineno)}, which would "
                f"never be called: a network is trained on {task.loss} of what `forward` returns. "
                "Remove that method, or write it as `loss(x, y)`."
            )
    return ""


def _empty(network: nn.Module, lines: Lines) -> str:
    for name, tensor in network.named_parameters():
        if tensor.isnan().any():
            return (
                f"never fills “{name}”{lines.of_weights(tensor)}, so it would start from whatever "
                "was in memory. Set its values as the model is built, with `nn.init` or the like."
            )
    return ""


def _limited(network: nn.Module, batch: Tensor, lines: Lines, task: Task) -> str:
    outputs, calls = lines.of_running(network, batch)
    node: Any = outputs.grad_fn
    harmless = (*_ONLY_MOVING, "LogSoftmax") if task.takes_log_probabilities else _ONLY_MOVING
    while node and node.name().startswith(harmless):
        node = node.next_functions[0][0]
    last = _LIMITING.get(node.name().partition("Backward")[0] if node else "")
    values = outputs.detach().double().numpy()
    if (values >= 0).all() and np.allclose(values.sum(-1), 1, atol=1e-4):
        last = "a softmax"
    if not values.any() and node and node.name().startswith("LogSoftmax"):
        last = "a log-softmax, which makes a single output 0"
    if not last:
        return ""
    place = next((call.place for call in calls if call.result.grad_fn is node), calls[-1].place)
    why = task.why_outputs_are_unbounded
    return f"ends in {last}{place}, but {why}. End it with a linear layer."


def _unused(
    network: nn.Module,
    build: Callable[[], nn.Module],
    batches: Tensor,
    lines: Lines,
    objective: Objective,
) -> str:
    tensors, total = dict(network.named_parameters()), count_parameters(network)
    unused = list(tensors)
    for start in range(_STARTS):
        idle = _without_a_gradient(woken(build()) if start else network, batches, objective)
        unused = [name for name in unused if name in idle]
        if (count := sum(tensors[name].numel() for name in unused)) <= _MOST_UNUSED * total:
            return ""
    in_use = {name.rpartition(".")[0] for name in tensors if name not in unused}
    parts = (
        name if (layer := name.rpartition(".")[0]) in in_use else layer or name for name in unused
    )
    layers = [f"“{part}”" for part in dict.fromkeys(parts)]
    names = ", ".join(layers[:_MOST_NAMED])
    if len(layers) > _MOST_NAMED:
        names += " and others"
    remedy = "Remove them from the model, or call them in `forward`."
    if any("weight_hh" in name for name in unused):
        remedy += (
            " A recurrent layer's `weight_hh` acts from its second step on, so read a backward "
            "direction at position 0, as `h_n` does."
        )
    return (
        f"never uses {names}{lines.of_weights(tensors[unused[0]])} for its outputs. That is "
        f"{count:,} of its {total:,} parameters, which would count in its budget but learn "
        f"nothing. {remedy}"
    )


def _without_a_gradient(network: nn.Module, batches: Tensor, objective: Objective) -> set[str]:
    """A bias may have a true gradient of zero, as before a norm."""
    for batch in batches:
        objective(network, batch).backward()
    return {
        name
        for name, tensor in network.named_parameters()
        if tensor.requires_grad
        and (tensor.grad is None or (tensor.dim() > 1 and not tensor.grad.to_dense().any()))
    }


def _dropout_in_tests(network: nn.Module, batch: Tensor, lines: Lines) -> str:
    (first, calls), (again, _) = (lines.of_running(network, batch) for _ in range(2))
    places = [call.place for call in calls if call.is_dropping]
    if not places or not _is_random(first, again):
        return ""
    return (
        f"applies dropout{places[0]} even when it is tested, so its scores would be too low and "
        "too noisy. Pass `training=self.training` to F.dropout, and keep layers in an "
        "nn.ModuleList."
    )


def _mixed(network: nn.Module, batches: Tensor, lines: Lines) -> str:
    among_others = batches[1].clone()
    among_others[_KEPT] = batches[0][_KEPT]
    (first, calls), (second, other_calls) = (
        lines.of_running(network, batch) for batch in (batches[0], among_others)
    )
    if not _differ(first[_KEPT], second[_KEPT]):
        return ""
    places = (
        one.place
        for one, other in zip(calls, other_calls, strict=False)
        if one.result.shape[:1] == (_EXAMPLES,)
        and one.result.shape == other.result.shape
        and _differ(one.result[_KEPT], other.result[_KEPT])
    )
    return (
        f"works along the batch{next(places, '')}, so an example's outputs would depend on the "
        "other examples. Check `batch_first` of recurrent and attention layers, and each `dim`."
    )


def _is_random(first: Tensor, again: Tensor) -> bool:
    return not torch.allclose(first, again, equal_nan=True)


def _differ(first: Tensor, second: Tensor) -> bool:
    """By more than rounding, which may depend on the other examples of a batch."""
    return not torch.allclose(first.double(), second.double(), 1e-3, 1e-4, equal_nan=True)
