"""Symmetric and lower-triangular matrices, stored by rows of the lower triangle.

A matrix of order d is kept as the m = d (d + 1) / 2 numbers at (0, 0), (1, 0),
(1, 1), (2, 0), ... A symmetric matrix moves in both (a, b) and (b, a) when one
such coordinate moves, so derivatives count the entries off the diagonal twice.
Leading axes are carried along by every function here.
"""

from collections.abc import Sequence
from functools import cache
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array


@cache
def indices(d: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the row and the column of each stored entry, both of shape (m,)."""
    rows, columns = np.tril_indices(d)
    rows.flags.writeable = columns.flags.writeable = False
    return rows, columns


@cache
def counts(d: int) -> Array:
    """Return how often each stored entry occurs in a symmetric matrix: 1 or 2.

    The derivative of ``trace(G @ S)`` in the coordinates of S is
    ``counts(d) * pack(G)``, for a symmetric G.

    >>> counts(2)
    array([1., 2., 1.])
    """
    rows, columns = indices(d)
    times = np.where(rows == columns, 1.0, 2.0)
    times.flags.writeable = False
    return times


def pack(matrix: Array) -> Array:
    """Return the lower triangle by rows: (..., d, d) to (..., m).

    >>> pack(np.array([[1.0, 2.0], [2.0, 3.0]]))
    array([1., 2., 3.])
    """
    rows, columns = indices(matrix.shape[-1])
    return matrix[..., rows, columns]


def unpack(packed: Array, symmetric: bool = True) -> Array:
    """Return the symmetric, or else lower-triangular, matrix: (..., m) to (..., d, d).

    >>> unpack(np.array([1.0, 2.0, 3.0]), symmetric=False)
    array([[1., 0.],
           [2., 3.]])
    """
    d = isqrt(2 * packed.shape[-1])
    rows, columns = indices(d)
    matrix = np.zeros((*packed.shape[:-1], d, d))
    matrix[..., rows, columns] = packed
    if symmetric:
        matrix[..., columns, rows] = packed
    return matrix


def places(d: int) -> NDArray[np.intp]:
    """Return where each entry of a symmetric matrix is stored, (d, d).

    >>> places(2).tolist()
    [[0, 1], [1, 2]]
    """
    return unpack(np.arange(d * (d + 1) / 2)).astype(int)


def inverse_roots(stack: Array) -> Array:
    """Return the inverse H of each Cholesky factor, so that H'H inverts the matrix: (g, d, d).

    LAPACK would take the matrices one by one, which is slow when they are many and small.

    >>> inverse_roots(np.array([[[4.0, 2.0], [2.0, 2.0]]]))
    array([[[ 0.5,  0. ],
            [-0.5,  1. ]]])
    """
    A = stack.transpose(1, 2, 0).copy()
    H = np.zeros_like(A)
    for i in range(len(A)):
        row = np.einsum("abg,bg->ag", H[:i, :i], A[i, :i])  # of the factor, left of its diagonal
        pivot = A[i, i] - np.einsum("ag,ag->g", row, row)
        if not (pivot > 0).all():
            raise np.linalg.LinAlgError("a matrix is not positive definite")
        H[i, i] = 1 / np.sqrt(pivot)
        H[i, :i] = np.einsum("ag,abg->bg", row * -H[i, i], H[:i, :i])
    return H.transpose(2, 0, 1)


def refuse_asymmetry(matrix: Array, argument: str) -> None:
    """Raise a ValueError unless the matrices are symmetric to six digits, whatever their units."""
    sd = np.sqrt(np.abs(matrix.diagonal(0, -2, -1)))[..., None]
    if (np.abs(matrix - matrix.mT) > 1e-6 * sd * sd.mT).any():
        raise ValueError(f"{argument} must be symmetric")


def names(symbol: str, labels: Sequence[str]) -> list[str]:
    """Return the name of each stored entry.

    >>> names("Sigma", ["a", "b"])
    ['Sigma[a,a]', 'Sigma[b,a]', 'Sigma[b,b]']
    """
    rows, columns = indices(len(labels))
    pairs = zip(rows, columns, strict=True)
    return [f"{symbol}[{labels[a]},{labels[b]}]" for a, b in pairs]


def kronecker(A: Array, B: Array) -> Array:
    """Return the symmetrised Kronecker product of two matrices, (..., m, m).

    It is the matrix K for which ``K @ pack(S) == pack(A S B' + B S A') / 2``
    whenever S is symmetric. So ``kronecker(A, A)`` is the Jacobian of S -> A S A'.

    >>> A, S = np.array([[1.0, 2.0], [0.0, 3.0]]), np.array([[2.0, 1.0], [1.0, 4.0]])
    >>> np.allclose(kronecker(A, A) @ pack(S), pack(A @ S @ A.T))
    True
    """
    d = A.shape[-1]
    c, e = indices(d)
    a, b = c[:, None], e[:, None]
    product = A[..., a, c] * B[..., b, e] + A[..., a, e] * B[..., b, c]
    product += B[..., a, c] * A[..., b, e] + B[..., a, e] * A[..., b, c]
    return product * (counts(d) / 4)


def trace_form(A: Array, B: Array) -> Array:
    """Return the matrix of the bilinear form ``trace(A S B T)``, (..., m, m).

    All four matrices are symmetric, and the form is ``pack(S) @ K @ pack(T)``.
    The Hessian of log det S is ``-trace_form(inv(S), inv(S))``.

    >>> trace_form(np.eye(2), np.eye(2)).diagonal()
    array([1., 2., 1.])
    """
    return counts(A.shape[-1])[:, None] * kronecker(A, B)
