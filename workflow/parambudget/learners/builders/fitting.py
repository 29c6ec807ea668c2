"""Finding the widths at which a user's own model comes nearest to its budget."""

import importlib
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from parambudget.learners import user_code
from parambudget.learners.builders.examining import behaviour_of, registered_outputs
from parambudget.learners.builders.foresight import refuse_foresight
from parambudget.learners.builders.generic import count_parameters, on_the_host, seeded_for_building
from parambudget.learners.builders.measuring import measured_size
from parambudget.learners.builders.mistakes import refuse_mistakes
from parambudget.learners.builders.own import (
    as_inputs,
    build,
    has_second_width,
    made_up_rows,
    own_loss,
    with_what_it_takes,
)
from parambudget.learners.builders.resuming import keeps_state
from parambudget.learners.builders.train_inputs import weights_from
from parambudget.learners.interface import Network
from parambudget.learners.own import Fit, Request, UsersModel, marks_of
from parambudget.learners.user_code import (
    failure_of,
    forget,
    imported_sources,
    importing,
    not_importable,
)
from parambudget.records.datasets import Description
from parambudget.records.specs import COUNTS_IN_WORDS, RunSpec, Size, behave_alike
from parambudget.study.architectures import MAX_WIDTH
from parambudget.system.errors import InputError
from parambudget.system.fingerprints import code_checksum
from parambudget.tasks import TASKS

# A model may take only some widths, such as the multiples of its heads.
_MOST_SKIPPED = 64
_BATCH = 3
# For a model with two widths, first widths are tried until the count is within this share of the
# budget.
_NEAR_ENOUGH = 0.005
_MOST_OTHER_WIDTHS = 4

Widths = tuple[int, ...]
Sized = tuple[Widths, int]  # Widths, and the parameters or FLOPs that they give.


def fit(request: Request) -> Fit:
    earlier, model = set(sys.modules), request.model
    with importing(model), _code_that_is_run() as (marks, checksums):
        try:
            request = request.model_copy(
                update={"model": with_what_it_takes(model, request.columns)}
            )
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise not_importable(model.family, error) from error
        try:
            network = _examined(request, _nearest_widths(request))
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"{failure_of(model.family, error)}. Mend that.") from error
        sources = imported_sources(model, earlier, checksums)
        model = replace(
            network.model, sources=tuple((name, own) for name, (_, own) in sources.items())
        )
        network = _checked_for_unseeded_values(replace(network, model=model), request)
    files = tuple(str(file) for file, _ in sources.values())
    other_code = {file: own for file, own in marks.items() if file not in files}
    return Fit(network=network, files=files, other_code=other_code)


@contextmanager
def _code_that_is_run() -> Iterator[tuple[dict[str, str], dict[Path, str]]]:
    """Collect the change marks of each Python file that is run, and checksums of the user's."""
    marks: dict[str, str] = {}
    checksums: dict[Path, str] = {}
    is_on = True

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if (
            is_on
            and event == "exec"
            and (file := Path(arguments[0].co_filename).absolute()).is_file()
        ):
            marks.setdefault(str(file), marks_of(str(file)))
            if file.suffix == ".py" and user_code.is_users(file):
                checksums.setdefault(file, code_checksum(file))

    sys.addaudithook(note)  # An audit hook cannot be removed, so `is_on` silences it.
    try:
        yield marks, checksums
    finally:
        is_on = False


def _checked_for_unseeded_values(network: Network, request: Request) -> Network:
    """Check that the model behaves the same when it is imported anew, as it is in each job.

    If it does not, it draws unseeded random values. It then gets a caution, and its outputs are
    dropped from its behaviour, since they cannot identify it.
    """
    assert network.behaviour
    modules = forget(network.model)
    try:
        importlib.import_module(request.model.family.partition(":")[0])
        again = behaviour_of(*_spec_and_data(request, network.widths))
    except (Exception, SystemExit):  # Some modules can be imported only once.
        return network
    finally:
        sys.modules.update(modules)
    if behave_alike(again, network.behaviour):
        return network
    text = (
        "draws random values that no seed fixes, as it is imported or from a generator of its own, "
        "so its runs cannot be repeated. Draw them from torch's generator as the model is built."
    )
    doubts = (*network.doubts, ("unseeded_model", text))
    return replace(network, behaviour=replace(network.behaviour, outputs=()), doubts=doubts)


def _examined(request: Request, widths: Widths) -> Network:
    spec, data = _spec_and_data(request, widths)
    with seeded_for_building(spec):
        is_random = refuse_mistakes(
            request.model, partial(build, spec, data), data, TASKS[request.task]
        )
        if request.model.context:
            refuse_foresight(spec, data)
    if request.model.takes_train_inputs:
        other_rows = [made_up_rows(request.model, request.inputs, seed) for seed in (1, 2)]
        weights_from(torch.cat(other_rows).numpy(), spec, data, UsersModel())
    network = _working_network(request, widths)
    size = _size(network, request)
    _require_random_start(request, widths)
    text = "gives other outputs each time that it is tested, so its scores are those of one draw."
    return Network(
        widths,
        size,
        replace(request.model, has_loss=bool(own_loss(network))),
        trains_on_single_example=_trains_on_one_example(request, network),
        behaviour=behaviour_of(spec, data),
        keeps_state=keeps_state(spec, data),
        doubts=(("random_outputs", text),) if is_random else (),
    )


