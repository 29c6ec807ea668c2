MANUSCRIPT = [
    FOLDER.manuscript / name for name in ("table1.tex", "table1.md", "methods.tex", "methods.md")
]
REPORTED = [*CLAIMS.files, *DATA_PROFILE, *INSIDE_TABLES, FOLDER.provenance]
CAUTIONS = Stage(
    "collect_cautions",
    [CLAIMS.key, DESCRIPTION.key],
    files=[*REPORTED, FOLDER.table("cautions"), FOLDER.closing_cautions],
)
REPORT = Stage(
    "render_report",
    [CLAIMS.key, DESCRIPTION.key],
    # Not the executed notebook, which Jupyter saves whenever it is open.
    files=[*REPORTED, FOLDER.page, *MANUSCRIPT, FOLDER.closing_text],
    more_code=[PACKAGE / "report/page.html"],
)


rule collect_cautions:
    """Each reason to doubt the numbers, from the data, the networks and the results."""
    input:
        CAUTIONS.if_outdated,
        REPORTED,
        LOOK_INSIDE,
        plan=FOLDER.plan,
    output:
        CAUTIONS.stamp,
        FOLDER.closing_cautions,
        reported_tables([FOLDER.table("cautions")]),
    log:
        LOGS / "collect_cautions.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Collecting the cautions"
    shell:
        CAUTIONS.command("{input.plan:q}")


rule render_report:
    """Execute the notebook with papermill, make one page of it, and export Table 1 and the methods."""
    input:
        REPORT.if_outdated,
        REPORTED,
        LOOK_INSIDE,
        FOLDER.table("cautions"),
        plan=FOLDER.plan,
    output:
        REPORT.stamp,
        page=reported(FOLDER.page, "Report", "page"),
        notebook=FOLDER.notebook,
        figures=reported(directory(FOLDER.figures), "Figures", "figures", ["{name}.png"]),
        manuscript=[reported(path, "For a paper", path.stem) for path in MANUSCRIPT],
        closing_text=FOLDER.closing_text,
    log:
        LOGS / "render_report.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Rendering the report"
    shell:
        REPORT.command("{input.plan:q}")
