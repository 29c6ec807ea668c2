"""Any estimator with scikit-learn's interface, by its import path. Only its outputs are stored."""

import inspect
import random
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, TypeAdapter

from parambudget.learners.estimators import logits_among
from parambudget.learners.interface import Estimator, Fit, balancing_weights, seed_of
from parambudget.learners.user_code import (
    failure_of,
    function_of,
    given_arguments,
    import_same_code,
    imported_sources,
    importing,
    naming_failures,
    not_importable,
)
from parambudget.records.datasets import Dataset, Grid
from parambudget.records.specs import Model, RunSpec
from parambudget.system.cache import Cache
from parambudget.system.errors import InputError
from parambudget.system.fingerprints import code_checksum, fingerprint
from parambudget.system.layout import CACHE
from parambudget.system.machine import installed_version
from parambudget.system.processes import answer, ask, python_path
from parambudget.tasks import TASKS, task_of


class Question(BaseModel, frozen=True):
    """What planning asks a child process about an import path."""

    model: Model
    task: str


class Finding(BaseModel):
    is_estimator: bool
    sources: tuple[tuple[str, str], ...] = ()  # the user's modules, as in a `Model`
    files: tuple[str, ...] = ()  # the file of each
    takes_weights: bool = False


_QUESTION = TypeAdapter(Question)


class UsersEstimator(Estimator):
    title = "estimator"

    def fit(self, spec: RunSpec, data: Dataset) -> Fit:
        import_same_code(spec.model)
        earlier = set(sys.modules)
        task, seed = task_of(data.description), seed_of(spec)
        random.seed(seed)
        np.random.seed(seed)
        estimator = _made(spec.model, task.name)
        if hasattr(estimator, "get_params"):
            # In a pipeline too. A seed that the study fixes would hide the noise of the fits.
            names = {*estimator.get_params(), *inspect.signature(type(estimator)).parameters}
            seeds = sorted(name for name in names if name.endswith("random_state"))
            estimator.set_params(**dict.fromkeys(seeds, seed))
        # Some libraries refuse labels that skip a number.
        classes, labels = np.unique(data.train.labels, return_inverse=True)
        targets = labels if task.counts_right_answers else data.train.labels.astype(np.float64)
        weights = balancing_weights(spec, data, data.train)
        weighting = {} if weights is None else {"sample_weight": weights}
        began = time.perf_counter()
        estimator.fit(data.train.inputs.astype(np.float64), targets, **weighting)
        seconds, inputs = time.perf_counter() - began, data.test.inputs.astype(np.float64)
        if task.counts_right_answers:
            probabilities = np.asarray(estimator.predict_proba(inputs))
            outputs = logits_among(probabilities, classes, data.description)
        else:
            outputs = np.asarray(estimator.predict(inputs), np.float64).reshape(len(inputs), 1)
        _refuse_late_imports(spec.model, earlier)
        return Fit(outputs, seconds=seconds)

    @contextmanager
    def running(self, spec: RunSpec) -> Iterator[None]:
        with naming_failures(spec.model), importing(spec.model):
            yield

    def library(self, spec: RunSpec) -> str:
        return _library_of(spec.model.family.partition(":")[0].partition(".")[0])

    def methods_text(self, grids: Sequence[Grid]) -> str:
        return (
            "An estimator that is named by its import path is fitted to the networks' inputs of "
            "the whole training part, without early stopping."
        )


def _refuse_late_imports(model: Model, earlier: set[str]) -> None:
    """Planning only makes the estimator, and so hashes no module that a fit imports."""
    if late := imported_sources(model, earlier, {}):
        for name in late:
            del sys.modules[name]
        raise InputError(
            f"{model.family} imports {next(iter(late.values()))[0]} only as it runs, so an edit "
            "there would go unnoticed. Import it at the top of your module."
        )


@cache
def _library_of(package: str) -> str:
    names = packages_distributions().get(package, ["scikit-learn"])
    return f"{names[0]} {installed_version(names[0])}"


def _made(model: Model, task: str) -> Any:
    maker, arguments = function_of(model), given_arguments(model)
    if inspect.isfunction(maker) and "task" in inspect.signature(maker).parameters:
        arguments.setdefault("task", task)
    return maker(**arguments)


def examined(model: Model, task: str) -> Finding:
    """Find out whether an import path gives an estimator, and refuse one that does not suit."""
    question = Question(model=replace(model, is_estimator=True), task=task)
    setting = [str(Path.cwd()), python_path(), fingerprint(Path(__file__))]
    key = [question.model_dump_json(), setting]
    with Cache(CACHE / "estimators", Finding) as known:
        if (finding := known.get(key)) and _has_same_code(finding):
            return finding
        reply = ask(__name__, _QUESTION.dump_json(question), f"importing {model.family}")
        known.put(key, finding := Finding.model_validate_json(reply))
    return finding


def _has_same_code(finding: Finding) -> bool:
    try:
        return [code_checksum(Path(f)) for f in finding.files] == [c for _, c in finding.sources]
    except (OSError, ValueError, SyntaxError):
        return False


def examine(request: bytes) -> bytes:
    """The child's side of `examined`."""
    question, earlier = _QUESTION.validate_json(request), set(sys.modules)
    model = question.model
    with importing(model), warnings.catch_warnings(action="ignore"):
        estimator = _estimator_if_any(model, question.task)
        sources = imported_sources(model, earlier, {})
    finding = Finding(
        is_estimator=estimator is not None,
        sources=tuple((name, checksum) for name, (_, checksum) in sources.items()),
        files=tuple(str(file) for file, _ in sources.values()),
    )
    if estimator is not None:
        _require_interface(estimator, model.family, question.task)
        finding.takes_weights = "sample_weight" in inspect.signature(estimator.fit).parameters
    return finding.model_dump_json().encode()


def _estimator_if_any(model: Model, task: str) -> Any:
    """None for whatever builds a network, which needs a width or is a torch module."""
    try:
        maker = function_of(model)
        named = inspect.signature(maker).parameters
    except (Exception, SystemExit) as error:
        raise not_importable(model.family, error) from error
    given = {"task", *dict(model.options)}
    needs_more = any(
        each.default is each.empty and each.kind is not each.VAR_KEYWORD and name not in given
        for name, each in named.items()
    )
    if inspect.isclass(maker):
        if hasattr(maker, "forward") or not hasattr(maker, "fit"):
            return None
    elif needs_more or "width" in named:
        return None
    try:
        made = _made(model, task)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{failure_of(model.family, error)}. Mend that, or its `arguments`."
        ) from error
    return made if hasattr(made, "fit") and not hasattr(made, "forward") else None


def _require_interface(estimator: Any, family: str, task: str) -> None:
    gives_probabilities = hasattr(estimator, "predict_proba")
    if TASKS[task].counts_right_answers:
        problem = "" if gives_probabilities else "has no `predict_proba`"
    elif gives_probabilities or _is_classifier(estimator):
        problem = "is a classifier"
    else:
        problem = "" if hasattr(estimator, "predict") else "has no `predict`"
    if problem:
        raise InputError(
            f"{family} {problem}, and the data was read as a {task}. Name an estimator for that "
            "task, or a function of yours that takes `task` and returns one."
        )


def _is_classifier(estimator: Any) -> bool:
    from sklearn.base import BaseEstimator, is_classifier

    return isinstance(estimator, BaseEstimator) and bool(is_classifier(estimator))


if __name__ == "__main__":
    answer(examine)
