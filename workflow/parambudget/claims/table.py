"""The verdicts that a study asked for, as one table."""

from dataclasses import astuple, fields

import pandas as pd

from parambudget.analysis.csv_files import read_table, write_table
from parambudget.claims.claim import Claim
from parambudget.claims.paper.judge import judge_paper
from parambudget.claims.tutorial.findings import TutorialFindings
from parambudget.planning.plan import Plan


def write_claims(plan: Plan) -> None:
    folder = plan.folder
    claims: list[Claim] = []
    if "paper" in plan.study.claims:
        runs, epochs = read_table(folder.table("runs")), read_table(folder.table("epochs"))
        claims += judge_paper(plan.study, runs, epochs)
    if "tutorial" in plan.study.claims:
        claims += TutorialFindings.read(folder.tutorial).claims
    columns = [field.name for field in fields(Claim)]
    write_table(pd.DataFrame(map(astuple, claims), columns=columns), folder.table("claims"))
    print(f"Claims judged: {len(claims)}")
