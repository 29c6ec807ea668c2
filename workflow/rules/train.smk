rule train:
    """Train a pack of runs into the store: one run on a CPU, or one GPU's share of them all.

    The output is only a receipt, in the folder of the pack's first run.
    """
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
        pack=lambda wildcards: PACKS[wildcards.run],
    message:
        "Training {params.pack.label}"
    shell:
        command("train", "{input.plan:q} {wildcards.run} {params.pack.last} {params.pack.device}")
