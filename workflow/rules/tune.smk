# Which runs are reported is known only after the trials. So that a dry run can list them all the
# same, they are planned under stand-in ids, and each job looks up its settings when it starts.


# A folder without the test set, which no trial can therefore see.
use rule prepare_data as prepare_validation_data with:
    output:
        list(map(ready, PLAN.to_prepare(for_trials=True))),
    log:
        LOGS / "prepare_validation_data.log",
    localrule: True  # which `use rule` does not pass on
    params:
        purpose="tuning",
    message:
        "Splitting off the validation set"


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
        "Choosing the tuned settings"
    shell:
        command("tune", "{input.plan:q}") + " && touch {output:q}"
