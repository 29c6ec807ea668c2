import hashlib
import json
import subprocess
import sys
from dataclasses import fields

import pytest

from parambudget.records.specs import Model, RunSpec
from parambudget.store.runs import CHECKPOINT, PREDICTIONS, RECORD, WEIGHTS, RunStore, run_id
from parambudget.system.errors import InputError
from parambudget.training.devices import Cpu
from parambudget.training.job import train_into_store
from tests.samples import CHECKOUT, make_spec, planned

RUN = run_id(make_spec(epochs=1))


@pytest.fixture
def store(tmp_path, small_data):
    store = RunStore(tmp_path)
    train_into_store([planned(epochs=1)], lambda _: small_data, store, Cpu())
    store.verify(RUN)
    return store


@pytest.mark.parametrize("field", [field.name for field in fields(RunSpec) if field.compare])
def test_every_setting_is_part_of_the_id(field):
    value = getattr(make_spec(), field)
    other = Model("cnn") if field == "model" else value + value if value else 1
    assert run_id(make_spec(**{field: other})) != run_id(make_spec())


@pytest.mark.parametrize("name", [RECORD, WEIGHTS, PREDICTIONS, CHECKPOINT])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_file_is_named(store, name, kept):
    path = store.folder(RUN) / name
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{RUN}/{name} is damaged. Delete the folder"):
        store.verify(RUN)


def test_a_missing_file_is_named(store):
    (store.folder(RUN) / WEIGHTS).unlink()
    with pytest.raises(InputError, match=f"{WEIGHTS} is missing"):
        store.verify(RUN)


def edit_record(store, change):
    path = store.folder(RUN) / RECORD
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def test_an_edited_accuracy_is_noticed(store):
    edit_record(store, lambda document: document["history"][0]["test"].update(accuracy=0.99))
    with pytest.raises(InputError, match="is damaged"):
        store.record(RUN)


def test_a_digit_that_changes_in_place_is_noticed(store):
    path = store.folder(RUN) / RECORD
    path.write_text(path.read_text().replace('"batch_size": 64', '"batch_size": 65'))
    with pytest.raises(InputError, match="is damaged"):
        store.record(RUN)


def test_the_checksum_of_a_record_is_that_of_its_value_however_that_is_laid_out(store):
    path, record = store.folder(RUN) / RECORD, store.record(RUN)
    document = json.loads(path.read_text())
    path.write_text(json.dumps(dict(reversed(document.items())), indent=2))
    assert store.record(RUN) == record
    checksum = document.pop("checksum")
    assert checksum == hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


def test_a_run_cannot_pass_for_another(store):
    other = run_id(make_spec(epochs=1, seed=1))
    store.folder(RUN).rename(store.folder(other))
    with pytest.raises(InputError, match="is damaged"):
        store.record(other)


def test_a_newer_format_is_not_called_damage(store):
    edit_record(store, lambda document: document.update(format_version=999))
    with pytest.raises(InputError, match=r"has format 999.*Update parambudget"):
        store.verify(RUN)


def test_a_second_writer_waits_for_the_first(tmp_path):
    script = (
        "import sys, pathlib; from parambudget.store.runs import RunStore\n"
        f"with RunStore(pathlib.Path(sys.argv[1])).writing({RUN!r}): print('entered')"
    )
    with RunStore(tmp_path).writing(RUN):
        command, folder = [sys.executable, "-u", "-c", script, tmp_path], CHECKOUT / "workflow"
        second = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert second.stdout.readline().startswith("Waiting for another process")
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(0.3)
    assert second.communicate(timeout=30)[0] == "entered\n"
