import shutil

import pytest

from parambudget.layout import PACKAGE
from parambudget.planning.fingerprint import fingerprint, training_code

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


@pytest.mark.parametrize(
    ("module", "decides_results"),
    [
        ("training/fast/sparse.py", True),
        ("training/stacked/graphs.py", True),
        ("training/mlp.py", True),
        ("training/stacked/memory.py", False),
        ("training/reference.py", True),
        ("data/splitting.py", True),
        ("devices/gpu.py", False),
        ("training/streams.py", True),
        ("training/network.py", True),
        ("data/idx.py", True),
        ("data/fetch.py", False),
        ("families/engine.py", False),
        ("study/model.py", False),
        ("store/runs.py", False),
        ("analysis/statistics.py", False),
        ("__init__.py", False),
    ],
)
def test_only_code_that_decides_a_result_is_training_code(tmp_path, module, decides_results):
    package = shutil.copytree(PACKAGE, tmp_path / "parambudget")
    with (package / module).open("a") as file:
        file.write("\nEDITED = True\n")
    assert (training_code(package) != training_code()) == decides_results
