# What the core's stages need to know of inside.smk and claims.smk.

from parambudget.inside.measures import EVERY_TABLE

ADD_ON_KEYS = [INSIDE.key, CLAIMS.key]
ADD_ON_OUTPUTS = [LOOK_INSIDE, TUTORIAL_FINDINGS, rules.judge_claims.output]
ADD_ON_TABLES = [*INSIDE_TABLES, FOLDER.table("claims")]
# The names of the tables that any study may have from them.
EVERY_ADD_ON_TABLE = [*EVERY_TABLE, "claims"]
