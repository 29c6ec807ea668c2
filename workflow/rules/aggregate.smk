TABLES = [
    FOLDER.table(name)
    for name in (
        "runs epochs steps summary comparisons interactions overall exchange overall_exchange "
        "best overall_best parameters tuning baselines baseline_comparisons samples"
    ).split()
]
DATA_PROFILE = [FOLDER.data] if PLAN.described else []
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
    params:
        later_tables=lambda _: ["cautions", *EVERY_ADD_ON_TABLE],
        # A new process would take longer over its imports than over the answer.
        ahead=lambda _: [] if any(ADD_ON_OUTPUTS) else CONCLUSION.ahead(FOLDER.plan),
    message:
        "Aggregating the runs"
    shell:
        AGGREGATION.command("{input.plan:q} {params.later_tables:q} {params.ahead:q}")
