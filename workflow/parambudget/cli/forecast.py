"""What `parambudget plan` prints. It changes nothing under results/."""

import math
import textwrap
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from parambudget.analysis.metrics import task_of
from parambudget.analysis.tables import parameters_table
from parambudget.data.account import LoadedData
from parambudget.data.prepared import data_for, validation_rows
from parambudget.data.profile import as_trained_on, census_of
from parambudget.data.reading import read_or_fetch
from parambudget.data.source import DataSource
from parambudget.networks.families import family_of, first_state
from parambudget.planning import needs
from parambudget.planning.arms import Arm
from parambudget.planning.backlog import Backlog, find_backlog
from parambudget.planning.gpus import choose_gpus
from parambudget.planning.packs import Pack, local_packs, require_memory
from parambudget.planning.plan import Plan
from parambudget.planning.planner import make_plan
from parambudget.planning.progress import duration
from parambudget.records.cautions import for_a_terminal
from parambudget.records.datasets import Dataset, Split, grid_words
from parambudget.records.specs import RunSpec
from parambudget.report.cautions import before_training, over_datasets
from parambudget.report.cautions.design import on_same_file
from parambudget.report.markup import plain_table
from parambudget.report.procedure import turns_sentence
from parambudget.report.sections.parameters import parameters_overview
from parambudget.report.wording import counted, listed
from parambudget.store.runs import RunStore
from parambudget.study.own_data import OwnData
from parambudget.study.reading import read_study
from parambudget.system.layout import STORE
from parambudget.system.processes import run_module
from parambudget.training.devices import Device, open_device

_MOST_TIMED = 12
_FULL_PASSES = 3  # after epochs 1, 2 and the last
_SAMPLE_SECONDS = 0.5  # on a modest machine
_SECONDS_AROUND_A_JOB = 1.0  # scheduling it, and reading the plan
_SECONDS_AROUND_A_RUN = 0.005  # its first weights, and storing it

# All of a source's data, as it was before a split for tuning or an alteration.
Read = Callable[[DataSource], Dataset]


def forecast(files: Sequence[Path], cores: int) -> Iterator[str]:
    """Yield the forecast paragraph by paragraph, since the last takes longest."""
    plan = make_plan(read_study(files, {}))
    backlog = find_backlog(plan, RunStore(STORE))
    loaded_data = {
        source.origin: read_or_fetch(source, plan.study.data_sources)
        for source in plan.to_prepare().values()
    }
    cautions, studies = {}, plan.study.by_dataset()
    for part in plan.by_dataset():
        arms = [arm for arm in part.arms if not arm.split]
        yield _data(part, loaded_data[part.data.origin])
        yield from _networks(arms)
        censuses = {
            name: census_of(as_trained_on(loaded_data[first.origin], first))
            for name, (first, *_) in part.data_by_name.items()
            if not first.fetched_as
        }
        cautions[part.dataset] = [
            *on_same_file(studies, part.dataset),
            *before_training(part.study, arms, censuses),
        ]
    if any(cautions.values()):
        yield for_a_terminal(over_datasets(cautions))
    yield _runs(plan, backlog)
    if not (backlog.missing or backlog.untraced):
        yield "Nothing is left to train."
        return
    gpus = choose_gpus(plan.study.device)
    packs = local_packs(plan, backlog.missing, gpus, cores)
    replays = local_packs(plan, backlog.untraced, gpus, cores, is_replay=True)
    for jobs in (packs, replays):
        require_memory(jobs, cores)
    seconds = expected_seconds(packs, replays, lambda data: loaded_data[data.origin].data, cores)
    where = counted(len(gpus), "GPU") if gpus else counted(cores, "core")
    limit = ", if no run stops early" * any(plan.study.values("patience"))
    where += f" of this machine{limit}"
    yield f"Expected time of the training: about {duration(seconds)} on {where}."


def _data(plan: Plan, loaded: LoadedData) -> str:
    data, account = data_for(plan.data.of_split(0), loaded).description, loaded.account
    subject = f"Dataset “{plan.dataset}”" if plan.dataset else f"Study “{plan.study.name}”"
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


def _runs(plan: Plan, backlog: Backlog) -> str:
    missing = set(backlog.missing)
    counts = Counter((run.is_trial, run.id in missing) for run in plan.runs_by_id.values())
    # Until its settings are chosen, a run cannot be looked up.
    bound = "at most " if counts[True, True] else ""
    lines = [f"Runs: {bound}{counts[False, True]:,} to train, {counts[False, False]:,} stored."]
    if plan.sweeps:
        lines.insert(0, f"Trials: {counts[True, True]:,} to train, {counts[True, False]:,} stored.")
    if backlog.untraced:
        lines.append(f"Replays for the gradients: {bound}{len(backlog.untraced):,}.")
    return "\n".join(lines)


