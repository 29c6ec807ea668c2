from parambudget.planning.needs import are_quick_to_fit


rule fit_baselines:
    """Fit the baselines that the store lacks. They are quick, so they never go to a cluster."""
    input:
        lambda _: just_written(),
        [ancient(ready(folder)) for folder in PLAN.to_prepare()],
        plan=FOLDER.plan,
    output:
        FOLDER.fitted,
    log:
        LOGS / "fit_baselines.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Fitting the baselines"
    shell:
        command("fit_baselines", "{input.plan:q}") + " && touch {output:q}"


if not BACKLOG.unfitted:
    BASELINES = []
elif are_quick_to_fit([PLAN.data_of(PLAN.baselines[run]) for run in BACKLOG.unfitted]):
    BASELINES = rules.fit_baselines.input  # `aggregate` fits them, and needs the same libraries.
else:
    BASELINES = rules.fit_baselines.output
