TABLES = [
    FOLDER.table(name)
    for name in (
        "runs epochs steps summary comparisons interactions overall exchange overall_exchange "
        "parameters tuning"
    ).split()
]
AGGREGATION = Stage(
    "aggregate", PLANNING.key, files=[*TABLES, FOLDER.provenance, FOLDER.aggregated_runs]
)


rule aggregate:
    """The study's runs as tables, with their provenance."""
    input:
        AGGREGATION.if_outdated,
        if_runs_changed,
        RECEIPTS,
        plan=FOLDER.plan,
    output:
        AGGREGATION.stamp,
        FOLDER.aggregated_runs,
        tables=reported_tables(TABLES),
        provenance=reported(FOLDER.provenance, "Report", "provenance"),
        config=[] if is_being_run(FOLDER.config) else update(FOLDER.config),
    log:
        LOGS / "aggregate.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Aggregating the runs"
    shell:
        AGGREGATION.command("{input.plan:q}")