class Timer:
    """Times the first few kinds of network. Any other is scaled from the one most like it."""

    def __init__(self, device: Device, read: Read, on_gpu: bool) -> None:
        self._device, self._read, self._on_gpu = device, read, on_gpu
        self._timed: dict[tuple[RunSpec, int], tuple[float, float]] = {}
        self._imports: dict[bool, float] = {}
        self._modules: dict[bool, str] = {}

    def job(self, pack: Pack) -> float:
        training = sum(self._seeds(seeds, pack.sources[seeds[0].data]) for seeds in pack.networks)
        probing = sum(needs.probing_seconds(run.spec) for run in pack.runs if pack.is_replay)
        start = max(self._start(seeds[0].suits_fast_engine) for seeds in pack.networks)
        return (
            _SECONDS_AROUND_A_JOB
            + start
            + training
            + probing
            + _SECONDS_AROUND_A_RUN * len(pack.runs)
        )

    def _seeds(self, seeds: Sequence[RunSpec], source: DataSource) -> float:
        spec = seeds[0]
        size = min(len(seeds), self._device.runs_at_once(spec, self._read(source).description))
        kind = replace(spec, data=source.origin, seed=0, split=0, epochs=1)
        updating, scoring = self._rates(kind, size, source)
        full_passes = min(spec.epochs, _FULL_PASSES)
        scored = full_passes * source.train_examples + (spec.epochs + 1) * source.test_examples
        seconds = updating * spec.epochs * source.train_examples + scoring * scored
        return math.ceil(len(seeds) / size) * seconds

    def _rates(self, spec: RunSpec, size: int, source: DataSource) -> tuple[float, float]:
        """Seconds for each example, to train on it and to score it."""

        def modelled(kind: tuple[RunSpec, int]) -> float:
            return needs.seconds(kind[0], source, self._on_gpu).for_seeds(kind[1])

        kind = replace(spec, learning_rate=1e-3), size
        alike = [
            other for other in self._timed if other[0].suits_fast_engine == spec.suits_fast_engine
        ]
        if kind not in self._timed and len(alike) < _MOST_TIMED:
            with family_of(spec).running(spec):
                examples = source.train_examples * _SAMPLE_SECONDS / modelled(kind)
                self._timed[kind] = self._measure(*kind, self._read(source), examples)
        if kind in self._timed:
            return self._timed[kind]
        nearest = min(alike, key=lambda other: abs(math.log(modelled(other) / modelled(kind))))
        factor, (updating, scoring) = modelled(kind) / modelled(nearest), self._timed[nearest]
        return factor * updating, factor * scoring

    def _measure(
        self, spec: RunSpec, size: int, data: Dataset, examples: float
    ) -> tuple[float, float]:
        whole = data.train
        count = spec.batch_size * math.ceil(examples / spec.batch_size)
        rows = np.unique(np.linspace(0, len(whole.labels) - 1, count).astype(int))
        part = Split(whole.inputs[rows], whole.labels[rows])
        sizes = replace(data.description, train_examples=len(rows), test_examples=len(rows))
        state = first_state(spec, sizes)
        engine = self._device.engine([spec] * size, [state] * size, Dataset(sizes, part, part))
        self._modules[spec.suits_fast_engine] = type(engine).__module__
        # The faster of two, since the first also loads or compiles the code.
        updating = min(_seconds(lambda: engine.train_epoch(1)) for _ in range(2))
        scoring = min(_seconds(engine.score_test) for _ in range(2))
        return updating / len(rows), scoring / len(rows)

    def _start(self, suits_fast_engine: bool) -> float:
        if suits_fast_engine not in self._imports:
            self._imports[suits_fast_engine] = _seconds(
                lambda: run_module(self._modules[suits_fast_engine])
            )
        return self._imports[suits_fast_engine]


def expected_seconds(
    packs: Sequence[Pack], replays: Sequence[Pack], read: Read, cores: int
) -> float:
    """The time of the trials, the runs and the replays in turn. All GPUs count like the first."""
    device = [*packs, *replays][0].device
    timer = Timer(open_device(device), read, device != "cpu")
    phases = [[timer.job(p) for p in packs if p.waits_for_tuning == late] for late in (False, True)]
    phases.append(list(map(timer.job, replays)))
    return sum(max(sum(jobs) / min(cores, len(jobs)), *jobs) for jobs in phases if jobs)


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
