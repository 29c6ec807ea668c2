"""Linear CKA between the layers of one run, between seeds, and between architectures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import nan
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_COLUMNS = ["between", "a", "a_layer", "b", "b_layer", "pairs", "cka_mean", "cka_min", "cka_max"]


@dataclass(frozen=True)
class Representation:
    architecture: str
    layer: int
    run: str
    vector: NDArray[np.float32]  # from `cka_vector`


def similarity_table(representations: Sequence[Representation]) -> pd.DataFrame:
    """A constant layer has no CKA, and enters no pair."""
    if not representations:
        return pd.DataFrame(columns=_COLUMNS)
    vectors = np.stack([each.vector for each in representations])
    cka = np.clip(vectors @ vectors.T, -1, 1).astype(np.float64)
    runs, members = np.array([each.run for each in representations]), defaultdict(list)
    for position, each in enumerate(representations):
        members[each.architecture, each.layer].append(position)

    rows = []
    for a, b in combinations_with_replacement(members, 2):
        block = cka[np.ix_(members[a], members[b])]
        # Two names for one network share their runs.
        one_run = runs[members[a]][:, None] == runs[members[b]][None, :]
        if a[0] != b[0]:
            kinds = {"architectures": ~one_run}
        else:
            kinds = (
                {"seeds": np.triu(~one_run)} if a == b else {"layers": one_run, "seeds": ~one_run}
            )
        for between, chosen in kinds.items():
            if chosen.any():
                values = block[chosen & np.isfinite(block)].tolist()
                spread = (fmean(values), min(values), max(values)) if values else (nan, nan, nan)
                rows.append((between, *a, *b, len(values), *spread))
    return pd.DataFrame(rows, columns=_COLUMNS)
