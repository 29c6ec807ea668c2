"""Applying the paper's rules to a study, if it has the paper's set-up."""

import re
from dataclasses import replace

import pandas as pd

from parambudget.claims.claim import Claim, Verdict, exact_verdict
from parambudget.claims.paper import figures, rankings, stated
from parambudget.claims.paper.rules import (
    STANDARD_DEVIATION,
    TRAINING_ACCURACY,
    Accuracies,
    Rule,
    Samples,
)
from parambudget.study.model import Study

RULES = (
    figures.ACCURACY_RANGE,
    figures.ACCURACY_SPREAD,
    rankings.EARLY_CONVERGENCE,
    rankings.SEED_SD,
    rankings.LOWEST_VARIANCE,
    figures.GAP_RANGE,
    rankings.SMALLEST_GAP,
    rankings.NO_GAIN_FROM_DEPTH,
    rankings.DYNAMICS_OVER_ACCURACY,
)


def judge_paper(study: Study, runs: pd.DataFrame, epochs: pd.DataFrame) -> list[Claim]:
    """Judge each claim. The paper's architectures are recognised by their widths, not names."""
    names = {
        widths: name for name, widths in study.architectures.items() if isinstance(widths, tuple)
    }
    names_here = {
        name: name if study.architectures.get(name) == widths else names[widths]
        for name, widths in stated.WIDTHS.items()
        if widths in names
    }
    theirs = {name: runs[runs["architecture"] == here] for name, here in names_here.items()}
    counts = _parameter_counts(study, theirs)
    if differences := _other_networks(study) + _other_training(study):
        return [counts, *(_unjudged(r, _not_the_paper(differences), "not tested") for r in RULES)]
    if diverged := sum(int((group["status"] != "ok").sum()) for group in theirs.values()):
        measured = f"{diverged} of the runs diverged, and the rest are no fair sample"
        return [counts, *(_unjudged(rule, measured, "inconclusive") for rule in RULES)]

    def percent(column: str, epoch: int) -> Samples:
        rows = epochs[epochs["epoch"] == epoch].sort_values("seed")
        return {
            name: 100 * rows.loc[rows["architecture"] == here, column].to_numpy(dtype=float)
            for name, here in names_here.items()
        }

    def accuracies(training_accuracy: str) -> Accuracies:
        last = study.training.epochs
        training = [percent(training_accuracy, epoch) for epoch in (1, 2, last)]
        return Accuracies(percent("test_accuracy", last), training[0], training[1], training[2])

    ours = accuracies("running_train_accuracy")
    others = {
        TRAINING_ACCURACY: accuracies("train_accuracy"),
        STANDARD_DEVIATION: replace(ours, paper_divides_by_n=True),
    }
    return [counts, *(_with_key(_judged(rule, ours, others), names_here) for rule in RULES)]


def _with_key(claim: Claim, names_here: dict[str, str]) -> Claim:
    """Add a key from the paper's names to the study's, where they differ."""
    words = set(re.findall(r"\w+", f"{claim.stated} {claim.measured} {claim.rule}"))
    key = [f"{name} is {here}" for name, here in names_here.items() if name in words - {here}]
    if not key:
        return claim
    return replace(claim, measured=f"{claim.measured} (the paper's names; here {', '.join(key)})")


def _other_networks(study: Study) -> list[str]:
    present = study.architectures.values()
    absent = [name for name, widths in stated.WIDTHS.items() if widths not in present]
    differences = {
        "its dataset is not MNIST": study.dataset != stated.DATASET,
        f"it has {len(stated.WIDTHS) - len(absent)} of the five networks": absent,
        "its layers are normalised": study.training.layer_norm,
    }
    return [words for words, holds in differences.items() if holds]


def _other_training(study: Study) -> list[str]:
    theirs = stated.TRAINING.in_effect().model_dump()
    ours = study.training.in_effect().model_dump(exclude={"init", "layer_norm", "validation_share"})
    ours |= dict.fromkeys(study.tuning.lists if study.tuning else (), "tuned")
    return [f"{key} is {value}" for key, value in ours.items() if value != theirs[key]]


def _not_the_paper(differences: list[str]) -> str:
    return f"not the paper's set-up: {'; '.join(differences)}"


def _unjudged(rule: Rule, reason: str, verdict: Verdict) -> Claim:
    return Claim(rule.claim, "paper", rule.stated, reason, verdict, rule.wording)


def _judged(rule: Rule, ours: Accuracies, others: dict[str, Accuracies]) -> Claim:
    claim = Claim(rule.claim, "paper", rule.stated, rule=rule.wording, **vars(rule.apply(ours)))
    if not rule.ambiguity:
        return claim
    other = rule.apply(others[rule.ambiguity])
    other_reading = f"{rule.ambiguity}: {other.measured}"
    if other.three_seed_studies:
        other_reading += f". Three-seed studies: {other.three_seed_studies}"
    return replace(claim, other_verdict=other.verdict, other_reading=other_reading)


def _parameter_counts(study: Study, theirs: dict[str, pd.DataFrame]) -> Claim:
    def listing(counts: dict[str, int]) -> str:
        return "; ".join(f"{count:,}" for count in counts.values())

    percent = stated.SMALLEST_COUNT_PERCENT_BELOW_LARGEST
    verdict: Verdict
    if differences := _other_networks(study):
        measured, verdict = _not_the_paper(differences), "not tested"
    else:
        counts = {name: int(group["parameters"].iloc[0]) for name, group in theirs.items()}
        below = 100 * (1 - min(counts.values()) / max(counts.values()))
        measured = f"{listing(counts)}; {below:.1f}% below"
        verdict = exact_verdict(counts == stated.PARAMETERS and round(below) == percent)
    return Claim(
        "parameter_counts",
        "paper",
        f"{listing(stated.PARAMETERS)} parameters: the least is about {percent}% below the most.",
        measured,
        verdict,
        "Exact: the trained networks have these counts, and the share rounds to the stated one.",
    )
