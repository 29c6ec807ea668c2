"""A user's files are decoded once for each content."""

import gzip
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from parambudget.cli.forecast import forecast
from parambudget.data import examine, reading
from parambudget.data.catalog import CATALOG
from parambudget.data.examine import find_source
from parambudget.data.reading import read_own, read_planned
from parambudget.data.source import decoded
from parambudget.study.datasets import FETCHED
from parambudget.study.model import Study
from parambudget.system import processes
from parambudget.system.errors import InputError
from tests.in_process import trained_study, without_child_processes

TABLE = "x,site,y\n" + "".join(f"{n % 17}.5,s{n % 9},{n % 2}\n" for n in range(60))
STUDY = {
    "dataset": {"path": "table.csv", "target": "y", "group": "site"},
    "architectures": {"a": [3]},
    "seeds": 1,
    "training": {"epochs": 1},
}


@pytest.fixture
def reads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text(TABLE)
    with without_child_processes(), patch.object(reading, "read_own", wraps=read_own) as reads:
        yield reads


def source():
    return find_source(Study.model_validate({"name": "a"} | STUDY))


def test_planning_tuning_training_describing_and_another_study_share_one_reading(reads):
    tuning = {"learning_rate": [0.1, 0.01], "seeds": 1}
    trained_study(**STUDY, tuning=tuning, vary={"subset": [10, 20]})
    trained_study(**STUDY, name="other")
    list(forecast([Path("results/other/config.yaml")], 1))
    assert reads.call_count == 1
    Path("table.csv").write_text(TABLE + "3.5,s1,0\n")
    trained_study(**STUDY)
    assert reads.call_count == 2


def test_the_kept_copy_is_all_that_reading_gives(reads):
    kept = read_planned(planned := source())
    fresh = read_own(planned.settings)
    assert (kept.account, kept.data.description) == (fresh.account, fresh.data.description)
    np.testing.assert_equal(
        [kept.data.arrays, vars(kept.rule)], [fresh.data.arrays, vars(fresh.rule)]
    )


@pytest.mark.parametrize("damage", [b"", b"PK\x03\x04", "one byte", None])
def test_a_copy_that_is_damaged_or_gone_is_passed_over(reads, damage):
    planned = source()
    expected, copy = read_planned(planned).data.arrays, decoded(planned.settings).attachment
    content = bytearray(copy.read_bytes())
    content[content.index(expected["train_inputs"].tobytes())] ^= 1
    copy.unlink() if damage is None else copy.write_bytes(
        content if damage == "one byte" else damage
    )
    np.testing.assert_equal(read_planned(planned).data.arrays, expected)
    assert reads.call_count == 2


def test_a_copy_of_later_content_does_not_pass_for_the_planned_one(reads):
    planned = source()
    Path("table.csv").write_text(TABLE + "3.5,s1,0\n")
    source()
    with pytest.raises(InputError, match=r"table\.csv has changed since it was checked"):
        read_planned(planned)


def test_earlier_content_that_comes_back_gets_its_copy_again(reads):
    for content in (TABLE, TABLE + "3.5,s1,0\n", TABLE):
        Path("table.csv").write_text(content)
        planned = source()
    reads.reset_mock()
    read_planned(planned)
    assert (planned.examples, reads.call_count) == (60, 0)


def test_a_file_that_changes_while_it_is_read_is_refused_and_not_remembered(reads):
    def edited_meanwhile(settings):
        Path("table.csv").rename("kept.csv")
        Path("table.csv").write_text(TABLE + "3.5,s1,0\n")
        loaded = read_own(settings)
        Path("table.csv").write_text(TABLE)
        return loaded

    reads.side_effect = edited_meanwhile
    with pytest.raises(InputError, match=r"table\.csv has changed while it was read"):
        source()
    reads.side_effect = read_own
    assert source().examples == 60


def test_only_a_small_table_is_read_without_a_child_and_either_way_finds_the_same(reads):
    with patch.object(examine, "ask", side_effect=AssertionError):
        small = source()
    Path("table.csv").write_bytes(gzip.compress((TABLE + "\n" * 1_000_000).encode()))
    with patch.object(examine, "ask", wraps=processes.ask) as ask:
        padded = source()
    assert (reads.call_count, ask.call_count) == (1, 1)
    assert replace(padded, checksums=small.checksums) == small


def test_the_datasets_that_a_study_may_name_are_those_of_the_catalog():
    assert set(FETCHED) == CATALOG.keys()