def _nearest_widths(request: Request) -> Widths:
    """Find the widths by bisection, which assumes that a wider model counts no less."""
    family, budget = request.model.family, request.budget
    sizes = 2 if has_second_width(request.model) else 1

    @cache
    def first_from(width: int) -> Sized:
        return _first_working(request, [(w,) * sizes for w in range(width, width + _MOST_SKIPPED)])

    low = high = 1
    if (smallest := first_from(1)[1]) > budget:
        raise InputError(
            f"the budget of {budget:,} is too small. The smallest that works is {smallest:,}."
        )
    while first_from(high)[1] < budget:
        if high == MAX_WIDTH:
            raise InputError(
                f"{family} has only {first_from(high)[1]:,} {COUNTS_IN_WORDS[request.count]} at "
                f"width {MAX_WIDTH:,}. Let it grow with the width, or lower the budget."
            )
        low, high = high, min(2 * high, MAX_WIDTH)
    around = _around(first_from, low, high, budget)
    return around[0][0] if sizes == 1 else _with_second_width(request, around)


def _with_second_width(request: Request, around: list[Sized]) -> Widths:
    """Get nearer to the budget by varying the second width, from half to twice the first."""
    budget, found = request.budget, list(around)

    def first_from(width: int, second: int) -> Sized:
        return _first_working(request, [(width, s) for s in range(second, second + _MOST_SKIPPED)])

    nearest = around[0][0][0]
    others = (nearest + sign * step for step in range(1, _MOST_OTHER_WIDTHS) for sign in (-1, 1))
    for width in dict.fromkeys([*(widths[0] for widths, _ in around), *others]):
        with suppress(InputError):  # A model may accept only some pairs of widths.
            if width > 0:
                found += _around(
                    cache(partial(first_from, width)), math.ceil(width / 2), 2 * width, budget
                )
        widths, count = min(found, key=lambda each: abs(each[1] - budget))
        if abs(count - budget) <= _NEAR_ENOUGH * budget:
            break
    return widths


def _around(first_from: Callable[[int], Sized], low: int, high: int, budget: int) -> list[Sized]:
    """The networks on either side of the budget, with the nearer one first."""
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if first_from(middle)[1] < budget else (low, middle)
    return sorted(map(first_from, (low, high)), key=lambda found: abs(found[1] - budget))


def _first_working(request: Request, tried: list[Widths]) -> Sized:
    """The first of these widths at which the model runs."""
    family = request.model.family
    for widths in tried:
        try:
            network = _working_network(request, widths)
            if request.count == "parameters":
                return widths, count_parameters(network)
            return widths, _size(network, request).counted(request.count)
        except (ImportError, SyntaxError, SystemExit) as error:
            raise not_importable(family, error) from error
        except InputError:
            raise
        except Exception as error:
            failure = failure_of(family, error)
    shape = request.model.grid.shape if request.model.grid else (request.inputs,)
    raise InputError(
        f"{failure}. No width from {tried[0][-1]:,} to {tried[-1][-1]:,} works. Let its model take "
        f"a batch of {'whole numbers of ' * bool(request.model.context)}shape {(_BATCH, *shape)}."
    )


def _spec_and_data(request: Request, widths: Widths, seed: int = 0) -> tuple[RunSpec, Description]:
    spec = RunSpec("", "", widths, seed, 1, _BATCH, "", 0.0, "", "", model=request.model)
    return spec, Description(_BATCH, _BATCH, request.inputs, tuple(range(request.outputs)), None)


def _working_network(request: Request, widths: Widths, seed: int = 0) -> nn.Module:
    """Build the model and run it forward and backward, so that it fails here and not in a job."""
    spec, data = _spec_and_data(request, widths, seed)
    with seeded_for_building(spec):
        network = build(spec, data)
    outputs = registered_outputs(request.model.family, network, _batch(request))
    wanted = request.model.output_shape(_BATCH, request.outputs)
    if not torch.is_tensor(outputs):
        raise InputError(
            f"{request.model.family} gives no tensor, but a {type(outputs).__name__}. Let "
            "`forward` return the scores alone."
        )
    if outputs.shape != wanted:
        argument = "symbols" if request.model.context else "outputs"
        raise InputError(
            f"{request.model.family} gives shape {tuple(outputs.shape)} for {_BATCH} examples. "
            f"Let it give shape {wanted}; an argument `{argument}` gets that number."
        )
    outputs.sum().backward()
    on_the_host(network.state_dict())
    return network


def _require_random_start(request: Request, widths: Widths) -> None:
    first, second = (_working_network(request, widths, seed).parameters() for seed in (0, 1))
    if all(map(torch.equal, first, second)):
        raise InputError(
            f"{request.model.family} gives the same weights under every seed, which would hide "
            "their noise. Let it build a new model each time, and set no seed itself."
        )


def _trains_on_one_example(request: Request, network: nn.Module) -> bool:
    try:
        shape = network(_batch(request)[:1]).shape
        return bool(shape == request.model.output_shape(1, request.outputs))
    except Exception:
        return False


def _batch(request: Request) -> torch.Tensor:
    values = torch.linspace(-1, 1, _BATCH * request.inputs).view(_BATCH, -1)
    return as_inputs(values, request.model, request.outputs)


def _size(network: nn.Module, request: Request) -> Size:
    return measured_size(network, _batch(request), request.outputs if request.model.context else 0)


def fit_or_refuse(request: Request) -> Fit | str:
    try:
        return fit(request)
    except (InputError, OSError) as error:
        return str(error)
