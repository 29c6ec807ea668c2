from parambudget.inside.measures import tables_of

INSIDE_TABLES = list(map(FOLDER.table, tables_of(STUDY.inside)))
INSIDE = Stage("look_inside", PLANNING.key, files=[FOLDER.table("runs"), *INSIDE_TABLES])


rule await_training:
    """So that a GPU has one job at a time. It also outdates the receipts of earlier replays."""
    input:
        lambda _: just_written(),
        RECEIPTS,
    output:
        FOLDER.trained,
    log:
        LOGS / "await_training.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "The runs are stored, and can be replayed"
    shell:
        "touch {output:q}"


rule look_inside:
    """The measures that the study asks for, from stored weights and from the replays."""
    input:
        INSIDE.if_outdated,
        FOLDER.table("runs"),
        [receipt(pack, REPLAY_RECEIPTS) for pack in REPLAYS.values()],
        [ancient(ready(folder)) for folder in PLAN.to_prepare()],
        plan=FOLDER.plan,
    output:
        INSIDE.stamp,
        reported_tables(INSIDE_TABLES),
    log:
        LOGS / "look_inside.log",
    localrule: True
    conda:
        CONDA_ENV
    message:
        "Looking inside the networks"
    shell:
        INSIDE.command("{input.plan:q}")


LOOK_INSIDE = rules.look_inside.output if STUDY.inside else []
