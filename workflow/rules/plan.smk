PLAN_KEY = stage_key("freeze_plan", PLAN.model_dump_json())


rule plan:
    """Freeze the study for the jobs, which also keeps its runs from being pruned."""
    output:
        **stamp("plan", PLAN_KEY),
        plan=FOLDER.plan,
    log:
        LOGS / "plan.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        plan=lambda _: PLAN.model_dump_json(),
    message:
        "Planning the study"
    shell:
        command("freeze_plan", "<<< {params.plan:q}")
