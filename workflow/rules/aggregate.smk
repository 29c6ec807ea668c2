AGGREGATION = Stage("aggregate", PLANNING.key)


rule aggregate:
    """The study's runs as tables, with their provenance."""
    input:
        AGGREGATION.if_outdated,
        [*RECEIPTS, just_written()] if RECEIPTS else [],
        # Another study may have retrained one since.
        STORED_RECORDS,
        plan=FOLDER.plan,
    output:
        AGGREGATION.stamp,
        tables=[FOLDER.table(name) for name in ("runs", "epochs", "summary", "comparisons")],
        provenance=FOLDER.provenance,
        # Never deleted beforehand: it may be the very study file that is being run.
        config=update(FOLDER.config),
    log:
        LOGS / "aggregate.log",
    conda:
        CONDA_ENV
    message:
        "Aggregating the runs"
    shell:
        command("aggregate", "{input.plan:q}")
