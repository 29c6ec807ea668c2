"""Choosing a learning rate from stored trials, which have seen nothing of the test set."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from statistics import fmean

from parambudget.records.specs import PlannedRun
from parambudget.store.runs import RunRecord, RunStore, quality, run_id


def with_chosen_rates(runs: Iterable[PlannedRun], store: RunStore) -> list[PlannedRun]:
    """Give tuned runs their chosen rates and real ids. Their trials must be stored."""

    @cache
    def chosen(sweep: tuple[str, ...]) -> float:
        return best_rate(list(map(store.record, sweep)))

    return [at_rate(r, chosen(tuple(t.id for t in r.sweep))) if r.sweep else r for r in runs]


def at_rate(run: PlannedRun, rate: float) -> PlannedRun:
    spec = replace(run.spec, learning_rate=rate)
    return replace(run, id=run_id(spec), spec=spec, sweep=())


def best_rate(trials: Sequence[RunRecord]) -> float:
    """The rate with the best mean after the last epoch, or the lowest if all had a divergence."""
    by_rate: dict[float, list[RunRecord]] = defaultdict(list)
    for trial in trials:
        by_rate[trial.spec.learning_rate].append(trial)
    sound = [rate for rate, own in by_rate.items() if all(t.status == "ok" for t in own)]
    return min(sound, key=lambda rate: _badness(by_rate[rate]), default=min(by_rate))


def _badness(trials: Sequence[RunRecord]) -> tuple[float, float]:
    """Rank a rate by its score, then by its loss, since accuracies on a small set often tie."""
    scores, data = [trial.history[-1].test for trial in trials], trials[0].data
    mean = fmean(map(partial(quality, data=data), scores))
    return mean if data.target else -round(mean, 12), fmean(score.loss for score in scores)
