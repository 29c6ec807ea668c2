"""Which code a run's id follows."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from parambudget.learners.families import FAMILIES
from parambudget.planning import code_ids
from parambudget.planning.code_ids import current_lock, is_current_probing
from parambudget.system.layout import PACKAGE
from tests.golden.runs import present_hashes

MODULES = sorted(
    str(path.relative_to(PACKAGE))
    for path in PACKAGE.rglob("*.py")
    if len(path.read_text().splitlines()) > 1
)
# Every module of these layers is in the shared part, unless it is named below on purpose.
TRAINING_LAYERS = ("records", "data", "learners", "store", "tasks", "training")
OUTSIDE_THE_SHARED_PART = {
    **{
        f"learners/{folder}{name}.py": {name}
        for name in FAMILIES.keys() - {"mlp"}
        for folder in ("", "builders/")
    },
    "learners/builders/grids.py": {"cnn", "transformer", "decoder", "window_mlp", "own"},
    "learners/builders/transformer.py": {"transformer", "decoder"},
    "learners/ngrams.py": {"estimators"},
    "learners/user_code.py": {"own", "own_estimator"},
    "learners/builders/train_inputs.py": {"own"},
    "learners/boosted_trees.py": {"boosted_trees"},
    "learners/own_estimator.py": {"own_estimator"},
    "learners/builders/examining.py": {"own"},
    "learners/builders/python_state.py": {"own"},
    "learners/tent.py": {"construction"},
    "data/altering.py": {"altering"},
    "learners/estimators.py": {"estimators"},
    "inside/gradients.py": {"probing"},
    "learners/builders/layers.py": {"own", "probing"},
    "learners/builders/measuring.py": {"own"},
    "learners/builders/tracing.py": {"own"},
    "inside/traces.py": {"probing"},
}
IN_NO_PART = (
    # What these decide is in the id: the widths, and the data's content.
    *("learners/budget.py", "learners/builders/fitting.py", "data/own/", "data/generators.py"),
    *("data/reading.py", "data/source.py", "data/examine.py", "data/catalog.py", "data/fetch.py"),
    "learners/builders/resuming.py",  # and whether a model keeps Python state
    "training/stacked/trial.py",  # It chooses an engine, which changes only the rounding.
    *("learners/builders/mistakes.py", "learners/builders/foresight.py"),  # They only refuse.
    # These only describe.
    *("training/fast/__init__.py", "data/overlap.py"),
    *("data/account.py", "data/profile.py", "records/cautions.py", "store/inventory.py"),
    *("store/answers.py", "tasks/metrics.py"),
    *("study/", "planning/", "analysis/", "report/", "claims/", "exact/", "cli/", "system/"),
)


def parts_with(module):
    shared = code_ids._code_of("code", PACKAGE)
    if PACKAGE / module in shared:
        return {"code"}
    return {p for p in code_ids.PARTS if PACKAGE / module in code_ids._code_of(p, PACKAGE)}


def test_all_code_that_trains_is_hashed_unless_there_is_a_reason():
    expected = {module: {"code"} for module in MODULES if module.startswith(TRAINING_LAYERS)}
    expected |= {module: set() for module in MODULES if module.startswith(IN_NO_PART)}
    expected |= {m: parts for m, parts in OUTSIDE_THE_SHARED_PART.items() if m in MODULES}
    assert {module: parts_with(module) for module in expected} == expected


@pytest.mark.parametrize(
    ("module", "parts"),
    [
        ("training/job.py", {"code"}),
        ("learners/families.py", {"code"}),
        ("data/prepared.py", {"code"}),
        ("learners/builders/cnn.py", {"cnn"}),
        ("inside/gradients.py", {"probing"}),
        ("data/own/tabular.py", set()),
        ("tasks/metrics.py", set()),
    ],
)
def test_an_edit_changes_the_hash_of_its_own_part_alone(tmp_path, module, parts):
    package = tmp_path / "parambudget"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    with (package / module).open("a") as file:
        file.write("\nEDITED = True\n")
    edited = present_hashes(Path(package))
    assert {part for part, before in present_hashes().items() if edited[part] != before} == parts


def test_a_part_that_the_lock_does_not_know_goes_by_its_hash():
    lock, hashes = current_lock(), present_hashes()
    stale = replace(lock, hashes=lock.hashes | {"cnn": "before the edit"}, corrections=[])
    assert stale.code_for({"cnn"}) == f"code-{lock.ids['code']}+cnn-{hashes['cnn']}"
    assert stale.code_for({"mlp"}) == f"code-{lock.ids['code']}"


def test_edited_probing_code_accepts_no_earlier_trace(monkeypatch):
    lock = replace(current_lock(), earlier_probing=["older"])
    monkeypatch.setattr(code_ids, "current_lock", lambda: lock)
    assert list(map(is_current_probing, ["older", lock.ids["probing"], "x"])) == [True, True, False]
    lock = replace(lock, hashes={})
    assert not any(map(is_current_probing, ["older", lock.ids["probing"]]))
