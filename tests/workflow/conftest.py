import shutil

import pytest

from tests.workflow.project import ALL_RUNS, LONG, Project


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The small study, run to its report. Tests only read it."""
    project = Project.create(tmp_path_factory.mktemp("finished") / "a checkout")
    assert project.run().trained == ALL_RUNS
    return project


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The study that other tests interrupt."""
    project = Project.create(tmp_path_factory.mktemp("undisturbed"))
    project.write_study(**LONG)
    project.run("tables")
    return project


@pytest.fixture
def project(finished, tmp_path):
    """A copy of the finished study, to change at will."""
    return Project(shutil.copytree(finished.root, tmp_path / "a checkout", symlinks=True))


@pytest.fixture
def fresh(tmp_path):
    return Project.create(tmp_path / "a checkout")
