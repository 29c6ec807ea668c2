"""What a study found."""

import math
from dataclasses import dataclass
from typing import Self

import pandas as pd

from parambudget.analysis.comparisons import OTHER_SIDE
from parambudget.analysis.groups import TWINS
from parambudget.report.facts.best import Best, moves
from parambudget.report.facts.exchange import Exchange
from parambudget.report.facts.training import lengths_of
from parambudget.report.facts.verdicts import (
    OverDatasets,
    Verdicts,
    Winner,
    widest_difference,
    winners_of,
    wins_among,
)
from parambudget.report.inputs import DatasetInputs, StudyInputs
from parambudget.report.wording import with_unit


@dataclass(frozen=True)
class Mean:
    value: float
    is_bound: bool  # some runs never reached the threshold
    architectures: tuple[str, ...]  # all that round to it


@dataclass(frozen=True)
class Means:
    """The range of the architectures' means in the primary metric, under one condition."""

    has_finished: bool
    has_diverged: bool
    is_unreached: bool  # no run reached the threshold, and that is the metric
    lengths: dict[str, tuple[int, ...]]  # as in a `Protocol`
    stops_early: bool
    lowest: Mean | None
    highest: Mean | None

    @classmethod
    def of(cls, inputs: DatasetInputs) -> Self:
        metric, summary = inputs.primary, inputs.summary.set_index("architecture")
        means, bounds = summary[f"{metric.name}_mean"].dropna(), set()
        if metric.is_steps and len(means):
            bounds = set(
                means.filter(summary.index[summary["reached_threshold"] < summary["seeds"]])
            )

        def shown(value: float) -> tuple[str, bool]:
            return with_unit(metric, value), value in bounds

        def mean(value: float) -> Mean | None:
            alike = tuple(str(name) for name, own in means.items() if shown(own) == shown(value))
            return Mean(value, value in bounds, alike) if alike else None

        return cls(
            has_finished=bool(summary["seeds"].any()),
            has_diverged=bool(summary["diverged"].any()),
            is_unreached=metric.is_steps and not summary["reached_threshold"].any(),
            lengths=lengths_of([arm.training for arm in inputs.networks.arms]),
            stops_early=inputs.stops_early,
            lowest=mean(means.min()),
            highest=mean(means.max()),
        )


@dataclass(frozen=True)
class Change:
    """The clearest change, from one condition to another, in the difference of a and b."""

    a: str
    b: str
    start: str
    end: str
    size: float
    p: float


@dataclass(frozen=True)
class Interactions:
    cases: int
    tested: int
    clearest: Change | None  # if any is shown
    room: float  # the largest change that the intervals allow

    @classmethod
    def of(cls, inputs: DatasetInputs) -> Self:
        cases = inputs.changes(inputs.primary)
        tested = cases.dropna(subset="p_adjusted").sort_values("p_adjusted", kind="stable")
        columns = ["a", "b", "condition_1", "condition_2", "change", "p_adjusted"]
        shown = tested.loc[tested["verdict"] == "changes", columns].to_numpy()
        clearest = Change(*shown[0]) if len(shown) else None
        return cls(len(cases), len(tested), clearest, widest_difference(tested))


@dataclass(frozen=True)
class BaselineScore:
    model: str
    score: float
    is_rough: bool
    verdict: str  # on it, against the leading network; empty without a test


@dataclass(frozen=True)
class Yardsticks:
    """What the networks' scores on one kind of data can be set against."""

    baselines: tuple[BaselineScore, ...]
    published: str  # the reader's sentence on scores that others have reached
    leader: str  # the network with the best mean

    @classmethod
    def of(cls, inputs: DatasetInputs) -> Self:
        metric, summary = inputs.test_metric, inputs.networks.summary
        means = summary[summary["diverged"] == 0].set_index("architecture")[f"{metric.name}_mean"]
        errors = means.dropna() * (-1 if metric.higher_is_better else 1)
        leader = str(errors.idxmin()) if len(errors) else ""

        def verdict(pairs: pd.DataFrame) -> str:
            own = pairs[(pairs["a"] == leader) & pairs["p_adjusted"].notna()]["verdict"]
            return next((OTHER_SIDE.get(each, each) for each in own), "")

        scores = (
            BaselineScore(each.title, each.score(metric), each.is_rough, verdict(each.pairs))
            for each in inputs.baselines.values()
        )
        known = tuple(each for each in scores if not math.isnan(each.score))
        return cls(known, inputs.profile.account.published if inputs.profile else "", leader)


