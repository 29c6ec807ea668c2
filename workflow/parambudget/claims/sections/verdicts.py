"""The verdict on each claim of the paper and the tutorial."""

from collections.abc import Hashable, Mapping

import pandas as pd
from markupsafe import Markup

from parambudget.claims.paper import stated as paper
from parambudget.claims.tutorial import stated as tutorial
from parambudget.report.inputs import StudyInputs
from parambudget.report.markup import (
    Table,
    badge,
    element,
    folded,
    note,
    stacked,
    table,
    with_powers,
)
from parambudget.report.pieces import Piece

_Row = Mapping[Hashable, str]  # A row of claims.csv, in which an empty cell is an empty string.


def claims_of(inputs: StudyInputs, text: str) -> pd.DataFrame:
    """The rows of claims.csv for one text: "paper" or "tutorial"."""
    claims = inputs.table("claims")
    return claims[claims["text"] == text]


def verdicts_table(claims: pd.DataFrame) -> Table:
    rows = [
        [_stated(claim), _measured(claim), _verdict(claim)]
        for claim in claims.astype(object).fillna("").to_dict("records")
    ]
    return Table(["Stated", "Measured", "Verdict"], rows, text_columns=3)


def _stated(claim: _Row) -> Markup:
    return element("code", claim["claim"]) + element("div", with_powers(claim["stated"]))


def _measured(claim: _Row) -> Markup:
    cell = element("div", claim["measured"])
    if claim["three_seed_studies"]:
        cell += element("div", element("b", "Three-seed studies: "), claim["three_seed_studies"])
    if claim["other_reading"]:
        cell += note(folded("The other reading", claim["other_reading"]))
    return cell


def _verdict(claim: _Row) -> Markup:
    cell = element("div", badge(claim["verdict"]))
    if claim["other_verdict"]:
        cell += note(f"other reading: {claim['other_verdict']}")
    return cell + note(folded("The rule", with_powers(claim["rule"])))


def _on_the_paper(inputs: StudyInputs) -> Markup:
    parts = {p.condition: verdicts_table(claims_of(p, "paper")) for p in inputs.by_condition()}
    verdicts = table(stacked(parts), kind="verdicts")
    if (claims_of(inputs, "paper")["verdict"] == "not tested").all():
        verdicts = folded("None of its claims is tested: this study has another set-up", verdicts)
    return element("h3", f"The paper: “{paper.TITLE}”") + verdicts


def _on_the_tutorial(inputs: StudyInputs) -> Markup:
    claims, title = claims_of(inputs, "tutorial"), f"The tutorial: “{tutorial.TITLE}”"
    verdicts = table(verdicts_table(claims), kind="verdicts")
    if (claims["verdict"] == "verified").all():
        verdicts = folded(f"All {len(claims)} claims are verified", verdicts)
    return element("h3", title) + verdicts


PIECES: list[Piece[StudyInputs]] = [
    Piece("paper_verdicts", _on_the_paper),
    Piece("tutorial_verdicts", _on_the_tutorial),
]
