"""What `make lock` does with the golden runs' figures, on made-up runs."""

from dataclasses import replace

import pytest

from parambudget.planning import code_ids
from parambudget.planning.code_ids import Lock
from parambudget.store.runs import run_id
from parambudget.system.errors import InputError
from tests.golden.renew import renewed
from tests.golden.runs import WAYS, Golden
from tests.samples import make_spec

HASHES = {"code": "edited", "probing": "edited"}
LOCK = Lock({"code": "a", "probing": "b"}, {"code": "first", "probing": "p"}, ["older"], [])
SPECS = {name: make_spec(optimizer=name, code="code-first") for name in ("adam", "sgd")}
FIGURES = {"losses": [1.0], "gradients": [2.0]}
EXPECTED = {name: {"id": run_id(spec), **FIGURES} for name, spec in SPECS.items()}


@pytest.fixture(autouse=True)
def edited_code(monkeypatch):
    monkeypatch.setattr(code_ids, "syntax_hash", HASHES.get)


def runs(**of_sgd):
    figures = {"adam": FIGURES, "sgd": FIGURES | of_sgd}
    return {
        name: Golden(spec, {"mlp", f"optimizer={name}"}, dict.fromkeys(WAYS, figures[name]))
        for name, spec in SPECS.items()
    }


def test_an_edit_that_changes_results_within_rounding_keeps_ids_and_figures():
    assert LOCK.code_for({"mlp"}) == "code-edited"
    lock, figures = renewed(LOCK, HASHES, runs(losses=[1.000001]), EXPECTED)
    assert (lock, figures) == (replace(LOCK, hashes=HASHES), EXPECTED)
    assert lock.code_for({"mlp"}) == "code-first"


def test_a_correction_moves_the_ids_of_just_the_runs_that_it_affects():
    lock, figures = renewed(LOCK, HASHES, runs(losses=[1.1]), EXPECTED, "optimizer=sgd", "Why.")
    assert figures["adam"] == EXPECTED["adam"]
    assert figures["sgd"]["id"] != EXPECTED["sgd"]["id"]
    assert figures["sgd"]["losses"] == [1.1]
    assert lock.code_for({"mlp", "optimizer=adam"}) == "code-first"
    assert lock.code_for({"mlp", "optimizer=sgd"}).startswith("code-first+fix1-")
    assert renewed(lock, HASHES, runs(losses=[1.1]), figures) == (lock, figures)


def test_other_gradients_alone_move_the_probing_id_and_no_run():
    lock, figures = renewed(LOCK, HASHES, runs(gradients=[3.0]), EXPECTED, "gradients", "Why")
    assert (lock.ids, lock.earlier_probing) == ({"code": "first", "probing": "edited"}, [])
    assert (lock.corrections, figures["sgd"]) == ([], EXPECTED["sgd"] | {"gradients": [3.0]})


@pytest.mark.parametrize(
    ("of_sgd", "arguments", "message"),
    [
        ({"losses": [1.001]}, [], r"sgd: losses \(cpu, .*\n.*traits `mlp optimizer=sgd`"),
        ({"losses": []}, [], "other results"),
        ({"losses": [float("nan")]}, [], "other results"),
        ({"losses": [1.1]}, ["optimizer=adam", "Why"], "other results"),
        ({"losses": [1.1]}, ["optimizer=sgd"], "REASON"),
        ({"losses": [1.1]}, ["optimizer=sgd, dropuot", "Why"], "traits `dropuot` has changed"),
        ({"gradients": [3.0]}, [], "traits `gradients`"),
        ({}, ["gradients", "Why"], "no golden run's gradients have changed"),
    ],
)
def test_a_change_that_is_not_rightly_declared_is_refused(of_sgd, arguments, message):
    with pytest.raises(InputError, match=message):
        renewed(LOCK, HASHES, runs(**of_sgd), EXPECTED, *arguments)


def test_a_correction_must_reach_every_engine():
    partly = runs(losses=[1.1])
    partly["sgd"].figures["gpu stand-in"] = FIGURES
    with pytest.raises(InputError, match="the engines disagree on sgd"):
        renewed(LOCK, HASHES, partly, EXPECTED, "optimizer=sgd", "Why")


def test_a_run_whose_id_moves_by_itself_is_refused_and_a_new_one_is_recorded():
    drifted = runs()
    drifted["sgd"].spec = replace(SPECS["sgd"], momentum=0.5)
    with pytest.raises(InputError, match=r"have other ids.*: sgd\."):
        renewed(LOCK, HASHES, drifted, EXPECTED)
    assert renewed(LOCK, HASHES, runs(), {"adam": EXPECTED["adam"]})[1] == EXPECTED
