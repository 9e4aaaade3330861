"""The regressors of a model: their rank, and a basis in which the arithmetic is safe."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from .. import workers
from ..arrays import Array, chunks, invert_upper, whitener
from .inputs import limit_parameters


class Design:
    """Linearly independent columns, in a well-conditioned basis.

    Columns that are nearly dependent, as a large offset makes them, are replaced by orthonormal
    combinations. Others are left alone, and then the working coefficients are the reported ones.

    Attributes
    ----------
    X : ndarray, shape (n, p)
        The working columns. They may be the given array itself, so never write to them.
    basis, inverse : ndarray, shape (p, p)
        Upper triangular. The reported coefficients are ``basis @ working``.
    gram : ndarray, shape (p, p)
        X'WX, of the working columns.
    norms : ndarray, shape (p,)
        The weighted lengths of the given columns.

    Examples
    --------
    >>> Design(np.array([[1.0, 2], [2, 4], [3, 6]]), ["a", "b"])
    Traceback (most recent call last):
    ValueError: the columns 'a', 'b' of X are linearly dependent: drop one
    """

    def __init__(
        self, X: Array, names: Sequence[str], weights: Array | None = None, argument: str = "X"
    ) -> None:
        limit_parameters(X.shape[1])
        if len(X) < X.shape[1]:
            raise ValueError(
                f"{argument} has {X.shape[1]} columns but {len(X)} rows, so the columns are "
                "linearly dependent"
            )
        with np.errstate(over="ignore", invalid="ignore"):
            self.X, self.names, self.gram = X, list(names), gram(X, weights)
        self.basis = self.inverse = np.eye(X.shape[1])
        self.norms = norms = np.sqrt(self.gram.diagonal())
        if not (usable := (norms > 1e-100) & (norms < 1e100)).all():
            j = int(usable.argmin())
            zero = not (X[:, j] if weights is None else X[weights > 0, j]).any()
            fault = "is all zero" if zero else "is too large or too small to square: rescale it"
            raise ValueError(f"column {names[j]!r} of {argument} {fault}")
        if np.linalg.eigvalsh(self.gram / norms / norms[:, None])[0] < 1e-5:
            root: Any = np.zeros((X.shape[1],) * 2)
            for rows in chunks(len(X)):
                block = X[rows] if weights is None else X[rows] * np.sqrt(weights[rows, None])
                root = np.linalg.qr(np.vstack([root, block]), mode="r")
            _refuse_dependence(root / norms, names, argument)
            self.inverse = root * np.sign(root.diagonal())[:, None]
            self.basis = invert_upper(self.inverse)
            # Taking out the means first leaves the rounding error of an offset the same in every
            # row, where the intercept absorbs it.
            means = np.average(X, axis=0, weights=weights)
            self.X = (X - means) @ self.basis
            self.X += means @ self.basis
            self.gram = gram(self.X, weights)

    def solve(self, moments: Array) -> Array:
        """The working coefficients b for which ``gram @ b = moments``."""
        return self._whitener @ (self._whitener.T @ moments)

    @cached_property
    def _whitener(self) -> Array:
        return whitener(self.gram)


def gram(X: Array, weights: Array | None = None) -> Array:
    """X'WX, for weights that are not negative."""
    p = X.shape[1]
    # BLAS shares a longer product among its threads, which for so few columns is slower.
    run = 8192 if p > workers.NARROW else 512 if p <= 25 else 128

    def block(rows: slice) -> tuple[Array]:
        root = X[rows] if weights is None else X[rows] * np.sqrt(weights[rows, None])
        whole = len(root) // run * run
        runs, rest = root[:whole].reshape(-1, run, p), root[whole:]
        product = rest.T @ rest  # numpy sees the symmetry, and does half the work
        return (product + (runs.mT @ runs).sum(axis=0) if whole else product,)

    return workers.total(block, chunks(max(len(X), 1)), p)[0]


def _refuse_dependence(root: Array, names: Sequence[str], argument: str) -> None:
    """Name the first column that the earlier ones determine, and those that determine it."""
    for j in range(1, len(root)):
        shares = np.abs(linalg.solve_triangular(root[:j, :j], root[:j, j], check_finite=False))
        # A difference of large columns keeps their rounding error.
        if abs(root[j, j]) < (noise := 1e-13 * (1 + shares.sum())):
            # A column is involved if the others could not do without it.
            shares /= np.linalg.norm(np.linalg.inv(root[:j, :j]), axis=1)
            involved = np.flatnonzero(shares > noise)
            columns = ", ".join(repr(names[i]) for i in (*involved, j))
            raise ValueError(
                f"the columns {columns} of {argument} are linearly dependent: drop one"
            )
