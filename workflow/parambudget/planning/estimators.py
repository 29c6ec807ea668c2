"""Telling a study's estimators from its networks, and refusing those that do not suit the data."""

from parambudget.data.source import DataSource
from parambudget.learners.own_estimator import Finding, examined
from parambudget.planning.combinations import variants
from parambudget.records.specs import Model
from parambudget.study.architectures import TREES, EstimatorModel, OwnModel
from parambudget.study.conflicts import conflicts
from parambudget.study.mistakes import spell
from parambudget.study.model import Study
from parambudget.system.errors import InputError
from parambudget.tasks import task_of


def with_estimators_found(study: Study, data: DataSource) -> Study:
    """Look behind each import path that has no budget. Estimators then follow the networks."""
    found = dict(study.architectures)
    for name, each in study.architectures.items():
        if not isinstance(each, OwnModel) or each.budget or each.depth:
            continue
        if _examined(study, name, data).is_estimator:
            keys = each.model_fields_set & EstimatorModel.model_fields.keys()
            found[name] = EstimatorModel(
                **{key: getattr(each, key) for key in keys}, estimator=True
            )
        elif not study.vary.budget:
            raise InputError(
                f"in the study {study.name!r}, architectures.{name}.budget is missing, and "
                f"{each.family} gives no estimator. Add it there, or under `vary`."
            )
    ordered = sorted(found.items(), key=lambda item: isinstance(item[1], EstimatorModel))
    planned = study.model_copy(update={"architectures": dict(ordered)})
    if found != study.architectures:
        for key, text in conflicts(planned):
            raise InputError(f"in the study {study.name!r}, {spell(key)}: {text}.")
    return planned


def estimator_code(study: Study, data: DataSource) -> dict[str, tuple[tuple[str, str], ...]]:
    """The user's modules behind each estimator's import path, with their checksums."""
    code = {}
    for name, each in study.architectures.items():
        if not isinstance(each, EstimatorModel) or each.family == TREES:
            continue
        finding, where = (
            _examined(study, name, data),
            f"in the study {study.name!r}, architectures.{name}",
        )
        if not finding.is_estimator:
            raise InputError(f"{where} gives no estimator. Remove `estimator`, and add a `budget`.")
        if "balanced" in study.values("class_weights", name) and not finding.takes_weights:
            raise InputError(
                f"{where} cannot weigh its classes, since its `fit` takes no `sample_weight`. Give "
                "it `training: {class_weights: none}`."
            )
        given = [*each.arguments, *study.tuning_of(name).lists]
        if seeds := sorted(key for key in given if key.endswith("random_state")):
            raise InputError(
                f"{where} has a fixed `{seeds[0]}`, which would hide the noise of its fits. "
                "Remove it, since each run sets its own."
            )
        code[each.family] = finding.sources
    return code


def _examined(study: Study, name: str, data: DataSource) -> Finding:
    """With the first of any tuned arguments, since its function may need those too."""
    each = variants(study, name)[0].architecture
    assert isinstance(each, OwnModel | EstimatorModel)
    model = Model(each.family, options=tuple(sorted(each.arguments.items())))
    try:
        return examined(model, task_of(data).name)
    except InputError as error:
        raise InputError(
            f"in the study {study.name!r}, architectures.{name} cannot be used: {error}"
        ) from error
