from types import SimpleNamespace

import pandas as pd

from parambudget.claims.sections.tally import tally_paragraphs

COLUMNS = ["condition", "text", "claim", "verdict", "other_verdict", "three_seed_studies"]
TUTORIAL = [
    ("", "tutorial", "tent_network", "verified", None, None),
    ("", "tutorial", "risk_population", "failed", None, None),
]


def paper_under(condition):
    return [
        (condition, "paper", "seed_sd", "reproduced", "not reproduced", "found by 90%"),
        (condition, "paper", "gap_range", "inconclusive", None, None),
    ]


def tally_of(conditions, tutorial=()):
    def inputs(rows, **more):
        return SimpleNamespace(table=lambda _: pd.DataFrame(rows, columns=COLUMNS), **more)

    parts = [inputs(paper_under(name), condition=name) for name in conditions]
    rows = [row for name in conditions for row in paper_under(name)]
    return tally_paragraphs(inputs([*rows, *tutorial], by_condition=lambda: parts))


def test_each_of_two_conditions_gets_its_own_tally():
    assert tally_of(["init=pytorch", "init=he_uniform"]) == [
        f"With init={init}, the paper's 2 claims, as those of a three-seed study: 1 reproduced "
        "(the small spread over seeds) and 1 inconclusive. If the paper's SD divides by n, the "
        "small spread over seeds is not reproduced."
        for init in ("pytorch", "he_uniform")
    ]


def test_more_conditions_share_one_tally_and_a_failed_claim_is_named():
    assert tally_of(["epochs=1", "epochs=2", "epochs=3"], TUTORIAL) == [
        "The verdicts on the paper's claims, over all conditions: 3 reproduced and 3 inconclusive.",
        "The tutorial's 2 claims: 1 verified and 1 failed (risk population).",
    ]
