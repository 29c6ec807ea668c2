"""The verdict on each claim of the paper and the tutorial."""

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


def claims_of(inputs: StudyInputs, text: str) -> pd.DataFrame:
    claims = inputs.table("claims")
    return claims[claims["text"] == text]


def verdicts_table(claims: pd.DataFrame) -> Table:
    rows = [
        [
            element("code", row["claim"]) + element("div", with_powers(row["stated"])),
            element("div", row["measured"])
            + _three_seed_studies(row["three_seed_studies"])
            + _other_reading(row["other_reading"]),
            element("div", badge(row["verdict"]))
            + note(row["other_verdict"] and f"other reading: {row['other_verdict']}")
            + note(folded("The rule", with_powers(row["rule"]))),
        ]
        for row in claims.astype(object).fillna("").to_dict("records")
    ]
    return Table(["Stated", "Measured", "Verdict"], rows, text_columns=3)


def _other_reading(text: str) -> Markup:
    return note(folded("The other reading", text)) if text else Markup()


def _three_seed_studies(text: str) -> Markup:
    return element("div", element("b", "Three-seed studies: "), text) if text else Markup()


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
