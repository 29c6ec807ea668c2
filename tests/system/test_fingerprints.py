import ast
from unittest.mock import patch

import pytest

from parambudget.system import fingerprints
from parambudget.system.cache import Cache
from parambudget.system.fingerprints import fingerprint

SOURCE = "def f(x, y=1):\n    return f'{x}' + str([x, y])\n"


@pytest.fixture
def of(tmp_path_factory):
    def of(main, **modules):
        package = tmp_path_factory.mktemp("code") / "package"
        package.mkdir()
        for name, source in {"main": main, "__init__": "", **modules}.items():
            (package / f"{name}.py").write_text(source)
        return fingerprint(package / "main.py", package=package)

    return of


def test_comments_docstrings_and_formatting_do_not_count(of):
    dressed = (
        '"""Module."""\n# Note.\n\n\ndef f(\n  x,\n  y = 0x1,\n):\n'
        '  """Doc."""\n  return (f"{x}" + str([x, y,]))  # why\n'
    )
    assert of(dressed) == of(SOURCE)


@pytest.mark.parametrize(("old", "new"), [("1", "1.0"), ("1", "True"), ("1", "0"), ("+", "%")])
def test_any_change_of_meaning_counts(of, old, new):
    assert of(SOURCE.replace(old, new)) != of(SOURCE)


def test_the_fingerprint_is_the_same_in_every_python(of):
    # Under Python 3.11, 3.12 and 3.13 alike.
    assert of(SOURCE) == "88b15cc7262a"


@pytest.mark.parametrize(
    "statement",
    [
        "import package.a",
        "from package import a",
        "from package.a import name",
        "from .a import name",
        "from . import a",
        "def late():\n    from package.a import name",
    ],
)
def test_indirect_imports_count_and_other_modules_do_not(of, statement):
    modules = {"a": "from package.b import name", "b": "name = 1", "unused": "name = 1"}
    before = of(statement, **modules)
    assert of(statement, **modules | {"b": "name = 2"}) != before
    assert of(statement, **modules | {"unused": "name = 2"}) == before


def test_remembered_syntax_gives_the_same_fingerprint_and_follows_an_edit(
    of, tmp_path, monkeypatch
):
    def in_a_new_process(**modules):
        monkeypatch.setattr(fingerprints, "SYNTAX", Cache(tmp_path / "syntax", tuple[str, list]))
        with patch.object(ast, "parse", wraps=ast.parse) as parse:
            found = of("from . import a", **modules)
        fingerprints.SYNTAX.save()
        return found, parse.call_count

    first, _ = in_a_new_process(a="x = 1")
    assert in_a_new_process(a="x = 1") == (first, 0)
    edited, parsed = in_a_new_process(a="x = 2")
    assert (edited != first, parsed) == (True, 1)
