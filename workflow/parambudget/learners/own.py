"""A user's own model: importing it, and having a child process fit its width to the budget."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from pydantic import BaseModel, TypeAdapter

from parambudget.data.source import DataSource
from parambudget.learners.interface import Family, Network
from parambudget.learners.user_code import (
    failure_of,
    import_same_code,
    importing,
    naming_failures,
    require_same_code,
)
from parambudget.records.datasets import Array, Description, Grid
from parambudget.records.histories import PYTHON_STATE, Arrays
from parambudget.records.specs import Counted, Model, RunSpec, behave_alike
from parambudget.study.architectures import OwnModel
from parambudget.study.training import Training
from parambudget.system.cache import Cache, change_marks
from parambudget.system.errors import InputError
from parambudget.system.files import value_checksum
from parambudget.system.fingerprints import code_checksum, fingerprint
from parambudget.system.layout import CACHE, PACKAGE
from parambudget.system.machine import installed_version
from parambudget.system.processes import ask, python_path
from parambudget.tasks import task_of

if TYPE_CHECKING:
    from torch import Tensor, nn

_FITS = CACHE / "fits"
# The Python state that each network had when it was built.
_AS_BUILT: WeakKeyDictionary[nn.Module, Arrays] = WeakKeyDictionary()


class Request(BaseModel, frozen=True):
    """What planning asks the child process that fits a width."""

    model: Model
    budget: int
    inputs: int
    outputs: int
    task: str
    count: Counted = "parameters"
    columns: tuple[int, ...] = ()  # as in a `DataSource`


class Fit(BaseModel):
    """The child's reply: a network that meets the budget, and the code that it came from."""

    network: Network
    files: tuple[str, ...]  # The file of each of `network.model.sources`.
    other_code: dict[str, str]  # `marks_of` each other file that was run, such as a library's.


REQUESTS = TypeAdapter(list[Request])
FITS = TypeAdapter(list[Fit | str])  # A string says why a model has no fit.


class UsersModel(Family):
    title = "own model"
    unused_settings = ("init", "activation", "dropout", "residual", "layer_norm")

    def __init__(self) -> None:
        # While runs are trained, the networks whose code has been checked. Otherwise None.
        self._checked: set[object] | None = None

    def design(
        self, architecture: OwnModel, data: DataSource, training: Training, count: Counted
    ) -> Network:
        (network,) = fit_all([(architecture, data, count)])
        if isinstance(network, InputError):
            raise network
        return network

    def build(self, spec: RunSpec, data: Description) -> nn.Module:
        from parambudget.learners.builders.own import build
        from parambudget.learners.builders.python_state import python_state

        network = build(spec, data)
        _AS_BUILT[network] = python_state(network)
        return network

    def initial_network(
        self, spec: RunSpec, data: Description, code_folder: Path = Path()
    ) -> nn.Module:
        from parambudget.learners.builders.examining import behaviour_of

        network = spec.model, spec.widths, spec.behaviour, code_folder
        if self._checked and network in self._checked:
            return super().initial_network(spec, data)
        with importing(spec.model, code_folder):
            try:
                # Import before seeding, since a module may seed or draw on its first import.
                is_imported = import_same_code(spec.model)
            except (ImportError, SyntaxError) as error:
                raise InputError(
                    f"{failure_of(spec.model.family, error)}. Put the run's code into {Path.cwd()}."
                ) from error
            # `behaviour_of` builds a spare network, which imports the remaining modules.
            behaviour = behaviour_of(spec, data) if spec.behaviour or not is_imported else None
            require_same_code(spec.model)
            if not behave_alike(behaviour, spec.behaviour):
                Cache(_FITS, Fit).clear()  # The next command then examines the model again.
                raise InputError(
                    f"{spec.model.family} builds another network than that of this run. A library, "
                    "or a file that it reads, has changed. Restore that, or run the study again."
                )
            if self._checked is not None and code_folder == Path():
                self._checked.add(network)
            return super().initial_network(spec, data)

    def initial_weights(
        self, spec: RunSpec, data: Description, train_inputs: Array | None = None
    ) -> Arrays:
        network = self.initial_network(spec, data)
        if not spec.model.takes_train_inputs:
            return self.weights_of(network, spec)
        from parambudget.learners.builders.train_inputs import weights_from

        assert train_inputs is not None
        with importing(spec.model):
            return weights_from(train_inputs, spec, data, self)

    def weights_of(self, network: nn.Module, spec: RunSpec) -> Arrays:
        """Include the Python state if planning found it needed, or if it has changed since."""
        from parambudget.learners.builders.python_state import has_changed, python_state

        weights, state = super().weights_of(network, spec), python_state(network)
        is_needed = spec.keeps_state or spec.model.takes_train_inputs
        is_needed = is_needed or has_changed(state, _AS_BUILT[network])
        return weights | state if is_needed else weights

    def own_loss(self, network: nn.Module, spec: RunSpec, inputs: Tensor, labels: Tensor) -> Tensor:
        from parambudget.learners.builders.own import own_loss, shaped

        loss = own_loss(network)
        assert loss
        return loss(shaped(inputs, spec.model), labels)

    def attributes_of(self, network: nn.Module) -> Arrays:
        from parambudget.learners.builders.python_state import python_state

        return python_state(network)

    def load(self, network: nn.Module, weights: Arrays) -> None:
        from parambudget.learners.builders import python_state
        from parambudget.learners.builders.own import make_room_for_buffers

        state = {n: a for n, a in weights.items() if n.startswith(PYTHON_STATE)}
        make_room_for_buffers(network, weights)
        super().load(network, {name: a for name, a in weights.items() if name not in state})
        as_built = _AS_BUILT[network]
        if state or python_state.has_changed(python_state.python_state(network), as_built):
            python_state.load_python_state(network, state or as_built)

    @contextmanager
    def running(self, spec: RunSpec) -> Iterator[None]:
        """Let the model import while it runs, and name the user's line if it fails."""
        self._checked = set()
        try:
            with naming_failures(spec.model), importing(spec.model):
                yield
        finally:
            self._checked = None

    def widths_in_words(self, widths: Sequence[str]) -> str:
        return f"width {', second width '.join(widths)}"

    def methods_text(self, grids: Sequence[Grid]) -> str:
        return (
            "A model that is named by its function has the initial weights and the layers that "
            "this function gives it, whatever is said here of the others."
        )


