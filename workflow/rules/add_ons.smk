# What the core's stages need to know of inside.smk and claims.smk.

from parambudget.inside.measures import EVERY_TABLE

ADD_ON_KEYS = [INSIDE.key, TUTORIAL.key]
ADD_ON_OUTPUTS = [LOOK_INSIDE, TUTORIAL_FINDINGS]
# The names of the tables that any study may have from them.
EVERY_ADD_ON_TABLE = [*EVERY_TABLE, "claims"]
