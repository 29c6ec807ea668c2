"""Settings that are each valid, but do not go together."""

from collections.abc import Iterator

from pydantic import ValidationError

from parambudget.study.architectures import (
    TREES,
    Budgeted,
    EstimatorModel,
    OwnModel,
    Shape,
    TentNetwork,
    family_name,
    own_training,
    own_tuning,
)
from parambudget.study.datasets import ReasoningTask, Tent
from parambudget.study.mistakes import Key, describe
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.study.training import (
    DEPENDENT_SETTINGS,
    MAX_TRIALS,
    SETTINGS_OF_AN_ESTIMATOR,
    SETTINGS_OF_THE_DATA,
    Training,
    Tuning,
)
from parambudget.study.trees import mistake_in

Mistakes = Iterator[tuple[Key, str]]

_SAME_DATA = (
    "changes the data, which must be the same for all architectures and trials; set it under the "
    "study's `training` or `vary`"
)


def conflicts(study: Study) -> Mistakes:
    if not study.networks:
        yield ("architectures",), "has only estimators; add a network to compare them with"
        return
    yield from _of_budgets(study)
    yield from _of_estimators(study)
    yield from _of_the_reference(study)
    for setting in DEPENDENT_SETTINGS:
        yield from _of_a_dependent_setting(study, setting)
    yield from _of_steps(study)
    yield from _of_own_settings(study)
    yield from _of_tuning(study)
    yield from _of_datasets(study) if study.datasets else ()
    for name, each in study.by_dataset().items():
        of_data = (
            [*_of_data(each.dataset), *_of_schedules(each)]
            if isinstance(each.dataset, OwnData)
            else ()
        )
        for key, text in (
            *_of_difficulties(each),
            *_of_the_tent(each),
            *_of_a_text(each),
            *of_data,
        ):
            if name and key[0] == "dataset":
                yield ("datasets", name, *key[1:]), text
            else:
                yield key, f"for the dataset {name}, it {text}" if name else text


def _of_datasets(study: Study) -> Mistakes:
    if "dataset" in study.model_fields_set:
        yield ("dataset",), "cannot go with `datasets`; move it there, under a name"
    alone = "describes one dataset; ask for it in a study of that alone, which shares these runs"
    if study.inside:
        yield ("inside",), alone
    if "paper" in study.claims:
        yield ("claims",), f"has `paper`, which {alone}"
    if not all(metric.startswith("test_") for metric in study.analysis.primary):
        yield ("analysis", "primary"), "must be a test score, since `datasets` compares errors"


def _of_a_dependent_setting(study: Study, setting: str) -> Mistakes:
    other, wanted = DEPENDENT_SETTINGS[setting]
    text = f"applies to {' and '.join(wanted)} only; remove it, or set `{other}: {wanted[0]}`"

    def is_in_vain(*names: str) -> bool:
        is_changed = study.values(setting, *names) != (getattr(Training(), setting),)
        return is_changed and not study.applies(setting, *names)

    sharing = []
    for name in study.networks:
        each = study.architectures[name]
        own = {"training": own_training(each), "tuning": own_tuning(each).lists}
        if not (sections := [section for section in own if setting in own[section]]):
            sharing.append(name)
        elif is_in_vain(name):
            yield ("architectures", name, sections[-1], setting), text
    if sharing and is_in_vain(*sharing):
        is_varied, is_tuned = getattr(study.vary, setting), getattr(study.tuning, setting, ())
        yield ("vary" if is_varied else "tuning" if is_tuned else "training", setting), text


def _of_steps(study: Study) -> Mistakes:
    """An architecture's own `steps` replace the study's `epochs`, but not the other way round."""
    text = "cannot go with `steps`; keep one of them"
    given = {
        "training": "epochs" in study.training.model_fields_set,
        "vary": study.vary.epochs,
        "tuning": study.tuning and study.tuning.epochs,
    }
    if study.has_steps:
        yield from (((section, "epochs"), text) for section in given if given[section])
    for name in study.networks:
        each = study.architectures[name]
        for section, own in (("training", own_training(each)), ("tuning", own_tuning(each).lists)):
            if "epochs" in own and any(study.values("steps", name)):
                yield ("architectures", name, section, "epochs"), f"{text}, or add `steps: null`"
        has_own = own_training(each).get("steps") or own_tuning(each).steps
        if has_own and (given["vary"] or given["tuning"]):
            yield ("architectures", name), "has `steps`, so a list of `epochs` cannot reach it"


