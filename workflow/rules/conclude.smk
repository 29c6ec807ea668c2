EVIDENCE = [*TABLES, *DATA_PROFILE, FOLDER.provenance, *ADD_ON_TABLES]
CONCLUSION = Stage(
    "conclude",
    [AGGREGATION.key, ADD_ON_KEYS],
    files=[*EVIDENCE, FOLDER.table("cautions"), FOLDER.answer],
    more_code=templates("txt"),
)


rule conclude:
    """The study's cautions, and its answer as the terminal and a notebook show it."""
    input:
        CONCLUSION.if_outdated,
        EVIDENCE,
        ADD_ON_OUTPUTS,
        plan=FOLDER.plan,
    output:
        CONCLUSION.stamp,
        reported_tables([FOLDER.table("cautions")]),
        FOLDER.answer,
    log:
        LOGS / "conclude.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Working out the answer"
    shell:
        CONCLUSION.command("{input.plan:q}")
