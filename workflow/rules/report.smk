MANUSCRIPT = [
    FOLDER.manuscript / name
    for name in ("table1.tex", "table1.md", "methods.tex", "methods.md", "references.bib")
]
REPORT = Stage(
    "render_report",
    CONCLUSION.key,
    # Not the executed notebook, which Jupyter saves whenever it is open.
    files=[*CONCLUSION.files, FOLDER.page, *MANUSCRIPT],
    more_code=[*templates("*"), PACKAGE / "report/references.bib"],
)


rule render_report:
    """Execute the notebook with papermill, make one page of it, and export Table 1 and the methods."""
    input:
        REPORT.if_outdated,
        CONCLUSION.files,
        ADD_ON_OUTPUTS,
        plan=FOLDER.plan,
    output:
        REPORT.stamp,
        page=reported(FOLDER.page, "Report", "page"),
        notebook=FOLDER.notebook,
        figures=reported(directory(FOLDER.figures), "Figures", "figures", ["{name}.png"]),
        manuscript=[reported(path, "For a paper", path.stem) for path in MANUSCRIPT],
    log:
        LOGS / "render_report.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Rendering the report"
    shell:
        REPORT.command("{input.plan:q}")
