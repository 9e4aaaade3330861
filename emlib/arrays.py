"""The array type, and the few array helpers that every layer shares."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

EPS = float(np.finfo(float).eps)


def chunks(rows: int, size: int = 8192) -> Iterator[slice]:
    """Cut `rows` rows into slices whose temporaries stay in cache."""
    return (slice(first, first + size) for first in range(0, rows, size))


def symmetric(matrix: Array) -> Array:
    """The symmetric part of a square matrix."""
    return (matrix + matrix.T) / 2


def whitener(matrix: Array, noise: float = 0.0) -> Array:
    """The upper triangular W for which ``W.T @ matrix @ W`` is I, so that WW' is the inverse.

    It raises `LinAlgError` unless the matrix is positive definite by more than its relative noise.
    """
    if not matrix.size:  # as when every parameter is on its bound
        return matrix
    root: Any = np.linalg.cholesky(matrix, upper=True)
    if noise and not (root.diagonal() ** 2 > noise * matrix.diagonal()).all():
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return invert_upper(root)


def invert_upper(root: Array) -> Array:
    """The inverse of an upper triangular matrix.

    scipy has a pool of threads apart from numpy's, and when both are awake a fit can take several
    times as long. So scipy is given only blocks too small to wake its pool.
    """
    if len(root) <= 48:
        return lapack.dtrtri(root)[0]
    inverse, a, b = np.zeros(root.shape), slice(len(root) // 2), slice(len(root) // 2, None)
    inverse[a, a], inverse[b, b] = invert_upper(root[a, a]), invert_upper(root[b, b])
    inverse[a, b] = -inverse[a, a] @ root[a, b] @ inverse[b, b]
    return inverse
