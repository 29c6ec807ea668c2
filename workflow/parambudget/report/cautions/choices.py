"""Cautions on what was chosen on the validation part: the tuned settings, and the kept epoch."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from parambudget.planning.arms import Arm
from parambudget.records.cautions import Caution
from parambudget.report.cautions.writer import CautionWriter
from parambudget.report.inputs import DatasetInputs
from parambudget.study.architectures import TREES
from parambudget.study.trees import TREE_SETTINGS

_FEW_EXAMPLES = 100
_FEW_OF_A_CLASS = 10

_caution = CautionWriter("cautions/choices.txt")


def on_choices(inputs: DatasetInputs) -> list[Caution]:
    checks = (_edges, _unscored_trials, _small_validation, _still_improving)
    return [caution for check in checks for caution in check(inputs)]


def doubts_about_choice(inputs: DatasetInputs, arm: Arm) -> dict[str, str]:
    """What is wrong with the value of each setting that most splits chose, if anything.

    The template has the words for each doubt.
    """
    trials, splits = (
        inputs.trials_of(arm),
        [a for a in inputs.split_arms if a.architecture == arm.architecture],
    )
    if (trials["status"][trials["chosen"].astype(bool)] != "ok").any():
        return {} if arm.is_estimator else {"learning_rate": "none sound"}
    doubts = Counter(doubt for each in splits for doubt in _edges_of(each).items())
    # The default grid of the trees spans the published ranges, and a few trials always hit an end.
    lists = inputs.study.tuning_of(arm.architecture).lists
    for name, setting in TREE_SETTINGS.items() if arm.network.model.family == TREES else ():
        if lists.get(key := f"arguments.{name}") == setting.searched:
            del doubts[key, "lowest"], doubts[key, "highest"]
    return dict(doubt for doubt, count in doubts.items() if 2 * count > len(splits))


def _edges_of(arm: Arm) -> dict[str, str]:
    """Nothing lies below 0, so that is no edge."""
    doubts = {}
    for name, chosen in arm.variant.tuned.items():
        values = {each.variant.tuned[name] for each in arm.candidates}
        numbers = [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
        if len(values) == 1:
            doubts[name] = "only"
        elif len(numbers) > 1 and chosen and chosen in (min(numbers), max(numbers)):
            doubts[name] = "lowest" if chosen == min(numbers) else "highest"
    return doubts


def _edges(inputs: DatasetInputs) -> Iterator[Caution]:
    whose: dict[tuple[str, str], list[Arm]] = defaultdict(list)
    for part in inputs.by_condition():
        for arm in part.arms:
            for doubt in doubts_about_choice(part, arm).items():
                whose[doubt].append(arm)
    if whose:
        has_untried = any(
            _has_untried(inputs, a, n) for (n, _), arms in whose.items() for a in arms
        )
        names = (arm.architecture for arms in whose.values() for arm in arms)
        yield _caution("edge_of_grid", names, edges=whose, has_untried_values=has_untried)


def _has_untried(inputs: DatasetInputs, arm: Arm, name: str) -> bool:
    listed_values = inputs.study.tuning_of(arm.architecture).lists.get(name, ())
    return bool({*listed_values} - {each.variant.tuned.get(name) for each in arm.candidates})


def _unscored_trials(inputs: DatasetInputs) -> Iterator[Caution]:
    if inputs.tuning.empty:
        return
    sound, metric = inputs.tuning[inputs.tuning["status"] == "ok"], inputs.test_metric
    if len(unscored := sound[sound[f"validation_{metric.measure}"].isna()]):
        yield _caution("undefined_metric", unscored["architecture"], metric=metric)


def _small_validation(inputs: DatasetInputs) -> Iterator[Caution]:
    if not (examples := inputs.provenance.validation_examples):
        return
    label, is_small = None, examples < _FEW_EXAMPLES
    if not is_small and inputs.profile and inputs.study.is_tuned and inputs.test_metric.is_by_class:
        rarest = min(inputs.profile.classes, key=lambda each: each.train)
        label, examples = rarest.label, round(rarest.train * examples / inputs.data.train_examples)
        is_small = examples < _FEW_OF_A_CLASS
    if is_small:
        yield _caution(
            "small_validation",
            (arm.architecture for arm in inputs.arms if arm.candidates or arm.data.validation),
            examples=examples,
            label=label,
            is_tuned=inputs.study.is_tuned,
            stops_early=inputs.stops_early,
        )


def _still_improving(inputs: DatasetInputs) -> Iterator[Caution]:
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
        yield _caution("still_improving", (arm.architecture for arm in arms), arms=arms)
