"""Doing a study's jobs in this process and in the working directory, without Snakemake."""

import sys
from contextlib import chdir, contextmanager
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

from matplotlib.figure import Figure
from nbformat import v4

from parambudget.analysis.aggregate import aggregate
from parambudget.claims.table import write_claims
from parambudget.composition import read_inputs
from parambudget.data import examine
from parambudget.data.catalog import CATALOG
from parambudget.data.fetch import fetch
from parambudget.data.prepared import data_of_runs, prepare
from parambudget.inside.gradients import replay
from parambudget.inside.planning import require_measurable, runs_to_replay
from parambudget.inside.tables import look_inside
from parambudget.networks import own, user_code
from parambudget.networks.builders import fitting
from parambudget.planning.backlog import find_backlog
from parambudget.planning.earlier_runs import add_missing_outputs
from parambudget.planning.plan import StudyPlan
from parambudget.planning.planner import make_plan
from parambudget.planning.tuning import unmeasured_trials, with_choices
from parambudget.report.cautions import write_cautions
from parambudget.report.closing import write_answer
from parambudget.report.contents import Report
from parambudget.report.notebook import notebook_for, notebook_page
from parambudget.store.runs import RunStore
from parambudget.study.model import Study
from parambudget.system.layout import RESULTS, STORE, StudyFolder
from parambudget.training.devices import Cpu
from parambudget.training.job import train_into_store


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
            fits.append(fitting.fit_or_refuse(each))
        return own.FITS.dump_json(fits).decode()

    with (
        patch.object(examine, "ask", examined),
        patch.object(own, "ask", fitted),
        patch.object(user_code, "is_users", is_users),
    ):
        try:
            yield
        finally:
            forget_models()


def prepare_data(plan):
    for folder, source in plan.to_prepare().items():
        if source.fetched_as and not Path(source.folder).exists():
            fetch(CATALOG[source.fetched_as], [], Path(source.folder))
        if not folder.exists():
            prepare(source, folder)


def work_on(plan, runs, store, device, work=train_into_store):
    if runs:
        work(runs, data_of_runs(plan.data_by_identity, plan.prepared), store, device)


def train_backlog(plan, store, device):
    """Train and replay what the planner finds missing. Gives those runs, as they were planned."""
    require_measurable(plan)
    backlog = find_backlog(plan, store)
    missing, untraced = (
        [plan.runs_by_id[run] for run in ids]
        for ids in (backlog.missing, runs_to_replay(plan, backlog, store))
    )
    if missing or untraced:
        prepare_data(plan)
    for _, phase in groupby(missing, lambda run: bool(run.sweep)):
        runs = list(phase)
        for sweep in dict.fromkeys(run.sweep for run in runs if run.sweep):
            add_missing_outputs(plan, unmeasured_trials(sweep, store), store)
        work_on(plan, with_choices(runs, store), store, device)
    work_on(plan, with_choices(untraced, store), store, device, replay)
    return missing, untraced


def write_tables(plan):
    store = RunStore(STORE)
    plan.write(plan.folder.plan)
    if find_backlog(plan, store).unfitted:
        prepare_data(plan)
        work_on(plan, list(plan.baselines.values()), store, Cpu())
    aggregate(plan, store)
    write_claims(plan)
    if plan.study.inside:
        prepare_data(plan)
        look_inside(plan, store)
    write_cautions(inputs := read_inputs(plan.folder))
    write_answer(inputs)


def trained_study(**settings):
    """Really trained and measured."""
    with without_child_processes():
        plan = make_plan(Study.model_validate({"name": "trained"} | settings))
        train_backlog(plan, RunStore(STORE), Cpu())
        write_tables(plan)
    return plan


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
