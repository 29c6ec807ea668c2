import re
from pathlib import Path

import pytest

import parambudget
from parambudget.cli import main, write_starter
from parambudget.study.reading import read_study
from parambudget.system.errors import InputError


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_second_init_restores_what_is_missing():
    write_starter()
    written = files()
    Path("Snakefile").unlink()
    write_starter()
    assert files() == written


@pytest.mark.parametrize("name", ["Snakefile", "workflow/Snakefile", "digits.csv"])
def test_init_writes_nothing_beside_a_file_of_the_users(name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} is already here"):
        write_starter()
    assert files() == {Path(name): b"mine"}


def test_the_first_studys_suggestions_work_when_uncommented():
    write_starter()
    path = Path("config/config.yaml")
    text = path.read_text()
    path.write_text(re.sub(r"^( *)# (?= *\w+:( [\[{]|$))", r"\1", text, flags=re.M))
    study = read_study([], {})
    assert study.architectures["by_hand"] == (24, 24, 20)
    assert all([study.vary.activation, study.inside])


@pytest.mark.parametrize(
    ("flag", "words"),
    [("--version", f"parambudget {parambudget.__version__}"), ("--help", "{init,plan,run,")],
)
def test_the_command_describes_itself(flag, words, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(SystemExit, match="0"):
        main([flag])
    assert words in capsys.readouterr().out
