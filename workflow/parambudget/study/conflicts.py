"""Settings that are each valid, but make no sense together."""

from collections.abc import Iterator

from pydantic import ValidationError

from parambudget.study.architectures import Budgeted, Shape, TentNetwork
from parambudget.study.generated import ReasoningTask, Tent
from parambudget.study.mistakes import describe
from parambudget.study.model import Study
from parambudget.study.overlays import Key
from parambudget.study.own_data import OwnData

Mistakes = Iterator[tuple[Key, str]]


def conflicts(study: Study) -> Mistakes:
    yield from _of_budgets(study)
    yield from _of_difficulties(study)
    yield from _of_the_tent(study)
    if any(study.values("momentum")) and "sgd" not in study.values("optimizer"):
        section = "vary" if study.vary.momentum else "training"
        yield (section, "momentum"), "applies to SGD only; remove it, or set `optimizer: sgd`"
    if study.tuning and study.vary.learning_rate:
        yield ("vary", "learning_rate"), "is also under `tuning`; keep one of them"
    if study.tuning and len(study.tuning.learning_rate) < 2:
        yield ("tuning", "learning_rate"), "leaves no choice; list at least two rates"
    if isinstance(study.dataset, OwnData):
        yield from _of_data(study.dataset)


def _of_budgets(study: Study) -> Mistakes:
    shapes = {name: a for name, a in study.architectures.items() if isinstance(a, Budgeted)}
    if study.vary.budget and not shapes:
        yield ("vary", "budget"), "changes no architecture; write them as {depth: 3}"
    for name, shape in shapes.items():
        if not (shape.budget or study.vary.budget):
            yield ("architectures", name, "budget"), "is missing; add it here, or under `vary:`"
        if isinstance(shape, Shape) and shape.first_width and shape.depth == 1:
            text = "leaves no layer to fit to the budget; remove it, or raise the depth"
            yield ("architectures", name, "first_width"), text


def _of_difficulties(study: Study) -> Mistakes:
    task, varied = study.dataset, study.vary.difficulty
    if not isinstance(task, ReasoningTask):
        if varied:
            yield ("vary", "difficulty"), "needs the dataset sparse_parity, hierarchy or tent"
        return
    for position, difficulty in enumerate(varied or [task.difficulty]):
        try:
            problem = task.model_validate(task.model_dump() | {"difficulty": difficulty}).problem
        except ValidationError as error:
            problem = describe(error.errors()[0])[1]
        if problem:
            yield ("vary", "difficulty", position) if varied else ("dataset",), problem


def _of_the_tent(study: Study) -> Mistakes:
    is_tent = isinstance(study.dataset, Tent)
    if "fits" in study.inside and not is_tent:
        yield ("inside",), "has `fits`, which needs `dataset: tent`; remove it"
    switches = study.values("residual") + study.values("layer_norm")
    is_plain_relu = study.values("activation") == ("relu",) and not any(switches)
    for name, network in study.architectures.items():
        if not isinstance(network, TentNetwork):
            continue
        if not is_tent:
            yield ("architectures", name, "tent"), "needs `dataset: tent`; list widths otherwise"
        elif network.tent == "constructed" and not is_plain_relu:
            text = "is a plain ReLU network; remove it, or `activation`, `residual`, `layer_norm`"
            yield ("architectures", name), text


def _of_data(data: OwnData) -> Mistakes:
    if data.group and data.time:
        yield ("dataset", "time"), "cannot go with `group`; keep one, or give a `test` file"
    if data.time_format and not data.time:
        yield ("dataset", "time_format"), "needs `time`; name that column, or remove this"
    if data.test and "test_share" in data.changed():
        yield ("dataset", "test_share"), "cannot go with `test`; keep one of them"
