rule train:
    """Train one run into the store, from its furthest checkpoint. The output is only a receipt."""
    input:
        plan=FOLDER.plan,
        data=PLAN.prepared_data,
    output:
        touch(STORE / "{run}" / RECEIPT),
    log:
        LOGS / "train/{run}.log",
    conda:
        CONDA_ENV
    threads: 1
    params:
        label=lambda wildcards: PLAN.runs_by_id[wildcards.run].label,
    message:
        "Training {params.label} (run {wildcards.run})"
    shell:
        command("train", "{input.plan:q} {wildcards.run}")
