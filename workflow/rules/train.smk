# A cluster job reads this file again, without the study. So all that a job needs to run stands in
# the name of its receipt, and the rest is worked out in the main process only.

TRAINING_PLACES = f"{STORE.name}|{TUNED_RECEIPTS.name}"


wildcard_constraints:
    first=RUN_ID.pattern,
    last=RUN_ID.pattern,


rule train:
    """Train a pack of runs into the store, from their checkpoints. The output is only a receipt."""
    input:
        plan=StudyFolder(RESULTS / "{study}").plan,
        needs=lambda wildcards: needed_by(wildcards) if workflow.is_main_process else [],
    output:
        # Not touch(), which would also write it for a job whose end is unknown.
        RECEIPT_PATTERN,
    log:
        RESULTS / "{study}/logs/train/{first}_{last}_{device}.{place}.log",
    wildcard_constraints:
        place=TRAINING_PLACES,
        device="cpu",
    conda:
        CONDA_ENV
    threads: 1
    resources:
        cluster_runs=asked(lambda pack, _: len(pack.runs)),
        mem_mb=asked(Pack.megabytes),
        runtime=asked(Pack.minutes),
    params:
        doing=lambda wildcards: "Replaying" if is_replay(wildcards) else "Training",
        label=lambda wildcards: pack_of(wildcards).label if workflow.is_main_process else "a pack",
        device=lambda wildcards: wildcards.device.replace("cuda", "cuda:"),
    message:
        "{params.doing} {params.label}"
    shell:
        command(
            "train",
            "{input.plan:q} {wildcards.place} {wildcards.first} {wildcards.last} {params.device}",
        )
        + " && touch {output:q}"


# The same, under a name of its own, so that a profile can give it a GPU and another partition.
use rule train as train_on_gpu with:
    wildcard_constraints:
        place=TRAINING_PLACES,
        device=r"cuda\d+",


# For `inside: gradients`, stored runs are trained once more and watched. The runs stay as they are.
use rule train as replay with:
    wildcard_constraints:
        place=REPLAY_RECEIPTS.name,
        device="cpu",


use rule train as replay_on_gpu with:
    wildcard_constraints:
        place=REPLAY_RECEIPTS.name,
        device=r"cuda\d+",
