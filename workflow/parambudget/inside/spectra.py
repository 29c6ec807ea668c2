"""Effective rank and linear CKA, both from the inner products of a layer's examples."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

_COLUMNS_AT_ONCE = 4096
_FEWEST_EXAMPLES = 4  # the unbiased estimate divides by n − 3


def centred_gram(representation: NDArray[np.float32]) -> Matrix:
    """From examples × values."""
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
    """The inner product of two of these is their linear CKA. NaN for a constant layer.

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
