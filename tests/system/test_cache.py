import math
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import Mock

import pytest

from parambudget.system import cache
from parambudget.system.cache import Cache
from parambudget.system.processes import python_path

PLACE, FILE = Path("kept/values"), Path("kept/values.cache")


@dataclass(frozen=True)
class Score:
    label: str
    losses: tuple[float, ...]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cache, "_YOUNG_SECONDS", -1)


def command(key, computed, depends_on=None):
    """What a new command gets for a key, if computing it would give `computed`."""
    with Cache(PLACE, type(computed), depends_on) as known:
        return known.value(key, lambda: computed)


def test_a_value_comes_back_whole_and_with_its_type():
    score = Score("naïve\n\u2028 line", (0.1 + 0.2, math.inf))
    command(["a", 1], score)
    assert command(["a", 1], Score("other", ())) == score


def test_another_key_other_code_or_another_type_is_computed_anew():
    command("a", 1, "code")
    assert command("b", 2, "code") == 2
    assert command("a", 3, "code") == 1
    assert command("a", 4, "edited code") == 4
    assert command("a", "five", "edited code") == "five"


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda _: b"\xff{", lambda b: b[:-2], lambda b: b.replace(b" 11", b" 12")],
)
def test_a_damaged_cache_is_replaced(damage):
    command("a", 11)
    FILE.write_bytes(damage(FILE.read_bytes()))
    assert (command("a", 2), command("a", 3)) == (2, 2)


def test_a_cache_that_cannot_be_written_costs_only_time():
    PLACE.parent.write_text("a file where its folder should be")
    assert (command("a", 1), command("a", 2)) == (1, 2)
    known = Cache(PLACE, int)
    known.attach(lambda file: file.write(b"arrays"))
    known.clear()
    assert not known.attachment.exists()


def test_one_file_holds_all_that_a_command_used_and_the_latest_of_the_rest(monkeypatch):
    monkeypatch.setattr(cache, "_SPARE_BYTES", 400)
    with Cache(PLACE, int) as known:
        for key in range(1000):
            known.put(key, key)
    assert [Cache(PLACE, int).get(key) for key in (0, 999)] == [0, 999]
    for key in range(1000, 1030):
        command(key, key)
    assert [Cache(PLACE, int).get(key) for key in (0, 1000, 1025)] == [None, None, 1025]
    assert list(PLACE.parent.iterdir()) == [FILE]
    assert FILE.stat().st_size < 600


def test_of_two_commands_at_once_the_later_one_wins():
    with Cache(PLACE, int) as later:
        later.value("a", lambda: 1)
        command("b", 2)
    assert (command("a", 3), command("b", 4)) == (1, 4)


def test_a_file_is_read_again_only_when_it_may_have_changed(monkeypatch):
    path, read = Path("data"), Mock(wraps=Path.read_text)

    def content():
        with Cache(PLACE, str) as known:
            return known.of_file(path, read)

    path.write_text("one")
    monkeypatch.setattr(cache, "_YOUNG_SECONDS", 3600)
    content()
    monkeypatch.setattr(cache, "_YOUNG_SECONDS", -1)
    assert content() == content() == "one"
    assert read.call_count == 2  # It was too young to be remembered at first.

    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("two")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert content() == "two"


def test_the_launcher_does_not_wait_for_pydantic():
    code = "import sys, parambudget.system.launch; sys.exit('pydantic' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], env={"PYTHONPATH": python_path()})
    assert done.returncode == 0
