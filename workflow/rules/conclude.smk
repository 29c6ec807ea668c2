EVIDENCE = [*TABLES, *DATA_PROFILE, FOLDER.provenance, *INSIDE_TABLES]
CONCLUSION = Stage(
    "conclude",
    [AGGREGATION.key, ADD_ON_KEYS],
    files=[*EVIDENCE, CLAIMS, FOLDER.table("cautions"), FOLDER.answer],
    more_code=templates("txt"),
)


rule conclude:
    """The study's claims and cautions, and its answer as the terminal and a notebook show it."""
    input:
        CONCLUSION.if_outdated,
        EVIDENCE,
        ADD_ON_OUTPUTS,
        plan=FOLDER.plan,
    output:
        # Snakemake must not delete these first: without add-ons, `aggregate` has just made them.
        update(CONCLUSION.stamp),
        list(map(update, reported_tables([CLAIMS, FOLDER.table("cautions")]))),
        update(FOLDER.answer),
    log:
        LOGS / "conclude.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Working out the answer"
    shell:
        CONCLUSION.command("{input.plan:q}")
