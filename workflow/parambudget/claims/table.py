"""The verdicts that a study asked for, as one table."""

from collections.abc import Iterable
from dataclasses import astuple, fields

import pandas as pd

from parambudget.analysis.csv_files import joined, read_table, rows_under, write_table
from parambudget.claims.claim import Claim
from parambudget.claims.paper.judge import judge_paper
from parambudget.claims.tutorial.findings import TutorialFindings, findings_file
from parambudget.planning.plan import StudyPlan
from parambudget.study.conditions import conditions


def write_claims(plan: StudyPlan) -> None:
    """The paper is judged under each condition. The tutorial needs no runs, and belongs to none."""
    folder, texts = plan.folder, plan.study.claims
    rows = None if "paper" in texts else 0
    runs, epochs = (read_table(folder.table(name), rows) for name in ("runs", "epochs"))
    paper = []
    for condition in conditions(plan.study):
        tables = rows_under(condition, runs), rows_under(condition, epochs)
        claims = judge_paper(condition.study, *tables) if "paper" in texts else []
        paper.append((condition, _table(claims)))
    tutorial = TutorialFindings.read(findings_file(folder)).claims if "tutorial" in texts else ()
    table = pd.concat([joined(paper), _table(tutorial)])
    if plan.study.datasets:
        table.insert(0, "dataset", "")
    write_table(table, folder.table("claims"))
    print(f"Claims judged: {len(table)}")


def _table(claims: Iterable[Claim]) -> pd.DataFrame:
    return pd.DataFrame(map(astuple, claims), columns=[field.name for field in fields(Claim)])
