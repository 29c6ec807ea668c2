"""How much of a study is measured. Planning and the report read this."""

STEPS_IN_A_PROBE = 10
MOST_PROBES = 50  # besides that of the start
MOST_EXAMPLES = 1000  # of the test set, for rank and similarity
MOST_SIMILARITY_SEEDS = 5
MAX_SIMILARITY_LAYERS = 200  # of all architectures together; each takes 2 MB for each seed
