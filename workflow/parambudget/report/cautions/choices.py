"""Cautions on what was chosen on the validation part: the tuned settings, and the kept epoch."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from parambudget.planning.arms import Arm
from parambudget.records.cautions import Caution
from parambudget.report.cautions.design import about
from parambudget.report.inputs import ReportInputs
from parambudget.report.wording import counted, listed, setting_words

_FEW_EXAMPLES = 100
_FEW_OF_A_CLASS = 10

_LOWEST, _HIGHEST = "the lowest that was tried", "the highest that was tried"
_ONLY = "the only one that was tried"
_NONE_SOUND = "the lowest, since a trial diverged in every combination"


def on_choices(inputs: ReportInputs) -> list[Caution]:
    checks = (_edges, _unscored_trials, _small_validation, _still_improving)
    return [caution for check in checks for caution in check(inputs)]


def doubts_about_choice(inputs: ReportInputs, arm: Arm) -> dict[str, str]:
    """What is wrong with the value of each setting that most splits chose, if anything."""
    trials, splits = (
        inputs.trials_of(arm),
        [a for a in inputs.split_arms if a.architecture == arm.architecture],
    )
    if (trials["status"][trials["chosen"].astype(bool)] != "ok").any():
        return {"learning_rate": _NONE_SOUND}
    doubts = Counter(doubt for each in splits for doubt in _edges_of(each).items())
    return dict(doubt for doubt, count in doubts.items() if 2 * count > len(splits))


def _edges_of(arm: Arm) -> dict[str, str]:
    """Nothing lies below 0, so that is no edge."""
    doubts = {}
    for name, chosen in arm.variant.tuned.items():
        values = {each.variant.tuned[name] for each in arm.candidates}
        numbers = [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
        if len(values) == 1:
            doubts[name] = _ONLY
        elif len(numbers) > 1 and chosen and chosen in (min(numbers), max(numbers)):
            doubts[name] = _LOWEST if chosen == min(numbers) else _HIGHEST
    return doubts


def _edges(inputs: ReportInputs) -> Iterator[Caution]:
    whose: dict[tuple[str, str], list[Arm]] = defaultdict(list)
    for part in inputs.by_condition():
        for arm in part.arms:
            for doubt in doubts_about_choice(part, arm).items():
                whose[doubt].append(arm)
    if whose:
        has_untried = any(
            _has_untried(inputs, a, n) for (n, _), arms in whose.items() for a in arms
        )
        remedy = "more `trials`" if has_untried else "a wider one"
        found = (
            f"The {setting_words(n)} of {_named(arms)} is {d}." for (n, d), arms in whose.items()
        )
        yield about(
            "edge_of_grid",
            [arm.architecture for arms in whose.values() for arm in arms],
            f"{' '.join(found)} A better value may lie beyond the edge of the grid, so {remedy} "
            "under `tuning` would be fairer.",
        )


def _has_untried(inputs: ReportInputs, arm: Arm, name: str) -> bool:
    listed_values = inputs.study.tuning_of(arm.architecture).lists.get(name, ())
    return bool({*listed_values} - {each.variant.tuned.get(name) for each in arm.candidates})


def _unscored_trials(inputs: ReportInputs) -> Iterator[Caution]:
    if inputs.tuning.empty:
        return
    sound, metric = inputs.tuning[inputs.tuning["status"] == "ok"], inputs.test_metric
    if len(unscored := sound[sound[f"validation_{metric.measure}"].isna()]):
        yield about(
            "undefined_metric",
            list(unscored["architecture"]),
            f"The {metric.words.removeprefix('test ')} has no value on a validation part, as when "
            "all its examples have the same target. Tuning went by the loss there. Raise "
            "`validation_share`.",
        )


def _small_validation(inputs: ReportInputs) -> Iterator[Caution]:
    if not (examples := inputs.origin.validation_examples):
        return
    few = f"only {counted(examples, 'validation example')}" if examples < _FEW_EXAMPLES else ""
    if inputs.profile and inputs.study.is_tuned and inputs.test_metric.is_by_class:
        rarest = min(inputs.profile.classes, key=lambda each: each.train)
        expected = round(rarest.train * examples / inputs.origin.data.train_examples)
        if expected < _FEW_OF_A_CLASS:
            few = few or f"only about {counted(expected, 'validation example')} of “{rarest.label}”"
    if few:
        arms = [arm for arm in inputs.arms if arm.candidates or arm.training.patience]
        chosen = ["settings"] * inputs.study.is_tuned + ["epochs"] * inputs.stops_early
        yield about(
            "small_validation",
            [arm.architecture for arm in arms],
            f"The {listed(chosen)} were chosen on {few}, so the choice is "
            "partly luck. Raise `validation_share`.",
        )


def _still_improving(inputs: ReportInputs) -> Iterator[Caution]:
    """Under a falling rate, training is meant to go on to its last epoch."""
    arms = []
    for part in inputs.by_condition():
        for arm in part.arms:
            runs = part.runs[
                (part.runs["architecture"] == arm.architecture) & (part.runs["status"] == "ok")
            ]
            training, best = arm.training, runs["best_epoch"]
            if training.patience and training.schedule == "constant":
                were_cut_off = (best + training.patience > training.epochs).sum()
                arms += [arm] if 2 * were_cut_off > len(best) else []
    if arms:
        yield about(
            "still_improving",
            [arm.architecture for arm in arms],
            f"Most runs of {_named(arms)} came to the last epoch before their `patience` ran out. "
            "They may still have been improving, so a winner may only learn faster. Raise "
            "`epochs`.",
        )


def _named(arms: Sequence[Arm]) -> str:
    return listed(
        f"{a.architecture} ({a.condition})" if a.condition else a.architecture for a in arms
    )