@dataclass(frozen=True)
class DatasetOutcome:
    """The outcome on a lone dataset. A key of "" stands for all conditions together."""

    verdicts: dict[str, Verdicts]
    # The same without the pairs that are one network, whose equality needs no test.
    answers: dict[str, Verdicts]
    means: dict[str, Means]
    interactions: Interactions
    seeds_needed: tuple[int, ...]  # by each inconclusive pair, to show a difference of the margin
    remedies: dict[str, int]  # what would settle how many pairs
    needs_more_splits: bool
    has_advice: bool  # True if `seeds_needed` would settle a pair, and not just show the margin.
    yardsticks: dict[str, Yardsticks]  # for each kind of data

    @classmethod
    def of(cls, inputs: DatasetInputs) -> Self:
        parts = {part.condition: part for part in inputs.by_condition()}
        pairs = {name: part.pairs(part.primary) for name, part in (parts | {"": inputs}).items()}
        different = {name: own[own["note"] != TWINS] for name, own in pairs.items()}
        remedies = pairs[""]["settled_by"].value_counts(sort=False)
        return cls(
            verdicts={name: Verdicts.of(own) for name, own in pairs.items()},
            answers={n: Verdicts.of(own if len(own) else pairs[n]) for n, own in different.items()},
            means={name: Means.of(part) for name, part in parts.items()},
            interactions=Interactions.of(inputs),
            seeds_needed=tuple(pairs[""]["seeds_needed"].dropna()),
            remedies={str(remedy): count for remedy, count in remedies.items()},
            has_advice=any(over != "seeds" for over in pairs[""]["over"]),
            needs_more_splits=bool(pairs[""]["splits_needed"].count()),
            yardsticks={
                n: Yardsticks.of(part) for n, part in inputs.by_data().items() if part.profile
            },
        )


@dataclass(frozen=True)
class Trees:
    """How the untuned boosted trees fare, in numbers of tables."""

    tables: int
    beat_all: int  # of the networks
    lose_to_one: int

    @classmethod
    def of(cls, inputs: StudyInputs) -> Self:
        fitted = (part.networks.baselines.get("boosted_trees") for part in inputs.datasets)
        tested = [own.pairs["verdict"] for own in fitted if own and own.pairs["p"].count()]
        return cls(
            len(tested),
            beat_all=sum(bool(own.eq("worse").all()) for own in tested),
            lose_to_one=sum(bool(own.eq("better").any()) for own in tested),
        )


@dataclass(frozen=True)
class Outcome:
    dataset: DatasetOutcome | None  # on the lone one, unless the study has `datasets`
    # With `datasets`, under each condition. `overall` is empty for one architecture.
    overall: dict[str, OverDatasets]
    trees: dict[str, Trees]
    # Of the verdicts that make the answer: on the lone dataset, or else over all datasets.
    winners: tuple[Winner, ...]
    conditions_with_a_winner: int  # of those that the study varies
    is_tested: bool
    is_any_dataset_tested: bool
    exchange: Exchange | None
    best: dict[str, Best]  # under each condition, if the study has a sweep and can judge it
    moves_with: dict[str, dict[str, bool]]  # for each sweep, as `moves` gives it
    diverged: int
    actions: tuple[tuple[str, str], ...]  # each dataset's name, with what was done to it by default

    @classmethod
    def of(cls, inputs: StudyInputs) -> Self:
        lone, datasets = inputs.lone_dataset, inputs.datasets
        parts = {} if lone else {part.condition: part for part in inputs.by_condition()}
        overall = {
            name: OverDatasets.of(part.overall, {d.name: d.results for d in part.datasets})
            for name, part in parts.items()
            if len(part.overall)
        }
        tests = lone.pairs(lone.primary) if lone else inputs.overall
        has_enough = bool(lone) or any(each.says_something for each in overall.values())
        wins = wins_among(tests)
        best = {
            part.condition: Best.of(part.best, inputs.study.sweeps)
            for part in inputs.by_condition()
            if inputs.study.sweeps and len(part.best)
        }
        return cls(
            dataset=DatasetOutcome.of(lone) if lone else None,
            overall=overall,
            trees={name: Trees.of(part) for name, part in parts.items()},
            winners=winners_of(tests),
            conditions_with_a_winner=wins["condition"].nunique() if "condition" in wins else 0,
            is_tested=has_enough and bool(tests["p_adjusted"].count()),
            is_any_dataset_tested=any(p.pairs(p.primary)["p_adjusted"].count() for p in datasets),
            exchange=Exchange.of(inputs.rates) if len(inputs.rates) else None,
            best=best,
            moves_with={sweep: moves(sweep, best, inputs.study) for sweep in inputs.study.sweeps},
            diverged=sum(part.summary["diverged"].sum() for part in datasets),
            actions=tuple(
                (part.name, action)
                for part in datasets
                if part.profile
                for action in part.profile.account.actions
            ),
        )

    @property
    def never_ruled_out(self) -> dict[str, list[int]]:
        """For each sweep, the depths that are judged somewhere, and ruled out nowhere."""
        found = list(self.best.values())
        return {
            sweep: sorted(
                {depth for own in found for depth in own.depths[sweep]}
                - {depth for own in found for depth in own.ruled_out[sweep]}
            )
            for sweep in found[0].depths
        }
