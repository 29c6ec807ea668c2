"""What `parambudget plan` prints. It changes nothing under results/."""

import io
import tempfile
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from parambudget.analysis.fairness import parameters_table
from parambudget.analysis.metrics import task_of
from parambudget.cli.timing import expected_seconds
from parambudget.data.account import LoadedData
from parambudget.data.catalog import CATALOG
from parambudget.data.fetch import fetch
from parambudget.data.prepared import data_for
from parambudget.data.reading import read_planned
from parambudget.data.source import DataSource
from parambudget.planning.backlog import Backlog, find_backlog
from parambudget.planning.gpus import choose_gpus
from parambudget.planning.packs import local_packs, require_memory
from parambudget.planning.plan import Plan
from parambudget.planning.planner import make_plan
from parambudget.records.datasets import grid_words
from parambudget.report.sections.parameters import cautions_on_sizes, parameters_overview
from parambudget.report.wording import counted
from parambudget.store.runs import RunStore
from parambudget.study.conditions import conditions
from parambudget.study.reading import read_study
from parambudget.system.layout import STORE


def forecast(files: Sequence[Path], cores: int) -> Iterator[str]:
    """Yield the forecast paragraph by paragraph, since the last takes longest."""
    plan = make_plan(read_study(files, {}))
    backlog = find_backlog(plan, RunStore(STORE))
    loaded_data = {source.content: _read(plan, source) for source in plan.to_prepare().values()}
    yield _data(plan, loaded_data[plan.data.content])
    yield from _networks(plan)
    yield _runs(plan, backlog)
    if not (backlog.missing or backlog.untraced):
        yield "Nothing is left to train."
        return
    gpus = choose_gpus(plan.study.device)
    packs, replays = (local_packs(plan, runs, gpus) for runs in (backlog.missing, backlog.untraced))
    for jobs in (packs, replays):
        require_memory(jobs, cores)
    seconds = expected_seconds(packs, replays, lambda data: loaded_data[data.content].data, cores)
    where = counted(len(gpus), "GPU") if gpus else counted(cores, "core")
    yield f"Expected time of the training: about {_duration(seconds)} on {where} of this machine."


def _read(plan: Plan, source: DataSource) -> LoadedData:
    name = plan.study.dataset
    if not isinstance(name, str) or Path(source.folder).is_dir():
        return read_planned(source)
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):
        fetch(CATALOG[name], plan.study.data_sources, Path(scratch))
        return read_planned(replace(source, folder=scratch))


def _data(plan: Plan, loaded: LoadedData) -> str:
    data, account = loaded.data.description, loaded.account
    lines = [
        f"Study “{plan.study.name}”: {task_of(data).name}, {account.task}. It has "
        f"{data.train_examples:,} training and {data.test_examples:,} test examples, "
        f"{counted(data.inputs, 'input')} and {counted(data.outputs, 'output')}.",
    ]
    if plan.data.grid and any(arm.network.model.grid for arm in plan.arms):
        lines.append(f"An example is {grid_words(plan.data.grid)}.")
    if difficulties := plan.study.vary.difficulty:
        lines.append(f"That is at difficulty {difficulties[0]}.")
    if subsets := [f"{subset:,}" for subset in plan.study.values("subset") if subset]:
        lines.append(f"Runs train on a subset of {' or '.join(subsets)} examples.")
    if plan.study.tuning:
        trial_data = plan.data_under(conditions(plan.study)[0], for_trials=True)
        examples = data_for(trial_data, loaded).description.test_examples
        lines.append(f"Tuning validates on {counted(examples, 'example')}.")
    lines += (f"Left out: {sentence}" for sentence in account.all_left_out())
    lines += account.cautions
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)


def _networks(plan: Plan) -> Iterator[str]:
    """Yield a table of the networks, once for all conditions that have the same ones."""
    names: dict[str, list[str]] = {}
    for condition in conditions(plan.study):
        counts = parameters_table(plan.arms_under(condition))
        table = parameters_overview(counts).without_empty_columns()
        headers = [textwrap.fill(header, 12) for header in table.headers]
        text = tabulate(table.rows, headers, disable_numparse=True, colalign=table.alignments)
        names.setdefault("\n".join([text, *cautions_on_sizes(counts)]), []).append(condition.name)
    for text, own in names.items():
        yield "\n".join([*own, text]) if len(names) > 1 else text


def _runs(plan: Plan, backlog: Backlog) -> str:
    missing = set(backlog.missing)
    counts = Counter((run.is_trial, run.id in missing) for run in plan.runs_by_id.values())
    # Until its rate is chosen, a run cannot be looked up.
    bound = "at most " if counts[True, True] else ""
    lines = [f"Runs: {bound}{counts[False, True]:,} to train, {counts[False, False]:,} stored."]
    if plan.study.tuning:
        lines.insert(0, f"Trials: {counts[True, True]:,} to train, {counts[True, False]:,} stored.")
    if backlog.untraced:
        lines.append(f"Replays for the gradients: {bound}{len(backlog.untraced):,}.")
    return "\n".join(lines)


def _duration(seconds: float) -> str:
    units = {"day": 86_400, "hour": 3600, "minute": 60}
    unit, size = next(((u, s) for u, s in units.items() if seconds >= 2 * s), ("second", 1))
    return counted(round(seconds / size), unit)
