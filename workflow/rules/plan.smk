PLANNING = Stage(
    "freeze_plan",
    PLAN.model_dump_json(),
    files=[FOLDER.plan],
    more_code=[PACKAGE / "planning/plan.py"],
)


rule plan:
    """Freeze the study for the jobs, which also keeps its runs from being pruned."""
    input:
        PLANNING.if_outdated,
    output:
        PLANNING.stamp,
        plan=FOLDER.plan,
    log:
        LOGS / "plan.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        plan=lambda _: plan_as_json(),
    message:
        "Planning the study"
    shell:
        PLANNING.command("{output.plan:q} <<< {params.plan:q}")
