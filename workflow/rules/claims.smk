from parambudget.claims.tutorial.findings import findings_file

TUTORIAL = Stage("verify_tutorial", STUDY.tutorial.model_dump(), files=[findings_file(FOLDER)])
# The rule `conclude` writes this table, with its verdicts on the texts that the study names.
CLAIMS = FOLDER.table("claims")
GATE = Stage("require_exact_claims", [AGGREGATION.key, TUTORIAL.key], files=[CLAIMS])


rule verify_tutorial:
    """The tutorial's claims, in exact arithmetic."""
    input:
        TUTORIAL.if_outdated,
    output:
        TUTORIAL.stamp,
        findings=findings_file(FOLDER),
    log:
        LOGS / "verify_tutorial.log",
    localrule: True
    conda:
        CONDA_ENV
    params:
        settings=lambda _: STUDY.tutorial.model_dump_json(),
    message:
        "Verifying the tutorial"
    shell:
        TUTORIAL.command("{params.settings:q} {output.findings:q}")


TUTORIAL_FINDINGS = rules.verify_tutorial.output if "tutorial" in STUDY.claims else []


rule require_exact_claims:
    """A job of its own, so that the table and the report that show a failure are kept."""
    input:
        claims=CLAIMS,
    output:
        GATE.stamp,
    log:
        LOGS / "require_exact_claims.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Checking for failed claims"
    shell:
        GATE.command("{input.claims:q}")


CLAIMS_GATE = rules.require_exact_claims.output if STUDY.claims else []
