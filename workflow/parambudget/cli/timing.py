"""How long a study's missing runs will take here, from timing their engine on some of the data."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from parambudget.data.source import DataSource
from parambudget.networks.families import family_of, first_state
from parambudget.planning import needs
from parambudget.planning.packs import Pack
from parambudget.records.datasets import Dataset, Split
from parambudget.records.specs import RunSpec, by_network
from parambudget.system.processes import run_module
from parambudget.training.devices import Device, open_device

_MOST_TIMED = 12
_FULL_PASSES = 3  # after epochs 1, 2 and the last
_SAMPLE_SECONDS = 0.5  # on a modest machine
_SECONDS_AROUND_A_JOB = 1.0  # scheduling it, reading the plan, storing the run

# All of a source's data, as it was before a split for tuning or an alteration.
Read = Callable[[DataSource], Dataset]


class Timer:
    """Times the first few kinds of network. Any other is scaled from the one most like it."""

    def __init__(self, device: Device, read: Read, on_gpu: bool) -> None:
        self._device, self._read, self._on_gpu = device, read, on_gpu
        self._timed: dict[tuple[RunSpec, int], tuple[float, float]] = {}
        self._imports: dict[bool, float] = {}
        self._modules: dict[bool, str] = {}

    def job(self, pack: Pack) -> float:
        networks = [[run.spec for run in seeds] for seeds in by_network(pack.runs)]
        training = sum(self._seeds(seeds, pack.sources[seeds[0].data]) for seeds in networks)
        return _SECONDS_AROUND_A_JOB + self._start(networks[0][0].suits_fast_engine) + training

    def _seeds(self, seeds: Sequence[RunSpec], source: DataSource) -> float:
        spec = seeds[0]
        size = min(len(seeds), self._device.runs_at_once(spec, self._read(source).description))
        kind = replace(spec, data=source.content, seed=0, epochs=1)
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
