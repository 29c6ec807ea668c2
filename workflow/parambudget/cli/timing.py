"""How long a study's missing runs should take, from timing a little of them on this machine."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, replace
from itertools import count
from statistics import fmean

import numpy as np

from parambudget.data.account import LoadedData
from parambudget.data.prepared import data_for
from parambudget.data.source import DataSource
from parambudget.learners.families import estimator_of, family_of, first_state
from parambudget.planning import needs
from parambudget.planning.packs import Pack, side_by_side
from parambudget.planning.tuning import possible_runs
from parambudget.records.datasets import Dataset, sample_size
from parambudget.records.histories import kept_epoch
from parambudget.records.specs import PlannedRun, RunSpec
from parambudget.system.processes import run_module
from parambudget.training.devices import Cpu, Device, open_device
from parambudget.training.loop import Progress, train

_MOST_TIMED = 12
_FULL_PASSES = 3  # after epochs 1, 2 and the last
_SAMPLE_SECONDS = 0.5  # on a modest machine
_SECONDS_AROUND_A_JOB = 1.0  # scheduling it, and reading the plan
_SECONDS_AROUND_A_RUN = 0.005  # its first weights, and storing it

_MOST_FITTED_ROWS = 1000
_SECONDS_TO_IMPORT_AN_ESTIMATOR = 2.0
_MOST_PILOTS = 60
_PILOT_SHARE = 0.05  # of the longest that the training could take
_LEAST_PILOT_SECONDS, _MOST_PILOT_SECONDS = 2, 12
# How much more a pilot tells about a run of its own dataset, and of its own architecture.
_SAME_DATASET, _SAME_ARCHITECTURE = 10, 2

Read = Callable[[DataSource], LoadedData]
Epochs = Callable[[Sequence[PlannedRun], Pack], float]  # for how long a group trains
Place = tuple[str, str, str]  # a dataset, a condition and an architecture


@dataclass(frozen=True)
class Estimate:
    seconds: float
    parts: Mapping[Place, float]  # they add up to `seconds`
    longest: float  # if no run stops early
    shortest: float | None = None  # if it is unknown when runs stop; `seconds` is then the longest


def estimate(packs: Sequence[Pack], read: Read, cores: int) -> Estimate:
    """The time of the trials, the runs and the replays. All GPUs count like the first."""
    first = next((pack for pack in packs if pack.on_gpu), packs[0])  # Estimators get no GPU.
    timer = Timer(open_device(first.device), read, first.on_gpu)

    def with_epochs(epochs: Epochs) -> tuple[float, dict[Place, float]]:
        parts: dict[Place, float] = defaultdict(float)

        def job(pack: Pack) -> float:
            times = [timer.group(group, pack, epochs(group, pack)) for group in pack.groups]
            for (run, *_), own in zip(pack.groups, times, strict=True):
                parts[run.dataset, run.condition, run.architecture] += own
            return timer.start_of(pack) + sum(times)

        seconds = side_by_side(packs, job, cores)
        total = sum(parts.values())
        return seconds, {place: seconds * own / total for place, own in parts.items()}

    longest, parts = with_epochs(lambda runs, _: runs[0].spec.epochs)
    stopping = [(run, pack) for pack in packs for run in pack.runs if run.spec.patience]
    if not stopping:
        return Estimate(longest, parts, longest)
    allowed = min(_MOST_PILOT_SECONDS, max(_LEAST_PILOT_SECONDS, _PILOT_SHARE * longest))
    if not (pilots := _pilots(stopping, read, allowed)):
        return Estimate(
            longest, parts, longest, with_epochs(lambda runs, _: _epochs(runs[0], 1))[0]
        )

    def as_the_pilots(runs: Sequence[PlannedRun], pack: Pack) -> float:
        run = runs[0]
        epochs = [_epochs(run, best) for best in pilots.values()]
        mean = fmean(epochs, [_likeness(run, pilot) for pilot in pilots])
        # Runs that train abreast wait for the slowest, once no other is left to take their places.
        waiting = min(pack.runs_abreast(runs), len(runs)) - 1
        return mean + (max(epochs) - mean) * waiting / len(runs)

    return Estimate(*with_epochs(as_the_pilots), longest)


def _epochs(run: PlannedRun, best_epoch: int) -> int:
    spec = run.spec
    return min(spec.epochs, best_epoch + spec.patience) if spec.patience else spec.epochs


def _likeness(a: PlannedRun, b: PlannedRun) -> int:
    by_dataset = _SAME_DATASET if a.dataset == b.dataset else 1
    return by_dataset * (_SAME_ARCHITECTURE if a.architecture == b.architecture else 1)


def _pilots(
    runs: Sequence[tuple[PlannedRun, Pack]], read: Read, seconds: float
) -> dict[PlannedRun, int]:
    """Train some random runs on the CPU, without storing them, and give each one's best epoch."""
    cpu = Cpu()
    deadline, chance, best_epochs = time.perf_counter() + seconds, random.Random(0), {}

    def watch_the_clock(_: object) -> None:
        if time.perf_counter() > deadline:
            raise TimeoutError

    with suppress(TimeoutError):
        for planned, pack in _datasets_in_turn(chance.sample(runs, len(runs)))[:_MOST_PILOTS]:
            run, source = chance.choice(possible_runs(planned)), pack.sources[planned.spec.data]
            shortest = replace(run.spec, epochs=_epochs(run, 1))
            # The model's rates are those of a modest machine.
            if (
                time.perf_counter() + needs.seconds(shortest, source, False).for_seeds(1) / 4
                > deadline
            ):
                continue
            spec, data = run.spec, data_for(source, read(source))
            with family_of(spec).running(spec):
                engine = cpu.engine(
                    [spec], [first_state(spec, data.description, data.train.inputs)], [data]
                )
                (outcome,) = train(engine, [spec], [Progress()], watch_the_clock)
            best_epochs[run] = kept_epoch(outcome.history)
    return best_epochs


