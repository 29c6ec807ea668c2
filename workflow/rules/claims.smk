from parambudget.claims.tutorial.findings import findings_file

TUTORIAL = Stage("verify_tutorial", STUDY.tutorial.model_dump(), files=[findings_file(FOLDER)])
JUDGED = [FOLDER.table("runs"), FOLDER.table("epochs")]
CLAIMS = Stage(
    "judge_claims", [AGGREGATION.key, TUTORIAL.key], files=[*JUDGED, FOLDER.table("claims")]
)
GATE = Stage("require_exact_claims", CLAIMS.key, files=[FOLDER.table("claims")])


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


rule judge_claims:
    """The verdicts on the texts that the study names."""
    input:
        CLAIMS.if_outdated,
        TUTORIAL_FINDINGS,
        JUDGED,
        plan=FOLDER.plan,
    output:
        CLAIMS.stamp,
        reported_tables([FOLDER.table("claims")]),
    log:
        LOGS / "judge_claims.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Judging the claims"
    shell:
        CLAIMS.command("{input.plan:q}")


rule require_exact_claims:
    """A job of its own, so that the table and the report that show a failure are kept."""
    input:
        claims=FOLDER.table("claims"),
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
