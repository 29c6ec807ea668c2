"""The measures under `inside`: their tables, how much they sample, and their limits."""

from collections.abc import Sequence
from typing import get_args

from parambudget.learners.families import family_of
from parambudget.records.specs import RunSpec
from parambudget.study.model import Measure

MOST_EXAMPLES = 1000  # The test examples on which rank and similarity are measured.
MOST_SIMILARITY_SEEDS = 5
MAX_SIMILARITY_LAYERS = 200  # In all architectures together. A layer takes 2 MB for each seed.

MOST_SEGMENTS = 20  # Between test examples, for counting linear regions.
# The largest network for exact arithmetic, whose numbers grow longer with each layer.
MAX_EXACT_LAYERS = 32
MAX_EXACT_UNITS = 2000
MAX_EXACT_PARAMETERS = 1_000_000

CLASSIFICATION_MARGIN_PERCENTILE = 10
# These are powers of two, so that multiplying a float by them does not round.
RESCALING_FACTORS = tuple(16.0**power for power in range(-3, 4))
BOUND_CONFIDENCE = 0.95

GAP_TABLE = "gap_correlations"
_FURTHER_TABLES = {
    "regions": (GAP_TABLE,),
    "norms": ("rescaling", GAP_TABLE),
    "bounds": (GAP_TABLE,),
    "fits": ("knots",),
}


def tables_of(measures: Sequence[str]) -> list[str]:
    further = (table for measure in measures for table in _FURTHER_TABLES.get(measure, ()))
    return list(dict.fromkeys([*measures, *further]))


EVERY_TABLE = tables_of(get_args(Measure))


def is_piecewise_linear(spec: RunSpec) -> bool:
    """True for a ReLU MLP without layer norm, which is what `regions` and `fits` can measure."""
    return family_of(spec).is_dense and spec.activation == "relu" and not spec.layer_norm
