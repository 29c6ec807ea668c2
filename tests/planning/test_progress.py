from pathlib import Path
from unittest.mock import patch

from parambudget.planning.packs import Pack
from parambudget.planning.progress import TrainingProgress
from parambudget.planning.tuning import possible_runs
from parambudget.records.histories import State
from parambudget.store.runs import CHECKPOINT, RECORD, RunStore
from parambudget.store.tensors import Checkpoint, checkpoint_file
from parambudget.system.files import write_atomically
from tests.samples import made_up_record, mnist_plan


def finish(store, *runs):
    for run in runs:
        store.folder(run.id).mkdir(parents=True)
        (store.folder(run.id) / RECORD).touch()


def following(plan, folder):
    pack = Pack.of(plan.runs_by_id.values(), "cpu", plan, replay=None)
    progress = TrainingProgress([pack], store := RunStore(Path(folder)))
    progress.start(pack)
    return progress, store, pack


def test_the_time_left_weighs_each_run_by_its_work(tmp_path):
    plan = mnist_plan(architectures={"a": [50]}, seeds=2, vary={"epochs": [100, 900]})
    with patch("time.monotonic", return_value=1000.0) as clock:
        progress, store, pack = following(plan, tmp_path)
        progress.update()
        assert (progress.done, progress.time_left, progress.milestone()) == (0, "", "")
        finish(store, *pack.runs[:2])
        clock.return_value += 60
        progress.start(pack)  # as when a cluster tries it again
        progress.update()
        assert progress.milestone() == "2 of 4 runs trained (50%), about 9 minutes left"
        clock.return_value += 4 * 60
        assert (progress.time_left, progress.milestone()) == ("about 5 minutes left", "")
        clock.return_value += 3600
        assert progress.time_left == ""


def test_a_thousand_runs_get_five_lines(tmp_path):
    progress, store, pack = following(mnist_plan(architectures={"a": [5]}, seeds=1000), tmp_path)
    lines = []
    for run in pack.runs:
        finish(store, run)
        progress.update()
        lines += filter(None, [progress.milestone()])
    assert [line.split()[0] for line in lines] == ["50", "250", "500", "750", "1,000"]


def test_a_tuned_run_counts_under_whichever_settings_it_got(tmp_path):
    tuning = {"learning_rate": [0.1, 0.01], "seeds": 1}
    plan = mnist_plan(architectures={"a": [5]}, seeds=1, tuning=tuning)
    progress, store, pack = following(plan, tmp_path)
    *trials, run = pack.runs
    finish(store, *trials, possible_runs(run)[1])
    progress.update()
    assert (progress.done, progress.total) == (3, 3)


def test_a_long_run_moves_the_progress_by_its_checkpoints(tmp_path):
    plan = mnist_plan(architectures={"a": [5]}, seeds=1, training={"epochs": 100})
    with patch("time.monotonic", return_value=1000.0) as clock:
        progress, store, pack = following(plan, tmp_path)
        history = made_up_record(pack.runs[0].spec, 0.9, [0.9] * 25).history
        saved = checkpoint_file(Checkpoint(history, State({}, {}), ()))
        write_atomically(store.folder(pack.first) / CHECKPOINT, saved)
        clock.return_value += 120
        progress.update()
        assert (progress.done, progress.share) == (0, 0.25)
        assert progress.remark == "epoch 25/100, about 6 minutes left"
        assert (
            progress.milestone() == "0 of 1 runs trained (25%), epoch 25/100, about 6 minutes left"
        )

        resumed, _, _ = following(plan, tmp_path)
        clock.return_value += 120
        resumed.update()
        assert (resumed.share, resumed.time_left) == (0.25, "")
