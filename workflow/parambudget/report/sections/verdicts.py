"""The verdict on each claim of the paper and the tutorial."""

import pandas as pd
from markupsafe import Markup

from parambudget.claims.paper import stated as paper
from parambudget.claims.tutorial import stated as tutorial
from parambudget.report.inputs import ReportInputs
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
from parambudget.report.section import Piece, ReportSection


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


def _on_the_paper(inputs: ReportInputs) -> Markup:
    parts = {p.condition: verdicts_table(p.claims_of("paper")) for p in inputs.by_condition()}
    verdicts = table(stacked(parts), kind="verdicts")
    if (inputs.claims_of("paper")["verdict"] == "not tested").all():
        verdicts = folded("None of its claims is tested: this study has another set-up", verdicts)
    return element("h3", f"The paper: “{paper.TITLE}”") + verdicts


def _on_the_tutorial(inputs: ReportInputs) -> Markup:
    claims, title = inputs.claims_of("tutorial"), f"The tutorial: “{tutorial.TITLE}”"
    verdicts = table(verdicts_table(claims), kind="verdicts")
    if (claims["verdict"] == "verified").all():
        verdicts = folded(f"All {len(claims)} claims are verified", verdicts)
    return element("h3", title) + verdicts


SECTION = ReportSection(
    """## Verdicts on the claims

    An exact claim is *verified* or *failed*.""",
    ReportSection(
        """The paper's claims about its runs are those of a study with three seeds. A stated figure
        is *reproduced* if it lies where such studies fall, which does not make it the true value. A
        ranking or a bound is *reproduced* if our seeds show that it holds, and beside it stands how
        often three seeds would find it. *Not reproduced* means that the seeds show the opposite,
        *inconclusive* that they cannot tell, and *not tested* that the study is not the paper's
        set-up.""",
        Piece("paper_verdicts", _on_the_paper),
        when=lambda inputs: "paper" in inputs.study.claims,
    ),
    ReportSection(
        Piece("tutorial_verdicts", _on_the_tutorial),
        when=lambda inputs: "tutorial" in inputs.study.claims,
    ),
    when=lambda inputs: inputs.study.claims,
)