def _of_a_text(study: Study) -> Mistakes:
    is_text = study.is_of_a_text
    for name, each in study.architectures.items():
        key, family = ("architectures", name), family_name(each)
        if getattr(each, "window", None) and not (is_text and family == "mlp"):
            yield (*key, "window"), "applies to an MLP on a text only; remove it"
        if is_text and getattr(each, "patch", None):
            yield (*key, "patch"), "does not apply to a text; remove it"
        if is_text and (family == "cnn" or isinstance(each, EstimatorModel)):
            yield key, "cannot predict a text; use a transformer, an MLP or your own network"
    if is_text and study.inside:
        yield ("inside",), "needs networks with one answer for each example; remove it for a text"
    if is_text and "paper" in study.claims:
        yield ("claims",), "has `paper`, which speaks of classifiers; remove it for a text"


def _of_own_settings(study: Study) -> Mistakes:
    for name, each in study.architectures.items():
        tuning = own_tuning(each)
        tuned = [key for key, value in tuning if key in tuning.model_fields_set and value]
        for section, settings in (("training", own_training(each)), ("tuning", tuned)):
            for setting in settings:
                key = ("architectures", name, section, setting)
                if setting in SETTINGS_OF_THE_DATA:
                    yield key, _SAME_DATA
                elif setting in study.vary.varied():
                    yield key, "is also under `vary`; keep one of them"
        if tuning.arguments and not isinstance(each, OwnModel | EstimatorModel):
            key = ("architectures", name, "tuning", "arguments")
            yield key, "applies to your own model or an estimator only; remove it"


def _of_estimators(study: Study) -> Mistakes:
    estimators = {n: a for n, a in study.architectures.items() if isinstance(a, EstimatorModel)}
    for name, each in estimators.items():
        if not each.estimator:
            yield ("architectures", name, "estimator"), "can only be true; remove it"
        tuning = own_tuning(each)
        for section, settings in (("training", own_training(each)), ("tuning", tuning.lists)):
            for setting in settings:
                if "." not in setting and setting not in SETTINGS_OF_AN_ESTIMATOR:
                    text = "applies to networks only; an estimator's settings go under `arguments`"
                    yield ("architectures", name, section, setting), text
        if each.family == TREES:
            given = [(("arguments", n), (value,)) for n, value in each.arguments.items()]
            tuned = [(("tuning", "arguments", n), own) for n, own in tuning.arguments.items()]
            for key, values in (*given, *tuned):
                if text := mistake_in(key[-1], values):
                    yield ("architectures", name, *key), text
    if not estimators:
        return
    remedy = f"ask for it in a study without {', '.join(estimators)}, which shares these runs"
    if study.inside:
        yield ("inside",), f"looks into networks only; {remedy}"
    if "paper" in study.claims:
        yield ("claims",), f"has `paper`, which speaks of networks only; {remedy}"
    if not all(metric.startswith("test_") for metric in study.analysis.primary):
        yield ("analysis", "primary"), f"is no test score, and only networks have it; {remedy}"


def _of_the_reference(study: Study) -> Mistakes:
    if (name := study.analysis.against) and name not in study.architectures:
        names = ", ".join(study.architectures)
        yield (
            ("analysis", "against"),
            f"is {name!r}, which is no architecture; write one of {names}",
        )


