# Each folder or stamp is named by the data's content, so `ancient` is safe.


rule fetch_data:
    """From the user's sources, a copy on this machine or torchvision's mirrors, in that order."""
    input:
        plan=ancient(FOLDER.plan),
    output:
        ready(DATA / "{dataset}"),
    log:
        LOGS / "fetch_{dataset}.log",
    wildcard_constraints:
        dataset="|".join(CATALOG),
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Fetching {wildcards.dataset}"
    shell:
        command("fetch_data", "{input.plan:q} {wildcards.dataset}") + " && touch {output:q}"


rule prepare_data:
    """Decode and standardise once, into arrays that training jobs map."""
    input:
        plan=ancient(FOLDER.plan),
        fetched=[ancient(ready(d.folder)) for d in PLAN.to_prepare().values() if d.fetched_as],
    output:
        list(map(ready, PLAN.to_prepare())),
    log:
        LOGS / "prepare_data.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Preparing the data"
    shell:
        command("prepare_data", "{input.plan:q}") + " && touch {output:q}"
