TABLES_KEY = stage_key("aggregate", PLAN_KEY)


rule aggregate:
    """The study's runs as tables, with their provenance."""
    input:
        RECEIPTS,
        # Another study may have retrained one since.
        STORED_RECORDS,
        plan=FOLDER.plan,
    output:
        **stamp("aggregate", TABLES_KEY),
        tables=[FOLDER.table(name) for name in ("runs", "epochs", "summary", "comparisons")],
        provenance=FOLDER.provenance,
        # Never deleted beforehand: it may be the very study file that is being run.
        config=update(FOLDER.config),
    log:
        LOGS / "aggregate.log",
    conda:
        CONDA_ENV
    params:
        key=TABLES_KEY,
    message:
        "Aggregating the runs"
    shell:
        command("aggregate", "{input.plan:q}")
