"""The array type, and the few array helpers that every layer shares."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

EPS = float(np.finfo(float).eps)
# scipy's LAPACK costs less to call than numpy's, but has its own pool of threads. With both pools
# awake a fit can take five times as long. Matrices up to this order leave scipy's asleep.
QUIET = 48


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
    root = cholesky(matrix)
    if noise and not (root.diagonal() ** 2 > noise * matrix.diagonal()).all():
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return invert_upper(root)


def cholesky(matrix: Array) -> Array:
    """The upper triangular R for which R'R is the matrix, or `LinAlgError`."""
    if len(matrix) > QUIET:
        return np.asarray(np.linalg.cholesky(matrix, upper=True), dtype=float)
    root, failed = lapack.dpotrf(matrix)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return root


def invert_upper(root: Array) -> Array:
    """The inverse of an upper triangular matrix."""
    if len(root) <= QUIET:
        return lapack.dtrtri(root)[0]
    inverse, a, b = np.zeros(root.shape), slice(len(root) // 2), slice(len(root) // 2, None)
    inverse[a, a], inverse[b, b] = invert_upper(root[a, a]), invert_upper(root[b, b])
    inverse[a, b] = -inverse[a, a] @ root[a, b] @ inverse[b, b]
    return inverse