def _datasets_in_turn(runs: list[tuple[PlannedRun, Pack]]) -> list[tuple[PlannedRun, Pack]]:
    turns: dict[str, Iterator[int]] = defaultdict(count)
    return sorted(runs, key=lambda pair: next(turns[pair[0].dataset]))


class Timer:
    """Times the first few kinds of network. Any other is scaled from the one most like it."""

    def __init__(self, device: Device, read: Read, on_gpu: bool) -> None:
        self._device, self._read, self._on_gpu = device, read, on_gpu
        self._timed: dict[tuple[RunSpec, int], tuple[float, float]] = {}
        self._known: dict[tuple[RunSpec, int], tuple[float, float]] = {}  # timed or scaled
        self._paces: dict[tuple[str, str], float] = {}  # real ÷ modelled, by estimator and dataset
        self._imports: dict[bool, float] = {}
        self._modules: dict[bool, str] = {}

    def start_of(self, pack: Pack) -> float:
        """The time that a job takes to start. Its groups must have been timed."""
        if pack.runs[0].spec.is_estimator:
            return _SECONDS_AROUND_A_JOB + _SECONDS_TO_IMPORT_AN_ESTIMATOR
        engines = {group[0].spec.suits_fast_engine for group in pack.groups}
        return _SECONDS_AROUND_A_JOB + max(map(self._start, engines))

    def group(self, runs: Sequence[PlannedRun], pack: Pack, epochs: float) -> float:
        specs = [run.spec for run in runs]
        spec, source = specs[0], pack.sources[specs[0].data]
        if spec.is_estimator:
            return self._pace(runs[0], pack) * pack.seconds_of(runs)
        sizes = self._read(source).data.description
        size = min(len(runs), self._device.runs_at_once(specs, sizes))
        # Without what makes no difference to the time of a step.
        kind = replace(spec, data=source.origin, seed=0, split=0, epochs=1, learning_rate=1e-3)
        kind = replace(kind, weight_decay=1e-3 if spec.weight_decay else 0)
        if spec.steps:  # It is timed on a short epoch, in the engine that `steps` need.
            kind = replace(kind, steps=None, beta2=0.99)
        if (kind, size) not in self._known:
            self._known[kind, size] = self._rates(kind, size, source)
        updating, scoring = self._known[kind, size]
        train, test = (
            sample_size(n, source.context) for n in (source.train_examples, source.test_examples)
        )
        tested = test * (2 if spec.patience else 1)  # with the validation part
        scored = min(epochs, _FULL_PASSES) * train + epochs * tested + source.test_examples
        training = (
            updating * epochs * spec.examples_seen(1, source.train_examples) + scoring * scored
        )
        around = _SECONDS_AROUND_A_RUN + (pack.replay.extra_seconds(spec) if pack.replay else 0)
        return math.ceil(len(runs) / size) * training + len(runs) * around

    def _pace(self, run: PlannedRun, pack: Pack) -> float:
        """Time an estimator on each of the first few datasets, and take their mean for the rest."""
        place = run.architecture, run.dataset
        known = [pace for (name, _), pace in self._paces.items() if name == run.architecture]
        if place not in self._paces and len(known) < _MOST_TIMED:
            alike = [g[0] for g in pack.groups if (g[0].architecture, g[0].dataset) == place]
            self._paces[place] = self._timed_fit(alike, pack)
        return self._paces.get(place) or fmean(known)

    def _timed_fit(self, runs: Sequence[PlannedRun], pack: Pack) -> float:
        """Fit one of these runs to a sample: the one whose time should be nearest to a second."""

        def sample_of(run: PlannedRun) -> DataSource:
            source = pack.sources[run.spec.data]
            rows = min(source.train_examples, _MOST_FITTED_ROWS)
            return replace(source, examples=rows + source.test_examples, alteration=None)

        def modelled(run: PlannedRun) -> float:
            return needs.seconds(run.spec, sample_of(run), on_gpu=False).each

        run = min(runs, key=lambda run: abs(math.log(modelled(run))))
        source, estimator = pack.sources[run.spec.data], estimator_of(run.spec)
        data = data_for(source, self._read(source))
        kept = np.random.default_rng(0).permutation(len(data.train.labels))[:_MOST_FITTED_ROWS]
        data = replace(data, train=data.train.among(kept))
        with estimator.running(run.spec), redirect_stdout(None):
            seconds = estimator.fit(run.spec, data).seconds or 0
        return (_SECONDS_AROUND_A_RUN + seconds) / modelled(run)

    def _rates(self, spec: RunSpec, size: int, source: DataSource) -> tuple[float, float]:
        """Seconds for each example, to train on it and to score it."""

        def modelled(kind: tuple[RunSpec, int]) -> float:
            return needs.seconds(kind[0], source, self._on_gpu).for_seeds(kind[1])

        kind = spec, size
        alike = [
            other for other in self._timed if other[0].suits_fast_engine == spec.suits_fast_engine
        ]
        if len(alike) < _MOST_TIMED:
            with family_of(spec).running(spec):
                examples = source.train_examples * _SAMPLE_SECONDS / modelled(kind)
                self._timed[kind] = self._measure(*kind, self._read(source).data, examples)
            return self._timed[kind]
        nearest = min(alike, key=lambda other: abs(math.log(modelled(other) / modelled(kind))))
        factor, (updating, scoring) = modelled(kind) / modelled(nearest), self._timed[nearest]
        return factor * updating, factor * scoring

    def _measure(
        self, spec: RunSpec, size: int, data: Dataset, examples: float
    ) -> tuple[float, float]:
        whole = data.train
        wanted = spec.batch_size * math.ceil(examples / spec.batch_size)
        rows = np.unique(np.linspace(0, len(whole.labels) - 1, wanted).astype(int))
        part = whole.among(rows)
        sizes = data.description  # of the whole, by which the kernel is chosen
        state = first_state(spec, sizes, whole.inputs)
        engine = self._device.engine(
            [spec] * size, [state] * size, [Dataset(sizes, part, part)] * size
        )
        self._modules[spec.suits_fast_engine] = type(engine).__module__
        # The faster of two, since the first also loads or compiles the code.
        updating = min(_seconds(lambda: engine.train_epoch(1)) for _ in range(2))
        scoring = min(_seconds(engine.score_test) for _ in range(2))
        return updating / len(rows), scoring / len(part.sample.labels)

    def _start(self, suits_fast_engine: bool) -> float:
        if suits_fast_engine not in self._imports:
            self._imports[suits_fast_engine] = _seconds(
                lambda: run_module(self._modules[suits_fast_engine])
            )
        return self._imports[suits_fast_engine]


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
