# Both outputs are named by their content, so `ancient` is safe: a newer input changes nothing.


rule fetch_data:
    """From the user's sources, the shipped copy or torchvision's mirrors, in that order."""
    input:
        plan=ancient(FOLDER.plan),
    output:
        directory(DATA / "{dataset}"),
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
        command("fetch_data", "{input.plan:q} {wildcards.dataset}")


rule prepare_data:
    """Decode and standardise once, into arrays that training jobs map."""
    input:
        plan=ancient(FOLDER.plan),
        fetched=ancient(PLAN.data.folder) if isinstance(STUDY.dataset, str) else [],
    output:
        directory(PLAN.prepared(PLAN.data)),
    log:
        LOGS / "prepare_data.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        purpose="final",
    message:
        "Preparing the data"
    shell:
        command("prepare_data", "{input.plan:q} {params.purpose}")
