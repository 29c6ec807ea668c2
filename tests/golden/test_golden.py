"""The code still gives what the golden runs gave, and the lock says so."""

from dataclasses import replace
from typing import get_args

import pytest

from parambudget.learners.estimators import ESTIMATORS
from parambudget.learners.families import ESTIMATOR_FAMILIES, FAMILIES
from parambudget.planning.code_ids import PARTS, PROBING, current_lock
from parambudget.planning.planner import make_plan
from parambudget.store.runs import run_id
from parambudget.study.model import Study
from parambudget.study.training import Training
from parambudget.training.fast import engine
from tests.golden.data import write_data
from tests.golden.runs import STUDIES, differences, present_hashes, recorded, train_golden
from tests.in_process import without_child_processes


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_data()


def of_study(name):
    return {label: each for label, each in recorded().items() if label.startswith(f"{name}: ")}


def test_the_lock_knows_the_present_code():
    assert current_lock().hashes == present_hashes(), "run `make lock`"


@pytest.mark.parametrize("name", STUDIES)
def test_each_run_has_its_id_and_its_figures_on_every_engine(scratch, name):
    runs, expected = train_golden(name), of_study(name)
    assert {label: run_id(run.spec) for label, run in runs.items()} == {
        label: figures["id"] for label, figures in expected.items()
    }
    found = {label: differences(run, expected[label]) for label, run in runs.items()}
    assert {label: kinds for label, kinds in found.items() if kinds} == {}


def test_every_family_part_and_choice_of_a_setting_has_a_golden_run(scratch):
    with without_child_processes():
        plans = [make_plan(Study.model_validate({"name": "a"} | s)) for s in STUDIES.values()]
    arms = [arm for plan in plans for arm in plan.arms]
    assert {arm.family for arm in arms} == {*FAMILIES.values(), *ESTIMATOR_FAMILIES.values()}
    baselines = [run.spec for plan in plans for run in plan.baselines.values()]
    baselines = [
        spec for spec in baselines if run_id(spec) in {f["id"] for f in recorded().values()}
    ]
    assert {spec.model.kind for spec in baselines} == ESTIMATORS.keys()
    codes = [*(plan.training_code for plan in plans), *(spec.code for spec in baselines)]
    parts = {part.partition("-")[0] for code in codes for part in code.split("+")}
    assert parts >= PARTS.keys() - {PROBING}
    for name, field in Training.model_fields.items():
        values = {getattr(arm.training, name) for arm in arms}
        choices = {choice for choice in get_args(field.annotation) if isinstance(choice, str)}
        assert values >= choices, name
        assert values - {field.default}, name


def test_a_small_change_of_the_momentum_shows_in_its_runs_and_engine_alone(scratch, monkeypatch):
    settings_of = engine.settings_of

    def slower(spec, steps):
        return settings_of(replace(spec, momentum=0.999 * spec.momentum), steps)

    monkeypatch.setattr(engine, "settings_of", slower)
    for label, run in train_golden("sgd").items():
        ways = differences(run, recorded()[label]).get("losses")
        assert ways == (["cpu", "resumed", "matrices"] if "momentum=0.9" in label else None)
