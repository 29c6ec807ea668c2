"""Which line of a user's code made a weight, or computed a result."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.nn.modules import module as hooks
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from parambudget.learners import user_code


@dataclass(frozen=True)
class Call:
    """One call of a torch function."""

    result: Tensor
    place: str
    is_dropping: bool  # True for dropout that is switched on.


class Operations(TorchDispatchMode):
    """Shows `watch` each of torch's basic operations, with its arguments and its result."""

    supports_higher_order_operators = True

    def __init__(self, watch: Callable[[Any, Any, Any, Any], None]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._watch = watch

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise torch imports its compiler, which takes a second.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        self._watch(func, args, kwargs or {}, result)
        return result


class Lines:
    """Finds places in a user's code.

    A place is text that continues a sentence, such as “ in mine.py, line 7”, or empty if unknown.
    """

    def __init__(self) -> None:
        self._made: dict[object, str] = {}

    @staticmethod
    def place(file: str, line: int) -> str:
        path = Path(file)
        shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        return f" in {shown}, line {line}"

    def of_weights(self, tensor: Tensor) -> str:
        return self._made.get(tensor, "")

    @contextmanager
    def of_building(self) -> Iterator[None]:
        """Note where each layer and parameter is made while this context is open."""

        def note(parent: nn.Module, name: str, made: object) -> None:
            self._made.setdefault(made, self._current())

        with (
            hooks.register_module_module_registration_hook(note),
            hooks.register_module_parameter_registration_hook(note),
        ):
            yield

    def of_running(self, network: nn.Module, batch: Tensor) -> tuple[Tensor, list[Call]]:
        """The outputs, and the calls of torch that led to them.

        Where no line of the user's runs, as in a Sequential, the place is where the layer was made.
        """
        calls: list[Call] = []
        layers: list[str] = [""]

        def note(function: Callable[..., Any], arguments: dict[str, Any], result: Any) -> None:
            first = result[0] if isinstance(result, tuple) and result else result
            if isinstance(first, Tensor):
                is_dropping = "dropout" in function.__name__ and arguments.get("training", True)
                place = self._current() or layers[-1]
                calls.append(Call(first, place, bool(is_dropping and arguments.get("p", 1))))

        def enter(layer: nn.Module, inputs: object) -> None:
            layers.append(self._made.get(layer, ""))

        with hooks.register_module_forward_pre_hook(enter), _Watching(note):
            return network(batch), calls

    def _current(self) -> str:
        for frame, line in traceback.walk_stack(None):
            if user_code.is_users(Path(frame.f_code.co_filename)):
                return self.place(frame.f_code.co_filename, line)
        return ""


class _Watching(TorchFunctionMode):
    def __init__(self, note: Callable[[Callable[..., Any], dict[str, Any], Any], None]) -> None:
        self._note = note

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        self._note(func, kwargs or {}, result)
        return result
