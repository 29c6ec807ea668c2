import shutil

import pytest

from parambudget.system.files import take_lock
from tests.workflow.fork_server import serving
from tests.workflow.project import ALL_RUNS, LONG, Project


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """Fills a folder once for all of pytest's workers. Tests only read it."""
    base = tmp_path_factory.getbasetemp()
    shared = base if worker_id == "master" else base.parent

    def shared_folder(name, fill):
        root, done = shared / name / "a checkout", shared / f"{name}.done"
        with (shared / f"{name}.lock").open("w") as lock:
            take_lock(lock.fileno(), wait=True)
            if not done.exists():
                shutil.rmtree(root, ignore_errors=True)
                fill(root)
                done.touch()
        return root

    return shared_folder


@pytest.fixture(scope="session")
def shared_code(shared_folder):
    """The copy of the checkout that projects run, until they edit it."""
    return shared_folder("code", lambda root: Project(root).check_out())


@pytest.fixture(scope="session", autouse=True)
def _fork_server(shared_code):
    with serving(shared_code / "workflow"):
        yield


@pytest.fixture(scope="session")
def once(shared_folder, shared_code):
    """Makes and runs a project once for all of pytest's workers."""

    def once(name, run):
        return Project(shared_folder(name, lambda root: run(Project.create(root, shared_code))))

    return once


@pytest.fixture(scope="session")
def finished(once):
    """The small study, run to its report."""

    def run(project):
        assert project.run_as_foretold().trained == ALL_RUNS

    return once("finished", run)


@pytest.fixture(scope="session")
def undisturbed(once):
    """The study that other tests interrupt."""

    def run(project):
        project.write_study(**LONG)
        project.run_in_process()

    return once("undisturbed", run)


@pytest.fixture
def project(finished, tmp_path):
    """A copy of the finished study, to change at will."""
    return Project(shutil.copytree(finished.root, tmp_path / "a checkout", symlinks=True))


@pytest.fixture
def untrained(project):
    """The same without its runs. Its data is prepared and its baselines are fitted already."""
    project.delete_runs()
    return project


@pytest.fixture
def fresh(tmp_path, shared_code):
    return Project.create(tmp_path / "a checkout", shared_code)
