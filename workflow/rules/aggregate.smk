from parambudget.study.measures import EVERY_TABLE

TABLES = [
    FOLDER.table(name)
    for name in (
        "runs epochs steps summary comparisons interactions overall exchange overall_exchange "
        "parameters tuning baselines"
    ).split()
]
DATA_PROFILE = [FOLDER.data] if PLAN.described else []
LATER_TABLES = ["cautions", "claims", *EVERY_TABLE]  # of the stages that follow
AGGREGATION = Stage(
    "aggregate",
    PLANNING.key,
    files=[
        *TABLES,
        *DATA_PROFILE,
        FOLDER.provenance,
        FOLDER.aggregated_plan,
        FOLDER.aggregated_runs,
    ],
)


rule aggregate:
    """The study's runs as tables, with their provenance and the description of their data."""
    input:
        AGGREGATION.if_outdated,
        if_runs_changed,
        RECEIPTS,
        BASELINES,
        plan=FOLDER.plan,
    output:
        AGGREGATION.stamp,
        DATA_PROFILE,
        FOLDER.aggregated_plan,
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
        AGGREGATION.command("{input.plan:q} " + literal(*LATER_TABLES))
