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
    """Write claims.csv, which has only its header if the study names no text.

    The paper is judged under each condition. The tutorial needs no runs, so its rows have none.
    """
    folder, texts = plan.folder, plan.study.claims
    if "paper" in texts:
        paper = _judged_paper(plan)
    else:
        paper = joined((condition, _table([])) for condition in conditions(plan.study))
    tutorial = TutorialFindings.read(findings_file(folder)).claims if "tutorial" in texts else ()
    table = pd.concat([paper, _table(tutorial)])
    if plan.study.datasets:
        table.insert(0, "dataset", "")
    write_table(table, folder.table("claims"))
    print(f"Claims judged: {len(table)}")


def _judged_paper(plan: StudyPlan) -> pd.DataFrame:
    runs, epochs = (read_table(plan.folder.table(name)) for name in ("runs", "epochs"))
    return joined(
        (each, _table(judge_paper(each.study, rows_under(each, runs), rows_under(each, epochs))))
        for each in conditions(plan.study)
    )


def _table(claims: Iterable[Claim]) -> pd.DataFrame:
    return pd.DataFrame(map(astuple, claims), columns=[field.name for field in fields(Claim)])