def _of_tuning(study: Study) -> Mistakes:
    shared = study.tuning or Tuning()
    for setting in shared.lists:
        if setting in SETTINGS_OF_THE_DATA:
            yield ("tuning", setting), _SAME_DATA
        elif setting in study.vary.varied():
            yield ("vary", setting), "is also under `tuning`; keep one of them"

    sizes, too_large = {}, {}
    for name, each in study.architectures.items():
        tuning, is_own = study.tuning_of(name), bool(own_tuning(each).model_fields_set)
        key: Key = ("architectures", name, "tuning") if is_own else ("tuning",)
        sizes[name] = tuning.size
        if is_own and not tuning.lists and family_name(each) != TREES:
            yield (
                key,
                "has nothing to choose from; add a list, such as `learning_rate: [1e-3, 1e-2]`",
            )
        if sizes[name] > MAX_TRIALS and not tuning.trials:
            too_large[key] = sizes[name]
    for key, size in too_large.items():
        yield key, f"makes {size:,} combinations; set `trials` to at most {MAX_TRIALS:,} of them"
    if study.tuning and max(shared.size, *sizes.values()) == 1:
        key = ("tuning", *list(shared.lists)[:1])
        yield key, "leaves no choice; list at least two values of a training setting"


def _of_budgets(study: Study) -> Mistakes:
    shapes = {name: a for name, a in study.architectures.items() if isinstance(a, Budgeted)}
    if study.vary.budget and not shapes:
        yield ("vary", "budget"), "changes no architecture; write them as {depth: 3}"
    if not shapes and (study.vary.count or study.count != "parameters"):
        key = ("vary", "count") if study.vary.count else ("count",)
        yield key, "changes no architecture; write them as {depth: 3, budget: 20k}"
    for name, shape in shapes.items():
        # Without a budget, an import path may be an estimator's. Planning finds that out.
        may_be_an_estimator = isinstance(shape, OwnModel) and not shape.depth
        if not (shape.budget or study.vary.budget or may_be_an_estimator):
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
    for name, network in study.architectures.items():
        if not isinstance(network, TentNetwork):
            continue
        switches = study.values("residual", name) + study.values("layer_norm", name)
        is_plain_relu = study.values("activation", name) == ("relu",) and not any(switches)
        if not is_tent:
            yield ("architectures", name, "tent"), "needs `dataset: tent`; list widths otherwise"
        elif network.tent == "constructed" and not is_plain_relu:
            text = "is a plain ReLU network; remove it, or `activation`, `residual`, `layer_norm`"
            yield ("architectures", name), text


def _of_schedules(study: Study) -> Mistakes:
    """The default for own data is a limit that few runs reach, so no schedule can span it."""
    if "epochs" in study.training.model_fields_set or study.vary.epochs or study.is_of_a_text:
        return
    for name in study.networks:
        each = study.architectures[name]
        if isinstance(each, OwnModel) and not (each.budget or each.depth or study.vary.budget):
            continue  # an estimator
        has_epochs = "epochs" in {*own_training(each), *study.tuning_of(name).lists}
        if not (has_epochs or any(study.values("steps", name))) and (
            "cosine" in study.values("schedule", name) or any(study.values("warmup", name))
        ):
            yield (
                ("training", "epochs"),
                "is missing; add it or `steps`, since `schedule` and `warmup` span it",
            )
            return


def _of_data(data: OwnData) -> Mistakes:
    if data.group and data.time:
        yield (
            ("dataset", "time"),
            "cannot go with `group`; keep one, or replace both by a `test` file",
        )
    if data.time_format and not data.time:
        yield ("dataset", "time_format"), "needs `time`; name that column, or remove this"
    if data.shape and data.axes and len(data.shape) != len(data.axes):
        yield ("dataset", "axes"), "does not go with `shape`; name each of its axes, and no other"
    if data.shape and data.categorical:
        yield ("dataset", "categorical"), "cannot go with `shape`, whose columns are all numbers"
    if data.shape and data.scaling == "quantile":
        yield ("dataset", "scaling"), "cannot go with `shape`, whose columns share one scale"
    for key in ("test", "test_share", "time") if data.folds else ():
        if key in data.changed():
            yield ("dataset", key), "cannot go with `folds`, which are the test parts; remove it"
    if data.test and "test_share" in data.changed():
        yield ("dataset", "test_share"), "cannot go with `test`; keep one of them"
