NOTEBOOK = WORKFLOW / "notebooks/report.ipynb"
REPORT = Stage(
    "render_report",
    CLAIMS.key,
    # Not the executed notebook, which Jupyter saves whenever it is open.
    files=[*CLAIMS.files, FOLDER.provenance, FOLDER.page, FOLDER.closing_text],
    # The notebook imports contents.py.
    more_code=[NOTEBOOK, PACKAGE / "report/contents.py", PACKAGE / "report/page.html"],
)


rule render_report:
    """Execute the notebook with papermill, and make one page of it."""
    input:
        REPORT.if_outdated,
        TABLES,
        FOLDER.table("claims"),
        FOLDER.provenance,
        plan=FOLDER.plan,
    output:
        REPORT.stamp,
        page=FOLDER.page,
        notebook=FOLDER.notebook,
        figures=directory(FOLDER.figures),
        closing_text=FOLDER.closing_text,
    log:
        LOGS / "render_report.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Rendering the report"
    shell:
        REPORT.command(f"{{input.plan:q}} {literal(NOTEBOOK)}")
