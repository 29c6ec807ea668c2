"""What `parambudget plan` prints. It changes nothing under results/."""

import textwrap
from collections import Counter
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
from parambudget.inside.planning import require_measurable, runs_to_replay
from parambudget.planning.arms import Arm
from parambudget.planning.backlog import Backlog, find_backlog
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.planning.gpus import choose_gpus
from parambudget.planning.packs import local_packs, require_memory
from parambudget.planning.plan import StudyPlan
from parambudget.planning.planner import make_plan
from parambudget.planning.progress import duration
from parambudget.records.cautions import Caution, for_a_terminal
from parambudget.records.datasets import grid_words
from parambudget.report.cautions import before_training, over_datasets
from parambudget.report.cautions.design import on_same_file
from parambudget.report.closing import short_cautions
from parambudget.report.markup import Table, plain_paragraph, plain_table
from parambudget.report.procedure import turns_sentence
from parambudget.report.sections.parameters import parameters_overview
from parambudget.report.wording import count_range, counted, listed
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
    yield from (shown := [*filter(None, details), _runs(plan, backlog, untraced)])
    if not (backlog.missing or untraced):
        yield "Nothing is left to train."
        return
    gpus = choose_gpus(plan, backlog.missing, untraced, cores)
    packs = local_packs(plan, backlog.missing, gpus, cores)
    replays = local_packs(plan, untraced, gpus, cores, is_replay=True)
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
    arms = _first_split(plan)
    counts = [arm.network.size.parameters for arm in arms]
    networks = f"The networks have {count_range(counts)} parameters"
    if misses := [abs(n / a.budget - 1) for n, a in zip(counts, arms, strict=True) if a.budget]:
        networks += f", within {max(misses):.1%} of their budgets"
    more = "Add `--full` to see every network, and how all the data was read."
    return "\n".join([*lines, plain_paragraph(f"{networks}. {more}")])


def _datasets(plan: StudyPlan, loaded_data: Mapping[str, LoadedData]) -> str:
    accounts = {part.name: loaded_data[part.data.origin].account for part in plan.datasets}
    counts = Counter(part.task.name for part in plan.datasets)
    sentences = [
        f"Study “{plan.study.name}”: {counted(len(plan.datasets), 'dataset')} of "
        f"{count_range([part.data.examples for part in plan.datasets])} examples, "
        f"{listed(f'{counts[name]} for {name}' for name in TASKS)}."
    ]
    if names := [name for name, account in accounts.items() if account.actions]:
        sentences.append(f"Something was done by default to the data of {listed(names)}.")
    if names := [name for name, account in accounts.items() if account.all_left_out()]:
        sentences.append(f"Columns or rows are left out of {listed(names)}.")
    return plain_paragraph(" ".join(sentences))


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


def _time(expected: Estimate, where: str) -> str:
    start, longest = "Expected time of the training:", duration(expected.longest)
    where = f"on {where} of this machine"
    if expected.shortest is not None and duration(expected.shortest) != longest:
        span = f"{duration(expected.shortest)} to {longest}"
        return f"{start} about {span} {where},\ndepending on when the runs stop."
    if duration(expected.seconds) == longest:
        return f"{start} about {longest} {where}."
    usual = duration(expected.seconds)
    return f"{start} about {usual} {where},\nor {longest} if no run stops early."


def _data(plan: DatasetPlan, loaded: LoadedData) -> str:
    data, account = data_for(plan.data.of_split(0), loaded).description, loaded.account
    subject = f"Dataset “{plan.name}”" if plan.name else f"Study “{plan.study.name}”"
    lines = [
        f"{subject}: {task_of(data).name}, {account.task}. It has "
        f"{data.train_examples:,} training and {data.test_examples:,} test examples, "
        f"{counted(data.inputs, 'input')} and {counted(data.outputs, 'output')}.",
    ]
    if plan.data.grid and any(arm.network.model.grid for arm in plan.arms):
        lines.append(f"An example is {grid_words(plan.data.grid)}.")
    if plan.data.turns:
        lines.append(turns_sentence(plan.data, plan.study.splits))
    elif (splits := plan.study.splits) > 1:
        fixed = "; the test part is fixed, so they redraw only the validation part"
        lines.append(f"That is the first of {splits} splits{fixed * (not plan.data.pool)}.")
    if difficulties := plan.study.vary.difficulty:
        lines.append(f"That is at difficulty {difficulties[0]}.")
    if subsets := [f"{subset:,}" for subset in plan.study.values("subset") if subset]:
        lines.append(f"Runs train on a subset of {' or '.join(subsets)} examples.")
    uses = {"tuning": plan.sweeps, "early stopping": any(plan.study.values("patience"))}
    if users := [name for name, is_used in uses.items() if is_used]:
        sources = (arm.trial_data or arm.data for arm in plan.arms)
        examples = int(validation_rows(next(s for s in sources if s.validation), loaded).sum())
        verb = "validate" if users[1:] else "validates"
        lines.append(
            f"{' and '.join(users).capitalize()} {verb} on {counted(examples, 'example')}."
        )
    lines += (f"Read: {file}" for file in account.files if isinstance(plan.study.dataset, OwnData))
    lines += (f"Done: {action}" for action in account.actions)
    lines += (f"Left out: {sentence}" for sentence in account.all_left_out())
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)


def _networks(arms: Sequence[Arm]) -> Iterator[str]:
    """Yield a table of the networks, once for all conditions that have the same ones."""
    names: dict[str, list[str]] = {}
    for condition, own in groupby(arms, lambda arm: arm.condition):
        table = parameters_overview(parameters_table(list(own))).without_empty_columns()
        names.setdefault(plain_table(table), []).append(condition)
    for text, conditions in names.items():
        yield "\n".join([*conditions, text]) if len(names) > 1 else text
    if changing := [
        a.architecture for a in arms if len({c.network.widths for c in a.possible}) > 1
    ]:
        yield f"Tuning may choose other widths for {listed(dict.fromkeys(changing))}."


def _runs(plan: StudyPlan, backlog: Backlog, untraced: Sequence[str]) -> str:
    missing = set(backlog.missing)
    counts = Counter((run.is_trial, run.id in missing) for run in plan.runs_by_id.values())
    # Until its settings are chosen, a run cannot be looked up.
    bound = "at most " if counts[True, True] else ""
    lines = [f"Runs: {bound}{counts[False, True]:,} to train, {counts[False, False]:,} stored."]
    if any(each.sweeps for each in plan.datasets):
        lines.insert(0, f"Trials: {counts[True, True]:,} to train, {counts[True, False]:,} stored.")
    if untraced:
        lines.append(f"Replays for the gradients: {bound}{len(untraced):,}.")
    return "\n".join(lines)
