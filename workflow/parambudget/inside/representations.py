"""Effective rank and linear CKA, both from the Gram matrix of a layer's outputs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import nan
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

_COLUMNS_AT_ONCE = 4096
_FEWEST_EXAMPLES = 4  # The unbiased estimate of HSIC divides by n − 3.

_COLUMNS = ["between", "a", "a_layer", "b", "b_layer", "pairs", "cka_mean", "cka_min", "cka_max"]


def centred_gram(representation: NDArray[np.float32]) -> Matrix:
    """The inner products of the centred examples, from an array of examples × values."""
    gram = np.zeros((len(representation),) * 2)
    for start in range(0, representation.shape[1], _COLUMNS_AT_ONCE):
        part = representation[:, start : start + _COLUMNS_AT_ONCE].astype(np.float64)
        part -= part.mean(axis=0)
        gram += part @ part.T
    return gram


def effective_rank(gram: Matrix) -> float:
    """Roy and Vetterli (2007): e to the entropy of the singular values, as shares of their sum."""
    if not np.isfinite(gram).all():
        return np.nan
    squares = np.linalg.eigvalsh(gram)
    singular = np.sqrt(squares[squares > 0])
    shares = singular / singular.sum()
    return float(np.exp(-(shares * np.log(shares)).sum())) if len(shares) else 0.0


def cka_vector(gram: Matrix) -> NDArray[np.float32]:
    """A vector whose inner product with another layer's is their linear CKA, or NaN if constant.

    U-centring (Székely and Rizzo, 2014) gives the unbiased estimate of HSIC. The plain one would
    call any two wide layers similar.
    """
    count = len(gram)
    if count < _FEWEST_EXAMPLES:
        return np.full(1, np.nan, np.float32)
    sums = gram.sum(axis=0) - gram.diagonal()
    means = sums / (count - 2) - sums.sum() / (2 * (count - 1) * (count - 2))
    centred = (gram - means[:, None] - means[None, :])[np.triu_indices(count, 1)]
    return np.asarray(centred / (np.linalg.norm(centred) or np.nan), np.float32)


@dataclass(frozen=True)
class Representation:
    architecture: str
    layer: int
    run: str
    vector: NDArray[np.float32]  # As `cka_vector` gives it.


def similarity_table(representations: Sequence[Representation]) -> pd.DataFrame:
    """CKA between layers, seeds and architectures. A constant layer enters no pair."""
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
        # Two architectures that are the same network share their runs, so compare the runs' ids.
        one_run = runs[members[a]][:, None] == runs[members[b]][None, :]
        if a[0] != b[0]:
            kinds = {"architectures": ~one_run}
        elif a == b:
            kinds = {"seeds": np.triu(~one_run)}
        else:
            kinds = {"layers": one_run, "seeds": ~one_run}
        for between, chosen in kinds.items():
            if chosen.any():
                values = block[chosen & np.isfinite(block)].tolist()
                spread = (fmean(values), min(values), max(values)) if values else (nan, nan, nan)
                rows.append((between, *a, *b, len(values), *spread))
    return pd.DataFrame(rows, columns=_COLUMNS)
