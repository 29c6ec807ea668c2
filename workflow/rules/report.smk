NOTEBOOK = WORKFLOW / "notebooks/report.ipynb"
REPORT = Stage(
    "render_report",
    CLAIMS.key,
    NOTEBOOK,
    PACKAGE / "report/contents.py",  # imported by the notebook
    PACKAGE / "report/page.html",
)


rule render_report:
    """Execute the notebook with papermill, and make one page of it."""
    input:
        REPORT.if_outdated,
        rules.aggregate.output.tables,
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
    conda:
        CONDA_ENV
    message:
        "Rendering the report"
    shell:
        command("render_report", f"{{input.plan:q}} {literal(NOTEBOOK)}")
