"""Choosing a combination from stored trials, which have seen nothing of the test part."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from math import inf
from statistics import fmean

from parambudget.records.specs import Combination, PlannedRun, Sweep
from parambudget.store.outputs import recorded_scores, scores_of
from parambudget.store.runs import RunStore, run_id
from parambudget.tasks import METRICS
from parambudget.tasks.metrics import Scores

# The scores of a trial, by its id. Reading them is slow, so a caller that has them passes them on.
KnownScores = Callable[[str], Scores] | None


def with_choices(
    runs: Iterable[PlannedRun], store: RunStore, known: KnownScores = None
) -> list[PlannedRun]:
    """Give tuned runs their chosen settings and real ids. Their trials must be stored."""
    chosen = cache(partial(chosen_in, store=store, known=known))
    return [as_chosen(run, chosen(run.sweep)) if run.sweep else run for run in runs]


def chosen_in(sweep: Sweep, store: RunStore, known: KnownScores = None) -> Combination:
    scores_for = known or partial(_scores_with, sweep.measure, store)
    return best_of(sweep, [[scores_for(t.id) for t in own.trials] for own in sweep.combinations])


def _scores_with(measure: str, store: RunStore, trial: str) -> Scores:
    """A trial's outputs are read only if its record lacks the measure."""
    record = store.record(trial)
    recorded = recorded_scores(record)
    return recorded if measure in recorded else scores_of(store, trial, record)


def possible_runs(run: PlannedRun) -> list[PlannedRun]:
    """The runs that a planned one may turn out to be."""
    return [as_chosen(run, each) for each in run.sweep.combinations] if run.sweep else [run]


def as_chosen(run: PlannedRun, combination: Combination) -> PlannedRun:
    spec = replace(combination.spec, seed=run.spec.seed)
    return replace(run, id=run_id(spec), spec=spec, sweep=None)


def best_of(sweep: Sweep, scores: Sequence[Sequence[Scores]]) -> Combination:
    """The combination whose trials have the best mean. A trial that diverged has no scores.

    The loss settles a tie, which is common on a small validation part. A divergence rules a
    combination out, and if none is left, one with the lowest learning rate is taken.
    """

    def badness(pair: tuple[Combination, Sequence[Scores]]) -> tuple[float, float]:
        combination, trials = pair
        if not all(trials):
            return inf, combination.spec.learning_rate
        # An undefined measure, as an AUROC on one class is, ties for all.
        mean, loss = (fmean(own[name] or 0 for own in trials) for name in (sweep.measure, "loss"))
        return -round(mean, 12) if METRICS[f"test_{sweep.measure}"].higher_is_better else mean, loss

    return min(zip(sweep.combinations, scores, strict=True), key=badness)[0]


def unmeasured_trials(sweep: Sweep, store: RunStore, known: KnownScores = None) -> list[PlannedRun]:
    """The stored trials of an earlier release that need their outputs before a choice."""
    scores_for = known or partial(_scores_with, sweep.measure, store)
    earlier = (trial for trial in sweep.trials if not store.is_one_file(trial.id))
    return [t for t in earlier if (own := scores_for(t.id)) and sweep.measure not in own]
