NOTEBOOK = WORKFLOW / "notebooks/report.ipynb"
REPORT_KEY = stage_key(
    "render_report",
    CLAIMS_KEY,
    NOTEBOOK,
    PACKAGE / "report/contents.py",  # imported by the notebook
    PACKAGE / "report/page.html",
)


rule render_report:
    """Execute the notebook with papermill, and make one page of it."""
    input:
        rules.aggregate.output.tables,
        FOLDER.table("claims"),
        FOLDER.provenance,
        plan=FOLDER.plan,
    output:
        **stamp("render_report", REPORT_KEY),
        page=FOLDER.page,
        notebook=FOLDER.notebook,
        figures=directory(FOLDER.figures),
        closing_text=FOLDER.closing_text,
    log:
        LOGS / "render_report.log",
    conda:
        CONDA_ENV
    params:
        key=REPORT_KEY,
    message:
        "Rendering the report"
    shell:
        command("render_report", f"{{input.plan:q}} {literal(NOTEBOOK)}")
