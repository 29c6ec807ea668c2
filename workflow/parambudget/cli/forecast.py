"""What `parambudget plan` prints. It changes nothing under results/."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import pandas as pd

from parambudget.analysis.tables import parameters_table
from parambudget.cli.timing import Estimate, estimate
from parambudget.data.account import LoadedData
from parambudget.data.prepared import data_for, validation_rows
from parambudget.data.profile import profile_of
from parambudget.data.reading import read_or_fetch
from parambudget.inside.planning import PROBING_REPLAY, require_measurable, runs_to_replay
from parambudget.planning.arms import Arm
from parambudget.planning.backlog import Backlog, find_backlog
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.planning.gpus import choose_gpus
from parambudget.planning.packs import local_packs, require_memory
from parambudget.planning.plan import StudyPlan
from parambudget.planning.planner import make_plan, without_a_verdict
from parambudget.planning.progress import duration
from parambudget.records.cautions import Caution, for_a_terminal
from parambudget.records.datasets import grid_words
from parambudget.report.cautions import before_training, over_datasets
from parambudget.report.cautions.design import on_same_file
from parambudget.report.closing import short_cautions
from parambudget.report.facts.data import Splits
from parambudget.report.markup import Table, plain_paragraph, plain_table
from parambudget.report.prose import TEMPLATES
from parambudget.report.sections.parameters import parameters_overview
from parambudget.report.wording import counted, distinct, listed
from parambudget.store.runs import RunStore
from parambudget.study.own_data import OwnData
from parambudget.study.reading import read_study
from parambudget.system.layout import STORE
from parambudget.tasks import TASKS, task_of

_SCREEN_LINES, _SCREEN_COLUMNS = 40, 100
_MOST_LINES_OF_DETAILS = 25  # on the data, the networks and the cautions
_MOST_LINES_OF_DATA = 10


def forecast(files: Sequence[Path], cores: int, is_full: bool = False) -> Iterator[str]:
    """Yield the forecast paragraph by paragraph, since the last ones take longest."""
    plan = make_plan(read_study(files, {}))
    require_measurable(plan)
    backlog = find_backlog(plan, store := RunStore(STORE))
    untraced = runs_to_replay(plan, backlog, store)
    loaded_data = {
        source.origin: read_or_fetch(source, plan.study.data_sources)
        for source in plan.to_prepare().values()
    }
    details: list[str] = []
    for part in plan.datasets:
        details += [_data(part, loaded_data[part.data.origin]), *_networks(_first_split(part))]
    cautions = _cautions(plan, loaded_data)
    details += filter(None, [for_a_terminal(cautions)])
    if not is_full and _lines(details) > _MOST_LINES_OF_DETAILS:
        data = _datasets(plan, loaded_data) if plan.study.datasets else details[0]
        details = [_in_short(plan, data), short_cautions(cautions, "The full plan has")]
    warning = plain_paragraph(without_a_verdict(plan))
    yield from (shown := [*filter(None, [*details, warning]), _runs(plan, backlog, untraced)])
    if not (backlog.missing or untraced):
        yield "Nothing is left to train."
        return
    gpus = choose_gpus(plan, backlog.missing, untraced, PROBING_REPLAY, cores)
    if unstacked := _unstacked(plan, backlog, on_gpu=bool(gpus)):
        shown.append(unstacked)
        yield unstacked
    packs = local_packs(plan, backlog.missing, gpus, cores)
    replays = local_packs(plan, untraced, gpus, cores, PROBING_REPLAY)
    for jobs in (packs, replays):
        require_memory(jobs, cores)
    expected = estimate([*packs, *replays], lambda data: loaded_data[data.origin], cores)
    time = _time(expected, counted(len(gpus), "GPU") if gpus else counted(cores, "core"))
    if len(expected.parts) > 1:
        room = max(1, _SCREEN_LINES - _lines([*shown, time]) - 1)
        yield _where_the_time_goes(expected, None if is_full else room)
    yield time


def _lines(paragraphs: Sequence[str]) -> int:
    return len("\n\n".join(paragraphs).splitlines())


def _first_split(plan: StudyPlan | DatasetPlan) -> list[Arm]:
    return [arm for arm in plan.arms if not arm.split]


def _cautions(plan: StudyPlan, loaded_data: Mapping[str, LoadedData]) -> list[Caution]:
    cautions, studies = {}, plan.study.by_dataset()
    for part in plan.datasets:
        censuses = {
            name: profile_of(first, loaded_data[first.origin])
            for name, first in part.data_by_name.items()
            if not first.fetched_as
        }
        cautions[part.name] = [
            *on_same_file(studies, part.name),
            *before_training(part.study, _first_split(part), censuses),
        ]
    return over_datasets(cautions)


def _in_short(plan: StudyPlan, data: str) -> str:
    """What stands for the data and the networks, if those would not fit on one screen."""
    lines = data.splitlines()
    if len(lines) > _MOST_LINES_OF_DATA:
        lines = [*lines[: _MOST_LINES_OF_DATA - 1], "  ..."]
    arms = [arm for arm in _first_split(plan) if not arm.is_estimator]
    counts = [arm.network.size.parameters for arm in arms]
    misses = [abs(arm.counted / arm.budget - 1) for arm in arms if arm.budget]
    networks = TEMPLATES.text("plan.txt:networks_in_short", counts=counts, misses=misses)
    return "\n".join([*lines, plain_paragraph(networks)])


def _datasets(plan: StudyPlan, loaded_data: Mapping[str, LoadedData]) -> str:
    loaded = {part.name: loaded_data[part.data.origin] for part in plan.datasets}
    tasks = Counter(part.task.name for part in plan.datasets)
    text = TEMPLATES.text(
        "plan.txt:datasets_in_short",
        study=plan.study,
        examples=[part.data.examples for part in plan.datasets],
        tasks={name: tasks[name] for name in TASKS if tasks[name]},
        with_actions=[name for name, each in loaded.items() if each.account.actions],
        with_omissions=[name for name, each in loaded.items() if each.account.all_left_out()],
    )
    return plain_paragraph(text)


def _where_the_time_goes(expected: Estimate, lines: int | None) -> str:
    """Tabulate the time by architecture, and by dataset or else by condition, in so many lines."""
    has_datasets = len({dataset for dataset, _, _ in expected.parts}) > 1
    times = pd.Series(expected.parts).groupby(level=[0 if has_datasets else 1, 2]).sum()
    table = times.unstack(fill_value=0)
    rows, columns = table.shape
    while True:
        text = _table_of_times(_longest(_longest(table, rows).T, columns).T)
        if lines and columns > 2 and len(text.splitlines()[-1]) > _SCREEN_COLUMNS:
            columns -= 1
        elif lines and rows > 1 and len(text.splitlines()) > lines:
            rows -= 1
        else:
            return text


def _table_of_times(times: pd.DataFrame) -> str:
    unit, size = ("Minutes", 60) if times.sum().sum() >= 600 else ("Seconds", 1)

    def row(name: str, own: "pd.Series[float]") -> list[str]:
        return [name, *(f"{seconds / size:,.1f}" for seconds in (*own, own.sum()))]

    parts = [row(str(name), own) for name, own in times.iterrows()] if len(times) > 1 else []
    headers = [unit, *times.columns, "All"]
    return plain_table(Table(headers, [*parts, row("All", times.sum())]))


def _longest(times: pd.DataFrame, most: int) -> pd.DataFrame:
    """Sort the rows by their sums. The last of `most` stands for all that are left."""
    times = times.iloc[(-times.sum(axis=1)).argsort(kind="stable")]
    if len(times) <= most:
        return times
    rest = times.iloc[most - 1 :]
    return pd.concat([times.iloc[: most - 1], rest.sum().to_frame(f"{len(rest)} others").T])


def _time(expected: Estimate, machine: str) -> str:
    lines = TEMPLATES.paragraphs(
        "plan.txt:time",
        shortest=None if expected.shortest is None else duration(expected.shortest),
        usual=duration(expected.seconds),
        longest=duration(expected.longest),
        machine=machine,
    )
    return "\n".join(lines)


def _data(plan: DatasetPlan, loaded: LoadedData) -> str:
    data, account = data_for(plan.data.of_split(0), loaded).description, loaded.account
    grid = plan.data.grid if any(arm.network.model.grid for arm in plan.arms) else None
    sources = (arm.trial_data or arm.data for arm in plan.arms)
    validated = next((source for source in sources if source.validation), None)
    lines = TEMPLATES.paragraphs(
        "plan.txt:dataset",
        study=plan.study,
        name=plan.name,
        task=task_of(data),
        data=data,
        account=account,
        grid=grid and grid_words(grid),
        splits=Splits.of(plan.data, plan.study.splits),
        validation_examples=validated and int(validation_rows(validated, loaded).sum()),
    )
    files = account.files if isinstance(plan.study.dataset, OwnData) else []
    lines += TEMPLATES.paragraphs("plan.txt:reading", files=files, account=account)
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)


def _networks(arms: Sequence[Arm]) -> Iterator[str]:
    """Yield a table of the networks, once for all conditions that have the same ones."""
    names: dict[str, list[str]] = {}
    networks = (arm for arm in arms if not arm.is_estimator)
    for condition, own in groupby(networks, lambda arm: arm.condition):
        table = parameters_overview(parameters_table(list(own))).without_empty_columns()
        names.setdefault(plain_table(table), []).append(condition)
    for text, conditions in names.items():
        yield "\n".join([*conditions, text]) if len(names) > 1 else text
    if estimators := distinct(arm.architecture for arm in arms if arm.is_estimator):
        yield plain_paragraph(TEMPLATES.text("plan.txt:estimators", names=estimators))
    if changing := [
        a.architecture for a in arms if len({c.network.widths for c in a.possible}) > 1
    ]:
        yield f"Tuning may choose other widths for {listed(dict.fromkeys(changing))}."


def _unstacked(plan: StudyPlan, backlog: Backlog, on_gpu: bool) -> str:
    """Say why the runs of a user's model are not trained together, if they are not."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for run in (plan.runs_by_id[missing] for missing in backlog.missing):
        if run.spec.model.kind == "own" and (reason := run.spec.obstacles.on(on_gpu)):
            names[reason][run.architecture] = None
    return "\n".join(
        plain_paragraph(TEMPLATES.text("plan.txt:unstacked", names=list(own), reason=reason))
        for reason, own in names.items()
    )


def _runs(plan: StudyPlan, backlog: Backlog, untraced: Sequence[str]) -> str:
    missing = set(backlog.missing)
    trials, runs = Counter[str](), Counter[str]()
    for run in plan.runs_by_id.values():
        (trials if run.is_trial else runs)["missing" if run.id in missing else "stored"] += 1
    lines = TEMPLATES.paragraphs("plan.txt:runs", trials=trials, runs=runs, replays=len(untraced))
    return "\n".join(lines)
