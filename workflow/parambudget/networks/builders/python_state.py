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
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parambudget.networks import user_code
from parambudget.records.histories import Arrays

PYTHON_STATE = "python state"  # how the names of its arrays begin

_TORCHS_OWN = vars(nn.Module()).keys()
_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "deque": deque}
_LEFT_AS_BUILT = "other"

Node = tuple[str, Any]  # a kind of value, and its content


def python_state(network: nn.Module) -> Arrays:
    writer = _Writer(network)
    document = json.dumps([writer.attributes(module) for module in network.modules()])
    return writer.arrays | {PYTHON_STATE: np.frombuffer(document.encode(), np.uint8).copy()}


def load_python_state(network: nn.Module, arrays: Arrays) -> None:
    reader = _Reader(network, arrays)
    document = json.loads(arrays[PYTHON_STATE].tobytes())
    for module, attributes in zip(network.modules(), document, strict=True):
        reader.set_attributes(module, attributes)


class _Writer:
    def __init__(self, network: nn.Module) -> None:
        self.arrays: Arrays = {}
        self._weights = {t.untyped_storage().data_ptr() for t in network.state_dict().values()}
        self._seen: set[int] = set()

    def attributes(self, holder: object) -> dict[str, Node]:
        return {name: self._node(value) for name, value in _attributes_of(holder).items()}

    def _node(self, value: Any) -> Node:
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            return "array" if isinstance(value, np.ndarray) else "number", self._named(value)
        if value is None or type(value) in (bool, int, float, str):
            return "plain", value
        if isinstance(value, Tensor) and self._is_state(value):
            return "tensor", self._named(value.detach().cpu().numpy())
        if isinstance(value, torch.Generator):
            return "torch generator", self._named(value.get_state().numpy())
        if isinstance(value, np.random.Generator):
            return "numpy generator", self._node(value.bit_generator.state)
        if isinstance(value, np.random.RandomState):
            return "numpy random", self._node(value.get_state())
        if type(value) is random.Random:
            return "python random", self._node(value.getstate())
        return self._holder(value)

    def _holder(self, value: Any) -> Node:
        if id(value) in self._seen:  # it holds itself
            return _LEFT_AS_BUILT, None
        self._seen.add(id(value))
        try:
            if type(value) in _COLLECTIONS.values():
                return type(value).__name__, [self._node(item) for item in value]
            if isinstance(value, dict) and all(type(key) in (int, str) for key in value):
                return "dict", [(key, self._node(item)) for key, item in value.items()]
            if _is_users_object(value):
                return "object", self.attributes(value)
            return _LEFT_AS_BUILT, None
        finally:
            self._seen.remove(id(value))

    def _is_state(self, tensor: Tensor) -> bool:
        """A view of the weights is not, since it must go on following them."""
        fits_numpy = tensor.layout == torch.strided and tensor.dtype != torch.bfloat16
        return fits_numpy and tensor.untyped_storage().data_ptr() not in self._weights

    def _named(self, values: Any) -> str:
        name = f"{PYTHON_STATE} {len(self.arrays)}"
        self.arrays[name] = np.array(values, order="C")
        return name


class _Reader:
    """Lists, dictionaries and objects are changed in place, since several modules may share one."""

    def __init__(self, network: nn.Module, arrays: Arrays) -> None:
        self._arrays, self._device = arrays, next(network.parameters()).device

    def set_attributes(self, holder: Any, nodes: dict[str, Node]) -> None:
        present = _attributes_of(holder)
        for name in present.keys() - nodes.keys():
            delattr(holder, name)
        for name, node in nodes.items():
            if node[0] != _LEFT_AS_BUILT:
                is_buffer = name in getattr(holder, "_buffers", ())
                place = holder._buffers if is_buffer else vars(holder)
                place[name] = self._value(node, present.get(name))

    def _value(self, node: Node, old: Any) -> Any:
        kind, content = node
        match kind:
            case "plain":
                return content
            case "array":
                return self._arrays[content].copy()
            case "number":
                return self._arrays[content][()]
            case "tensor":
                device = old.device if isinstance(old, Tensor) else self._device
                return torch.tensor(self._arrays[content], device=device)
            case "list" | "tuple" | "deque":
                return self._collection(_COLLECTIONS[kind], content, old)
            case "dict":
                old = old if isinstance(old, dict) else {}
                items = {key: self._value(item, old.get(key)) for key, item in content}
                old.clear()
                old.update(items)
            case "object" if _is_users_object(old):
                self.set_attributes(old, content)
            case "torch generator" if old:
                old.set_state(torch.tensor(self._arrays[content]))
            case "numpy generator" if old:
                old.bit_generator.state = self._value(content, None)
            case "numpy random" if old:
                old.set_state(self._value(content, None))
            case "python random" if old:
                old.setstate(self._value(content, None))
        return old

    def _collection(self, kind: Any, nodes: list[Node], old: Any) -> Any:
        earlier = dict(enumerate(old)) if type(old) is kind else {}
        items = [self._value(node, earlier.get(place)) for place, node in enumerate(nodes)]
        if kind is tuple or type(old) is not kind:
            return kind(items)
        old.clear()
        old.extend(items)
        return old


def _attributes_of(holder: Any) -> dict[str, Any]:
    if not isinstance(holder, nn.Module):
        return dict(vars(holder))
    own = {name: value for name, value in vars(holder).items() if name not in _TORCHS_OWN}
    return own | {
        name: holder._buffers[name] for name in sorted(holder._non_persistent_buffers_set)
    }


def _is_users_object(value: object) -> bool:
    """Such as a schedule or a configuration. A library's objects may lead anywhere."""
    if isinstance(value, nn.Module | Enum) or not hasattr(value, "__dict__"):
        return False
    file = getattr(sys.modules.get(type(value).__module__), "__file__", None)
    return isinstance(value, SimpleNamespace) or bool(file and user_code.is_users(Path(file)))
