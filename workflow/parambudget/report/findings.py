"""The sentences that open the report. None says more than a table does."""

from collections import defaultdict

import pandas as pd

from parambudget.report.inputs import ReportInputs
from parambudget.report.wording import counted, listed, percent

_UNEQUAL_COUNTS = 0.01


def headline(inputs: ReportInputs) -> list[str]:
    sentences = [
        _accuracies(inputs),
        _diverged(inputs),
        _differences(inputs),
        *_twins(inputs),
        _unequal_counts(inputs),
        _mixed_environments(inputs),
        _tally("paper", inputs.claims_of("paper")),
        *_hanging_on_a_reading(inputs.claims),
        _tally("tutorial", inputs.claims_of("tutorial")),
    ]
    return [sentence for sentence in sentences if sentence]


def _accuracies(inputs: ReportInputs) -> str:
    means = inputs.summary.set_index("architecture")["test_accuracy_mean"].dropna()
    if means.empty:
        return "No run finished, so there is no accuracy to report."
    seeds = len(inputs.study.seeds)
    opening = (
        f"After {counted(inputs.study.training.epochs, 'epoch')} with {counted(seeds, 'seed')}"
    )
    measure = "mean test accuracy" if seeds > 1 else "test accuracy"
    if inputs.summary["diverged"].any():
        measure += " of the runs that did not diverge"
    if means.min() == means.max():
        return f"{opening}, {measure} is {percent(means.max())}% ({listed(means.index)})."
    return (
        f"{opening}, {measure} runs from {percent(means.min())}% ({means.idxmin()}) "
        f"to {percent(means.max())}% ({means.idxmax()})."
    )


def _differences(inputs: ReportInputs) -> str:
    pairs = inputs.comparisons
    if pairs.empty:
        return "The study has one architecture, so it compares nothing."
    if len(inputs.study.seeds) == 1:
        return "One seed gives no measure of noise, so no difference can be told from chance."
    tested = pairs.dropna(subset="p_adjusted")
    if tested.empty:
        return "No pair of architectures could be tested for a difference."
    scope = f"{counted(len(tested), 'pair')} tested"
    if len(tested) < len(pairs):
        scope += f", {len(pairs) - len(tested)} not testable"
    wins = [
        f"{a} beats {b}" if verdict == "better" else f"{b} beats {a}"
        for a, b, verdict in zip(tested["a"], tested["b"], tested["verdict"], strict=True)
        if verdict != "inconclusive"
    ]
    if wins:
        rest = " The other pairs are inconclusive." if len(wins) < len(pairs) else ""
        opening = f"Differences in test accuracy beyond the noise of seeds ({scope})"
        return f"{opening}: {listed(wins)}.{rest}"
    widest = max(tested["high"].max(), -tested["low"].min())
    return (
        f"No difference in test accuracy stands out from the noise of seeds ({scope}). That does "
        f"not show equality: the intervals allow differences of up to {percent(widest)} points."
    )


def _twins(inputs: ReportInputs) -> list[str]:
    return [
        f"{listed(names)} are one network, and share their runs."
        for _, names in inputs.summary.groupby("widths", sort=False)["architecture"]
        if len(names) > 1
    ]


def _unequal_counts(inputs: ReportInputs) -> str:
    counts = inputs.summary["parameters"]
    shortfall = 1 - counts.min() / counts.max()
    if shortfall <= _UNEQUAL_COUNTS:
        return ""
    return (
        f"The smallest network has {shortfall:.1%} fewer parameters than the largest, so size "
        "varies here along with shape."
    )


def _diverged(inputs: ReportInputs) -> str:
    counts = inputs.summary.set_index("architecture")["diverged"]
    if not counts.any():
        return ""
    where = listed(f"{count} of {name}" for name, count in counts[counts > 0].items())
    return (
        f"{counts.sum():,} of {counted(len(inputs.runs), 'run')} diverged ({where}). "
        "Diverged runs enter no mean, and their architectures are not tested against others."
    )


def _mixed_environments(inputs: ReportInputs) -> str:
    kinds = {
        "devices": inputs.provenance.devices,
        "engines": inputs.provenance.engines,
    }
    mixed = [f"{kind}: {listed(values)}" for kind, values in kinds.items() if len(values) > 1]
    if not mixed:
        return ""
    return f"The runs mix {'; and '.join(mixed)}. One machine would not repeat them to the digit."


def _tally(text: str, claims: pd.DataFrame) -> str:
    if claims.empty:
        return ""
    parts = []
    for verdict, group in claims.groupby("verdict", sort=False):
        named = verdict in ("reproduced", "not reproduced", "failed")
        parts.append(f"{len(group)} {verdict}" + (f" ({listed(group['claim'])})" if named else ""))
    return f"The {text}'s {counted(len(claims), 'claim')}: {listed(parts)}."


def _hanging_on_a_reading(claims: pd.DataFrame) -> list[str]:
    changed = claims[claims["other_verdict"].fillna(claims["verdict"]) != claims["verdict"]]
    changes: dict[str, list[str]] = defaultdict(list)
    for row in changed.to_dict("records"):
        reading = row["other_reading"].partition(":")[0]
        changes[reading].append(f"{row['claim']} is {row['other_verdict']}")
    return [f"The paper is ambiguous. {key}, {listed(value)}." for key, value in changes.items()]