def fit_all(models: Sequence[tuple[OwnModel, DataSource, Counted]]) -> list[Network | InputError]:
    """Fit each model to its budget, or say why not. One child process does all that are new."""
    if not models:
        return []
    requests = [_request(*each) for each in models]
    # The working folder is part of the key, since a fit names its files by absolute paths.
    setting = [str(Path.cwd()), python_path(), *map(installed_version, ("torch", "numpy"))]
    setting.append(fingerprint(PACKAGE / "training/stacked/trial.py"))
    keys = {request: [request.model_dump_json(), setting] for request in requests}
    fits: dict[Request, Fit | str] = {}
    with Cache(_FITS, Fit) as known:
        for request, key in keys.items():
            if (kept := known.get(key)) and _has_same_code(kept):
                fits[request] = kept
        if new := [request for request in keys if request not in fits]:
            reply = ask(
                "parambudget.training.stacked.trial", REQUESTS.dump_json(new), "building a model"
            )
            for request, fit in zip(new, FITS.validate_json(reply), strict=True):
                fits[request] = fit
                if isinstance(fit, Fit):
                    known.put(keys[request], fit)
    found = (fits[request] for request in requests)
    return [f.network if isinstance(f, Fit) else InputError(f"cannot be used: {f}") for f in found]


def _request(architecture: OwnModel, data: DataSource, count: Counted) -> Request:
    depth = (("depth", architecture.depth),) if architecture.depth else ()
    options = (*depth, *sorted(architecture.arguments.items()))
    return Request(
        model=Model(architecture.family, data.grid, options, context=data.context),
        budget=architecture.budget or 0,
        inputs=data.inputs,
        outputs=data.outputs,
        task=task_of(data).name,
        count=count,
        columns=data.columns,
    )


def marks_of(file: str) -> str:
    return value_checksum(change_marks(Path(file)))[:16]


def _has_same_code(fit: Fit) -> bool:
    """Whether the user's files, and the other files that were run, are still those of a fit."""
    try:
        checksums = [code_checksum(Path(file)) for file in fit.files]
        marks = {file: marks_of(file) for file in fit.other_code}
    except (OSError, ValueError, SyntaxError):
        return False
    return checksums == [own for _, own in fit.network.model.sources] and marks == fit.other_code
