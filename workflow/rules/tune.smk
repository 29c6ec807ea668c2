# Which runs are reported is known only after the trials. So that a dry run can list them all the
# same, they are planned under stand-in ids, and each job looks up its settings when it starts.


rule tune:
    """Wait for the trials. It runs whenever a tuned run is missing, and outdates their receipts."""
    input:
        lambda _: just_written(),
        [receipt(pack) for pack in PACKS.values() if not pack.waits_for_tuning],
        plan=FOLDER.plan,
    output:
        FOLDER.tuned,
    log:
        LOGS / "tune.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Collecting the trials"
    shell:
        command("tune", "{input.plan:q}") + " && touch {output:q}"
