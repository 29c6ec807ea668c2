from pathlib import Path

import pytest

from parambudget.planning.backlog import find_backlog
from parambudget.planning.planner import make_plan
from parambudget.store.runs import WEIGHTS, FinishedRun, RunStore
from parambudget.study.model import Study
from parambudget.system import cache
from parambudget.system.errors import InputError
from tests.samples import made_up_record, mnist_plan


def test_names_order_and_neighbours_are_no_part_of_a_runs_id():
    alone = mnist_plan(architectures={"a": [4]}, seeds=[1])
    among = mnist_plan(name="other", architectures={"x": [9], "b": [4]}, seeds=[1, 0])
    assert among.runs[2].id == alone.runs[0].id
    assert len(among.runs_by_id) == 4


@pytest.mark.parametrize(
    ("architectures", "seeds", "message"),
    [
        ({"huge": [20_000, 20_000]}, 1, r"architectures\.huge has 415,720,000 parameters"),
        ({str(width): [width] for width in range(1, 7)}, 10_000, "has 60,000 runs"),
    ],
)
def test_too_large_a_study_is_refused(architectures, seeds, message):
    with pytest.raises(InputError, match=message):
        make_plan(Study(name="big", architectures=architectures, seeds=seeds))


@pytest.mark.parametrize(
    ("architectures", "seeds", "message"), [(2, 1000, "100,000 runs"), (14, 1, "111,475 pairs")]
)
def test_conditions_count_towards_the_limits(architectures, seeds, message):
    widths, vary = {str(n): [n + 1] for n in range(architectures)}, {"epochs": [*range(1, 51)]}
    with pytest.raises(InputError, match=message):
        make_plan(Study(name="big", architectures=widths, seeds=seeds, vary=vary))


@pytest.mark.parametrize("damage", [lambda path: path.write_text(""), Path.unlink])
def test_damage_is_noticed_after_a_run_was_found_sound(tmp_path, monkeypatch, damage):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cache, "_YOUNG_SECONDS", -1)
    plan, store = mnist_plan(architectures={"a": [4]}, seeds=1), RunStore(tmp_path / "runs")
    (run,) = plan.runs
    folder = store.folder(run.id)
    with store.writing(run.id):
        record = made_up_record(run.spec, 0.9, [])
        store.finish([FinishedRun(run.id, record, {WEIGHTS: b"weights"})])
    assert list(find_backlog(plan, store).stored) == [run.id]
    damage(folder / WEIGHTS)
    with pytest.raises(InputError, match=WEIGHTS):
        find_backlog(plan, store)
