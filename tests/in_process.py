"""Doing a study's jobs in this process and in the working directory.

A dry run of the real Snakefile names the jobs and their commands, whose scripts are then run here.
"""

import io
import os
import runpy
import shlex
import sys
import tempfile
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

from matplotlib.figure import Figure
from nbformat import v4
from snakemake.api import SnakemakeApi
from snakemake.io import is_flagged
from snakemake.settings.enums import Quietness, RerunTrigger
from snakemake.settings.types import ConfigSettings, DAGSettings, OutputSettings, ResourceSettings

from parambudget import SNAKEFILE
from parambudget.composition import read_inputs
from parambudget.data import examine
from parambudget.learners import own, own_estimator, user_code
from parambudget.planning import gpus
from parambudget.planning.plan import StudyPlan
from parambudget.report.contents import Report
from parambudget.report.notebook import notebook_for, notebook_page
from parambudget.study.model import Study
from parambudget.study.reading import write_mapping
from parambudget.system import fingerprints, launch
from parambudget.system.layout import RESULTS, StudyFolder
from parambudget.training import devices, job
from parambudget.training.stacked import trial

# The rules hash the code of each stage, which stays the same while this process runs.
_fingerprint_once = cache(fingerprints.fingerprint)


@contextmanager
def without_child_processes():
    """Data and users' models are examined here, which saves each seconds of imports."""
    folder = Path.cwd()

    def is_users(file):  # not the tests themselves, which this process has imported too
        return file.is_file() and file.absolute().is_relative_to(folder)

    def forget_models():
        for file in [*folder.glob("*.py"), *folder.glob("lib/*.py")]:
            sys.modules.pop(file.stem, None)

    def examined(module, request, doing):
        return examine._examine(request).decode()

    def fitted(module, request, doing):
        fits = []
        for each in own.REQUESTS.validate_json(request):
            forget_models()
            fits.append(trial.fit_and_try(each))
        return own.FITS.dump_json(fits).decode()

    def found(module, request, doing):
        forget_models()
        return own_estimator.examine(request).decode()

    with (
        patch.object(own_estimator, "ask", found),
        patch.object(examine, "ask", examined),
        patch.object(own, "ask", fitted),
        patch.object(user_code, "is_users", is_users),
    ):
        try:
            yield
        finally:
            forget_models()


@dataclass
class Work:
    """What the workflow set out to do. The runs are as they were planned, before any tuning."""

    plan: StudyPlan
    trained: list
    replayed: list


def do_jobs(study, target="tables", device=None):
    """Do the job of the target rule and those that it lacks. They train on `device`, or the CPU."""
    with (
        without_child_processes(),
        _raising_input_errors(),
        patch.object(gpus, "_count_gpus", lambda: 0),
        patch.object(devices, "open_device", lambda _: device or devices.Cpu()),
        patch.object(job, "in_a_fork", lambda work: work()),
        patch.object(fingerprints, "fingerprint", _fingerprint_once),
        patch.object(sys, "path", sys.path.copy()),
        patch.dict(os.environ),
    ):
        work, jobs = _dry_run(study, target)
        for command, outputs in jobs:
            for output in outputs:
                Path(output).parent.mkdir(parents=True, exist_ok=True)
                # As Snakemake does, or a forced stage would find its stamp and do nothing.
                if Path(output).match("stamps/*/*") and not is_flagged(output, "update"):
                    Path(output).unlink(missing_ok=True)
            _run_here(command)
            assert [output for output in outputs if not Path(output).exists()] == [], command
    return work


def trained_study(**settings):
    """Run a study up to its tables, and return its plan."""
    return do_jobs(Study.model_validate({"name": "trained"} | settings)).plan


def _dry_run(study, target):
    """The work, and each job's command and outputs, in an order in which they can be done."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        SnakemakeApi(OutputSettings(quiet={Quietness.ALL})) as snakemake,
    ):
        file = Path(scratch, "study.yaml")
        write_mapping(study.model_dump(mode="json", exclude_unset=True), file)
        api = snakemake.workflow(
            ResourceSettings(cores=1), ConfigSettings(configfiles=[file]), snakefile=Path(SNAKEFILE)
        )
        wanted = DAGSettings(
            targets={target}, forcerun={target}, rerun_triggers={RerunTrigger.MTIME}
        )
        api.dag(wanted).execute_workflow("dryrun")
        dag, names = api._workflow.dag, api._workflow.globals
        due = (each for level in dag.toposorted() for each in level if dag.needrun(each))
        jobs = [(each.shellcmd, list(each.output)) for each in due if each.shellcmd]
    trained, replayed = (
        [run for pack in names[packs].values() for run in pack.runs]
        for packs in ("PACKS", "REPLAYS")
    )
    return Work(names["PLAN"], trained, replayed), jobs


def _run_here(command):
    """Do as the shell does with `… launch arguments [<<< input] 2>&1 … && touch files`.

    Either half may be missing. The output goes to this process's own, and not to a log.
    """
    words = shlex.split(command)
    if launch.__name__ in words:
        arguments, given = words[words.index(launch.__name__) : words.index("2>&1")], ""
        if "<<<" in arguments:
            *arguments, _, given = arguments
        stdin = io.TextIOWrapper(io.BytesIO(given.encode()))
        with patch.multiple(sys, argv=arguments, stdin=stdin):
            runpy.run_path(launch.__file__, run_name="__main__")
    if "touch" in words:
        for file in words[words.index("touch") + 1 :]:
            Path(file).touch()


@contextmanager
def _raising_input_errors():
    """The Snakefile and the scripts exit on an error of the user's. Tests get that error."""
    try:
        yield
    except SystemExit as exit:
        raise exit.__context__ from None


def page_of(root, name):
    """A study's report, without a kernel. Its figures are drawn, but not laid out and saved."""
    with chdir(root), patch.object(Figure, "savefig"):
        plan = StudyPlan.read(StudyFolder(RESULTS / name).plan)
        inputs = read_inputs(plan.folder)
        notebook, report = notebook_for(inputs), Report(inputs)
        for cell in notebook.cells:
            if cell.source.startswith("report."):
                html = eval(cell.source, {"report": report})._repr_html_()
                cell.outputs = [v4.new_output("execute_result", {"text/html": html})]
    return notebook_page(notebook, name)
