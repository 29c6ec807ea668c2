"""What a user's network keeps outside its `state_dict`, such as the counter in `self.step += 1`.

That state is stored beside the weights, as arrays and one JSON document, so nothing is pickled.
"""

import json
import random
import sys
from collections import deque
from enum import Enum
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from parambudget.learners import user_code
from parambudget.records.histories import PYTHON_STATE, Arrays

_TORCH_ATTRIBUTES = vars(nn.Module()).keys()
_COLLECTIONS: dict[str, Any] = {"list": list, "deque": deque}
_NUMPY_DTYPES = {
    *(torch.float16, torch.float32, torch.float64, torch.bool),
    *(torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
}


class _Node(NamedTuple):
    """One value in the JSON document. The kind "other" marks a value that cannot be stored."""

    kind: str
    content: Any = None  # The value itself, or the name of its array.
    parts: Any = ()  # The key and the node of each value inside this one.
    number: int = -1  # A later node of the kind "same" refers to this one by its number.


def python_state(network: nn.Module) -> Arrays:
    writer = _Writer(network)
    modules = [(n, writer.attributes(module)) for n, module in enumerate(network.modules())]
    trained = [tensor.requires_grad for tensor in network.parameters()]
    document = json.dumps(_Node("network", trained, modules))
    return writer.arrays | {PYTHON_STATE: np.frombuffer(document.encode(), np.uint8).copy()}


def load_python_state(network: nn.Module, state: Arrays) -> None:
    if are_equal(python_state(network), state):
        return
    reader, root = _Reader(network, state), _root(state)
    for tensor, is_trained in zip(network.parameters(), root.content, strict=True):
        tensor.requires_grad_(is_trained)
    for module, node in zip(network.modules(), _parts(root).values(), strict=True):
        reader.set_attributes(module, node)


def are_equal(a: Arrays, b: Arrays) -> bool:
    return a.keys() == b.keys() and all(np.array_equal(a[n], b[n], equal_nan=True) for n in a)


def has_changed(state: Arrays, as_built: Arrays) -> bool:
    """Whether a number, a string or an array has changed since the network was built.

    An array that is new or has a new shape does not count, since it usually just keeps the latest
    activations. Nor does one that was computed from the weights, as by a weight norm.
    """

    def differs(now: _Node, then: _Node) -> bool:
        if now.kind in ("array", "tensor") and now.kind == then.kind:
            new, old = state[now.content], as_built[then.content]
            return new.shape == old.shape and not np.array_equal(new, old, equal_nan=True)
        if now.kind == "number":
            return then.kind != "number" or state[now.content] != as_built[then.content]
        if now.kind in ("plain", "network") and repr(now.content) != repr(then.content):
            return True
        earlier = _parts(then)
        return any(differs(n, earlier.get(key, _Node("other"))) for key, n in _parts(now).items())

    return differs(_root(state), _root(as_built))


def _root(state: Arrays) -> _Node:
    return _Node(*json.loads(state[PYTHON_STATE].tobytes()))


def _parts(node: _Node) -> dict[Any, _Node]:
    return {key: _Node(*part) for key, part in node.parts}


class _Writer:
    def __init__(self, network: nn.Module) -> None:
        self.arrays: Arrays = {}
        self._weights = {t.untyped_storage().data_ptr() for t in network.state_dict().values()}
        # Each value's number, by its id. Holding the value keeps Python from reusing that id.
        self._seen: dict[int, tuple[int, object]] = {}

    def attributes(self, holder: object) -> _Node:
        return self._holding("object", _attributes_of(holder))

    def _holding(self, kind: str, values: dict[Any, Any]) -> _Node:
        return _Node(kind, parts=[(key, self._node(value)) for key, value in values.items()])

    def _node(self, value: Any) -> _Node:
        if value is None or type(value) in (bool, int, float, str):
            return _Node("plain", value)
        if isinstance(value, np.bool_ | np.integer | np.floating):
            return _Node("number", self._named(value))
        if type(value) is tuple:
            return self._holding("tuple", dict(enumerate(value)))
        if id(value) in self._seen:
            return _Node("same", self._seen[id(value)][0])
        number = len(self._seen)
        self._seen[id(value)] = number, value
        return self._changeable(value)._replace(number=number)

    def _changeable(self, value: Any) -> _Node:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return _Node("array", self._named(value))
        if type(value) is Tensor and self._is_state(value):
            kind = "computed" if value.grad_fn else "tensor"
            return _Node(kind, self._named(value.detach().cpu().numpy()))
        if type(value) in _COLLECTIONS.values():
            return self._holding(type(value).__name__, dict(enumerate(value)))
        if isinstance(value, dict) and all(type(key) in (int, str) for key in value):
            return self._holding("dict", value)
        if (drawn := _state_of_a_generator(value)) is not None:
            return self._holding("generator", {"state": drawn})
        return self.attributes(value) if _is_users_object(value) else _Node("other")

    def _is_state(self, tensor: Tensor) -> bool:
        """Whether to store a tensor. A view of the weights is left out, so that it stays a view."""
        fits_numpy = tensor.layout == torch.strided and tensor.dtype in _NUMPY_DTYPES
        return fits_numpy and tensor.untyped_storage().data_ptr() not in self._weights

    def _named(self, values: Any) -> str:
        name = f"{PYTHON_STATE} {len(self.arrays)}"
        self.arrays[name] = np.array(values, order="C")
        return name


class _Reader:
    """Restores a stored state. It changes collections in place, since a hook may hold them too."""

    def __init__(self, network: nn.Module, arrays: Arrays) -> None:
        self._arrays, self._device = arrays, next(network.parameters()).device
        self._restored: dict[int, Any] = {}  # Each value by the number of its node.
        self._taken: set[int] = set()

    def set_attributes(self, holder: Any, node: _Node) -> None:
        present, parts = _attributes_of(holder), _parts(node)
        for name in present.keys() - parts.keys():
            delattr(holder, name)
        for name, part in parts.items():
            if (value := self._value(part, present.get(name))) is None and part.kind != "plain":
                continue
            if name in getattr(holder, "_buffers", ()):
                holder._buffers[name] = value
            else:
                object.__setattr__(holder, name, value)

    def _value(self, node: _Node, old: Any) -> Any:
        match node.kind:
            case "plain":
                return node.content
            case "number":
                return self._arrays[node.content][()]
            case "same":
                return self._restored.get(node.content, old)
            case "tuple":
                return tuple(self._items(node, old if type(old) is tuple else ()))
            case "array":
                return self._noted(node, self._arrays[node.content].copy())
            case "tensor" | "computed":
                device = old.device if isinstance(old, Tensor) else self._device
                return self._noted(node, torch.tensor(self._arrays[node.content], device=device))
            case "list" | "deque":
                new = self._in_place_of(old, _COLLECTIONS[node.kind], node)
                items = self._items(node, new)
                new.clear()
                new.extend(items)
                return new
            case "dict":
                new = self._in_place_of(old, dict, node)
                values = {key: self._value(n, new.get(key)) for key, n in _parts(node).items()}
                new.clear()
                new.update(values)
                return new
            case "object" if _is_users_object(old):
                self.set_attributes(self._noted(node, old), node)
            case "generator" if _state_of_a_generator(old) is not None:
                _set_state_of_a_generator(old, self._value(_parts(node)["state"], None))
        return old

    def _items(self, node: _Node, old: Any) -> list[Any]:
        earlier = dict(enumerate(old))
        return [self._value(part, earlier.get(place)) for place, part in _parts(node).items()]

    def _in_place_of(self, old: Any, kind: Any, node: _Node) -> Any:
        """The old collection, unless it has already become the value of another name."""
        is_free = isinstance(old, kind) and id(old) not in self._taken
        new = old if is_free else kind()
        self._taken.add(id(new))
        return self._noted(node, new)

    def _noted(self, node: _Node, value: Any) -> Any:
        self._restored[node.number] = value
        return value


def _attributes_of(holder: Any) -> dict[str, Any]:
    if isinstance(holder, nn.Module):
        own = {name: value for name, value in vars(holder).items() if name not in _TORCH_ATTRIBUTES}
        unsaved = sorted(holder._non_persistent_buffers_set)
        return own | {name: holder._buffers[name] for name in unsaved}
    slots = (name for kind in type(holder).__mro__ for name in vars(kind).get("__slots__", ()))
    filled = (name for name in slots if not name.startswith("__") and hasattr(holder, name))
    return getattr(holder, "__dict__", {}) | {name: getattr(holder, name) for name in filled}


def _is_users_object(value: object) -> bool:
    """Whether a value is of a class that the user wrote, such as a schedule or a configuration.

    A library's objects are not followed, since they may refer to anything.
    """
    if isinstance(value, nn.Module | Enum | type):
        return False
    file = getattr(sys.modules.get(type(value).__module__), "__file__", None)
    return isinstance(value, SimpleNamespace) or bool(file and user_code.is_users(Path(file)))


def _state_of_a_generator(value: object) -> Any:
    """The state of a random generator, or None for any other value."""
    if isinstance(value, torch.Generator):
        return value.get_state().numpy()
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, np.random.RandomState):
        return value.get_state()
    return value.getstate() if type(value) is random.Random else None


def _set_state_of_a_generator(generator: Any, state: Any) -> None:
    if isinstance(generator, torch.Generator):
        generator.set_state(torch.from_numpy(state))
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        generator.setstate(state)
