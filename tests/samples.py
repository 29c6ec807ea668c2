"""Small data and made-up runs for the tests."""

import gzip
import math
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.workspace import idx_bytes
from parambudget.analysis.aggregate import aggregate
from parambudget.analysis.tables import ScoredRun
from parambudget.claims.table import write_claims
from parambudget.composition import read_inputs
from parambudget.data import idx
from parambudget.data.source import named_source
from parambudget.learners.families import size_of
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.planning.plan import StudyPlan
from parambudget.planning.tuning import with_choices
from parambudget.records.datasets import Description, HeldOut, Scaling
from parambudget.records.histories import Curve, Epoch, Score
from parambudget.records.specs import PlannedRun, RunSpec
from parambudget.report.cautions import all_cautions
from parambudget.report.sections.findings import further_findings
from parambudget.report.statements import stated
from parambudget.store.outputs import outputs_files
from parambudget.store.runs import Environment, FinishedRun, RunRecord, RunStore, run_id
from parambudget.study.model import Study
from parambudget.system.files import write_json
from parambudget.system.layout import STORE
from parambudget.tasks import CLASSIFICATION

CHECKOUT = Path(__file__).parents[1]
MNIST_FOLDER = CHECKOUT / "resources/mnist"
MNIST_DESCRIPTION = Description(60_000, 10_000, 784, tuple(range(10)), Scaling(0.1307, 0.3081))
# What spares a study of own data the many runs of its defaults.
UNTUNED_ONCE = {"splits": 1, "tuning": None}
ONE_CPU = (Environment("cpu (test)", "2.14.1", None),)


@cache
def mnist_array(name):
    content = gzip.decompress((MNIST_FOLDER / f"{name}.gz").read_bytes())
    if "labels" in name:
        return np.frombuffer(content, np.uint8, offset=8)
    return np.frombuffer(content, np.uint8, offset=16).reshape(-1, 28, 28)


def write_mnist_part(folder, train, test):
    folder.mkdir(parents=True, exist_ok=True)
    for name, count in zip(idx.FILES, (train, train, test, test), strict=True):
        (folder / name).write_bytes(idx_bytes(mnist_array(name)[:count]))
    return {name: folder / name for name in idx.FILES}


def make_spec(**changes):
    settings = {
        "data": "data",
        "code": "code",
        "widths": (12, 9),
        "seed": 0,
        "epochs": 4,
        "batch_size": 64,
        "optimizer": "adam",
        "learning_rate": 1e-3,
        "init": "pytorch",
        "activation": "relu",
    }
    return RunSpec(**settings | changes)


def planned(architecture="run", **changes):
    spec = make_spec(**changes)
    return PlannedRun(run_id(spec), architecture, spec)


def mnist_plan(**study):
    study = Study.model_validate({"name": "made up"} | study)
    plan = StudyPlan(study=study, datasets=[DatasetPlan(study=study, data=named_source("mnist"))])
    return plan.under_code(plan.current_code)


def made_up_record(spec, test, running, full=None, parameters=1000, environments=ONE_CPU):
    """`running` and `full` hold a training accuracy for each epoch; too few mean divergence.

    The curve has each epoch's last step only.
    """
    steps = math.ceil(60_000 / spec.batch_size)
    history = tuple(
        Epoch(
            Score(0.5, a),
            Score(0.25, test),
            Score(0.125, b),
            2.0,
            Curve((steps,), (round(60_000 * a),)),
        )
        for a, b in zip(running, full or running, strict=True)
    )
    status = "ok" if len(history) == spec.epochs else "diverged"
    finished = "2026-01-01T00:00:00+00:00"
    further = [metric.measure for metric in CLASSIFICATION.metrics if metric.of_outputs]
    measures = dict.fromkeys(further, test) if status == "ok" else None
    purpose = "trial" if spec.seed < 0 else "result"
    return RunRecord(
        spec,
        MNIST_DESCRIPTION,
        parameters,
        status,
        history,
        environments,
        finished,
        purpose,
        measures=measures,
    )


def made_up_run(run, record):
    """With outputs that have the record's accuracy."""
    if record.status != "ok":
        return FinishedRun(run.id, record)
    rows = np.arange(10_000)
    are_right = rows < round(10_000 * record.kept.test.accuracy)
    held_out = HeldOut(rows, np.ones(10_000, int), np.eye(2, dtype="f")[are_right.astype(int)])
    return FinishedRun(run.id, record, outputs_files(held_out, MNIST_DESCRIPTION, run.purpose))


def scored(record):
    """A made-up record as the tables take it."""
    scores = CLASSIFICATION.reported(record.kept.test, record.data) if record.kept else {}
    return ScoredRun(record, scores | (record.measures or {}))


def made_up_study(
    accuracy, running=lambda run: [0.85, 0.99], environments=ONE_CPU, full=None, **study
):
    """Aggregated in the working directory. Both functions take a run; NaN makes it diverge."""
    plan, store = mnist_plan(**study), RunStore(STORE)
    for planned_run in plan.runs_by_id.values():
        (run,) = with_choices([planned_run], store)
        test = accuracy(run)
        history = [] if math.isnan(test) else running(run)
        count = size_of(run.spec, 784, 10).parameters if plan.study.vary.budget else 1000
        record = made_up_record(run.spec, test, history, full, count, environments)
        store.finish([made_up_run(run, record)])
    write_json(plan.folder.plan, plan.document())
    aggregate(plan, store)
    write_claims(plan)
    return plan.folder


def opening(inputs):
    """A report's further findings, its answer, the tally of the claims, and its cautions."""
    cautions = (caution.text for caution in all_cautions(inputs))
    tallies = (sentence for addition in inputs.additions for sentence in addition.answer)
    return [*further_findings(inputs), stated("answer.txt", inputs), *tallies, *cautions]


def dataset_of(folder):
    """The report's inputs for a study's lone dataset."""
    return read_inputs(folder).lone_dataset
