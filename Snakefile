# study → data → one run per architecture × condition × seed → tables → answer → report
#                   exact checks of the tutorial ──────────────────────────┘

from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/train.smk"


# Only training and its replays go to a cluster. A job there must not read the study, which may
# have changed.
if workflow.is_main_process:

    # Reads the study (config/config.yaml, unless --configfile names another) and finds the runs
    # that the store lacks.
    include: "workflow/rules/study.smk"
    include: "workflow/rules/cluster.smk"
    include: "workflow/rules/plan.smk"
    include: "workflow/rules/data.smk"
    include: "workflow/rules/tune.smk"
    include: "workflow/rules/baselines.smk"
    include: "workflow/rules/aggregate.smk"
    include: "workflow/rules/inside.smk"
    include: "workflow/rules/claims.smk"
    include: "workflow/rules/add_ons.smk"
    include: "workflow/rules/conclude.smk"
    include: "workflow/rules/report.smk"
    include: "workflow/rules/progress.smk"

    SYNTAX.save()  # The stages have parsed their code by now.

    rule tables:
        """Everything but the report."""
        input:
            RECEIPTS,
            rules.plan.output,
            rules.aggregate.output,
            ADD_ON_OUTPUTS,
            rules.conclude.output,
            CLAIMS_GATE,
        message:
            "The tables are up to date"

    rule all:
        """The tables and the report."""
        default_target: True
        input:
            rules.tables.input,
            rules.render_report.output,
        message:
            "The tables and the report are up to date"

    onstart:
        get_ready()
        follow_the_jobs()

    onsuccess:
        print_closing_text()
