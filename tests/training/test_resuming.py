from dataclasses import replace

import pytest

from parambudget.records.specs import PlannedRun
from parambudget.store.runs import CHECKPOINT, PREDICTIONS, WEIGHTS, RunStore, run_id
from parambudget.training import devices, job, saving
from tests.samples import make_spec


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path / "runs")


@pytest.fixture
def train(small_data, store, capsys):
    """Returns the numbers of the epochs that it trained."""

    data = replace(small_data, validation=small_data.test)

    def train(spec, into=store):
        job.train_into_store(
            [PlannedRun(run_id(spec), "run", spec)], lambda _: data, into, devices.Cpu()
        )
        train.output = capsys.readouterr().out
        return [int(part.split("/")[0]) for part in train.output.split(": epoch ")[1:]]

    return train


def result(store, spec):
    folder = store.folder(run_id(spec))
    history = [replace(epoch, seconds=0) for epoch in store.record(run_id(spec)).history]
    return history, (folder / WEIGHTS).read_bytes(), (folder / PREDICTIONS).read_bytes()


@pytest.fixture
def straight(train, tmp_path):
    other = RunStore(tmp_path / "straight")
    assert train(make_spec(epochs=5), other) == [1, 2, 3, 4, 5]
    return result(other, make_spec(epochs=5))


@pytest.fixture
def interrupt(train, monkeypatch, capsys):
    def interrupt(spec, after):
        def die_after_the_line(*lines, **_):
            if any(f"epoch {after}/" in line for line in lines):
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(saving, "print", die_after_the_line, raising=False)
            with pytest.raises(KeyboardInterrupt):
                train(spec)
        capsys.readouterr()

    return interrupt


def test_longer_training_goes_on_from_the_shorter_run(train, store, straight):
    train(make_spec(epochs=3))
    shorter = result(store, make_spec(epochs=3))
    assert train(make_spec(epochs=5)) == [4, 5]
    assert result(store, make_spec(epochs=5)) == straight
    assert result(store, make_spec(epochs=3)) == shorter


@pytest.mark.parametrize(("planned", "after"), [(5, 1), (5, 4), (4, 3), (9, 3), (9, 5)])
def test_an_interrupted_run_ends_like_a_straight_one(
    train, interrupt, store, straight, planned, after
):
    interrupt(make_spec(epochs=planned), after)
    assert store.ids() == [run_id(make_spec(epochs=planned))]
    assert not store.has(store.ids()[0])
    assert train(make_spec(epochs=5)) == list(range(after + 1, 6))
    assert result(store, make_spec(epochs=5)) == straight


def test_a_longer_run_cannot_serve_a_shorter_one(train, store, straight):
    train(make_spec(epochs=6))
    assert train(make_spec(epochs=5)) == [1, 2, 3, 4, 5]
    assert result(store, make_spec(epochs=5)) == straight


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-9] + b"\x55" * 9]
)
def test_a_damaged_checkpoint_is_named_and_not_used(train, interrupt, store, straight, damage):
    interrupt(make_spec(epochs=5), after=3)
    path = store.folder(run_id(make_spec(epochs=5))) / CHECKPOINT
    path.write_bytes(damage(path.read_bytes()))
    assert train(make_spec(epochs=5)) == [1, 2, 3, 4, 5]
    assert f"{path} is damaged" in train.output
    assert result(store, make_spec(epochs=5)) == straight


def test_a_finished_run_is_left_alone(train):
    train(make_spec())
    assert train(make_spec()) == []


def test_a_run_remembers_every_processor_that_trained_it(train, store, monkeypatch, tmp_path):
    monkeypatch.setattr(devices, "_CPUINFO", tmp_path / "cpuinfo")
    for epochs, flags in enumerate(["avx2", "avx2 avx512f", "avx2"], start=1):
        devices._CPUINFO.write_text(f"model name\t: Same Name\nflags\t\t: sse {flags}\n")
        train(make_spec(epochs=epochs))
    names = [each.device for each in store.record(run_id(make_spec(epochs=3))).environments]
    assert names == ["cpu (Same Name, AVX2)", "cpu (Same Name, AVX512)"]


def test_a_diverged_run_is_stored_as_such(train, store):
    train(make_spec(learning_rate=1e30))
    (run,) = store.ids()
    store.verify(run)
    assert store.record(run).status == "diverged"


@pytest.mark.parametrize("course", [{"schedule": "cosine"}, {"warmup": 0.5}])
def test_under_a_schedule_a_run_goes_on_only_from_its_own_checkpoint(
    train, interrupt, store, tmp_path, course
):
    spec, other = make_spec(epochs=5, **course), RunStore(tmp_path / "straight")
    train(make_spec(epochs=3, **course))
    interrupt(spec, 2)
    assert train(spec) == [3, 4, 5]
    train(spec, other)
    assert result(store, spec) == result(other, spec)


def test_a_run_that_stops_early_is_resumed_with_its_best_weights(train, interrupt, store, tmp_path):
    spec, other = make_spec(epochs=50, patience=3, learning_rate=0.03), RunStore(tmp_path / "other")
    *_, last = train(spec, other)
    assert last < 20
    interrupt(spec, last - 1)  # when the best epoch lies behind it
    assert train(spec) == [last]
    assert result(store, spec) == result(other, spec)
    for epochs in (20, 90):
        assert train(replace(spec, epochs=epochs)) == []
        assert result(store, replace(spec, epochs=epochs)) == result(other, spec)
