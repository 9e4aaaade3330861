"""Rows with missing cells, sorted by which cells they lack and reduced to sufficient statistics."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from ..arrays import Array, Mask, chunks
from . import triangles

Indices = NDArray[np.intp]


class Batch:
    """Rows that lack about the same number of cells: at most q, and the fewest first.

    Attributes
    ----------
    a, x : ndarray, shapes (rows,) and (d, rows)
        A row stands for ``a**2`` observations and has the mean ``a * mu``. Missing cells hold zero.
    pattern, source : ndarray of int, shape (rows,)
        Each row's pattern, and its position in the data.
    missing : ndarray of bool, shape (patterns, d)
    counts, gaps : ndarray, shape (patterns,)
        The observations in each pattern, and how many cells it lacks.
    lacks : ndarray of int, shape (q, patterns)
        The columns that each pattern lacks. One that lacks fewer than q is padded with columns
        from d on, which are taken to be independent of the rest.
    """

    def __init__(self, rows: Array, missing: Mask, pattern: Indices, source: Indices) -> None:
        self.a, self.x = rows[:, 0].copy(), rows[:, 1:].T.copy()
        self.missing, self.pattern, self.source = missing, pattern, source
        self.counts, self.gaps = np.bincount(pattern, self.a**2), missing.sum(axis=1)
        places = np.arange(self.gaps[-1])[:, None]
        self.lacks = np.repeat(len(self.x) + places, len(missing), axis=1)
        self.lacks.T[(places < self.gaps).T] = missing.nonzero()[1]
        # Where each missing cell lies in x, and in an array with a place for each of a row's q.
        real = places < self.gaps[pattern]
        self._places = np.flatnonzero(real)
        self._cells = (self.lacks[:, pattern] * len(rows) + np.arange(len(rows)))[real]
        self._firsts = real.argmax(axis=1)

    def complete(self, mean: Array, precision: Array) -> tuple[Array, Array]:
        """The expected residuals, (d, rows), and a root H of each pattern's covariance, H'H.

        The missing cells have their own block of the precision. Going through its root keeps
        the digits that its inverse would lose when columns are nearly dependent.
        """
        d, q = len(mean), len(self.lacks)
        padded = np.eye(d + q)
        padded[:d, :d] = precision
        H = triangles.inverse_roots(padded.take(self.positions()).transpose(2, 0, 1))
        r = np.subtract(self.x, mean[:, None] * self.a, order="C")  # so that ravel gives a view
        r.ravel()[self._cells] = 0
        pull, fill = np.zeros((2, q, len(self.a)))
        pull.ravel()[self._places] = (precision @ r).take(self._cells)
        for i, first in enumerate(self._firsts):  # the fill is -H'H pull, a row of H at a time
            h = H[:, i, : i + 1].T.take(self.pattern[first:], axis=1)
            fill[: i + 1, first:] -= h * np.einsum("an,an->n", h, pull[: i + 1, first:])
        r.ravel()[self._cells] = fill.take(self._places)
        return r, H

    def scatter(self, H: Array) -> Array:
        """The sum of H'H over the observations, with each entry in its place: (d, d)."""
        d, size = len(self.x), len(self.x) + len(self.lacks)
        weighted = np.einsum("gia,gib->abg", H * self.counts[:, None, None], H)
        total: Any = np.bincount(self.positions().ravel(), weighted.ravel(), size**2)
        return total.reshape(size, size)[:d, :d]

    def totals(self, r: Array) -> tuple[Array, Array]:
        """Each pattern's sums of a r, (patterns, d), and of r r', packed."""
        i, j = triangles.indices(len(r))
        products = r[i]
        products *= r[j]
        if len(self.counts) == len(self.a):
            return (r * self.a).T, products.T
        starts = np.searchsorted(self.pattern, np.arange(len(self.counts)))
        return np.add.reduceat(r * self.a, starts, 1).T, np.add.reduceat(products, starts, 1).T

    def positions(self) -> Indices:
        """Each pattern's block in a flattened matrix of order d + q: (q, q, patterns)."""
        return self.lacks[:, None] * (len(self.x) + len(self.lacks)) + self.lacks


def batches(
    X: Array, centre: Array, weights: Array | None = None, reduce: bool = False
) -> Iterator[Batch]:
    """The rows of ``X - centre`` in batches of bounded size, with little padding.

    With `reduce`, a pattern keeps at most d + 1 rows: the triangular factor of all its rows, which
    has the same count, sums and cross-products. Rows that hold nothing are then left out.
    """
    d, missing = X.shape[1], np.isnan(X)
    q = missing.view(np.uint8) @ np.ones(d, dtype=np.uint8)
    # Packing the whole array at once is quicker than by rows, which must then be whole bytes.
    keys = np.packbits(np.pad(missing, [(0, 0), (0, -d % 8)])).reshape(len(X), -1).T
    order = np.lexsort([*keys, q])
    if reduce:
        order = order[(q < d)[order] if weights is None else ((q < d) & (weights > 0))[order]]
    rows = np.ones((len(order), d + 1))
    for part in chunks(len(order)):
        values = X.take(order[part], axis=0) - centre
        rows[part, 1:] = np.where(np.isnan(values), 0, values)
    if weights is not None:
        rows *= np.sqrt(weights[order, None])
    first = np.r_[True, np.diff(keys.take(order, axis=1)).any(axis=0)]
    if reduce:
        keep = _reduce(rows, np.flatnonzero(first))
        rows, order, first = rows[keep], order[keep], first[keep]
    while len(order):
        new = np.r_[True, first[1 : 2_000_000 // (d + 5) ** 2]]
        pattern, area = new.cumsum() - 1, q[order[: len(new)]].astype(int) ** 2
        # A batch costs about as much in calls as 10,000 padded entries do in arithmetic.
        size = np.flatnonzero(pattern * area <= 1.2 * (new * area).cumsum() + 10_000)[-1] + 1
        yield Batch(rows[:size], missing[order[:size][new[:size]]], pattern[:size], order[:size])
        rows, order, first = rows[size:], order[size:], first[size:]


def _reduce(rows: Array, firsts: Indices) -> Mask:
    """Overwrite the head of each long run of rows by its QR factor, and say which rows to keep."""
    size, keep = rows.shape[1], np.ones(len(rows), dtype=bool)
    runs = np.column_stack([firsts, np.r_[firsts[1:], len(rows)]])
    upper, step = np.tri(size).T, max(8192 // size - size, size)  # too little to wake threads
    for first, last in runs[runs[:, 1] - runs[:, 0] > size].tolist():
        # Working back from the end, each factor becomes the tail of the next block.
        for top in reversed(range(first, last - size, step)):
            factor = lapack.dgeqrf(rows[top : min(top + step + size, last)])[0]
            rows[top : top + size] = factor[:size] * upper
        keep[first + size : last] = False
    return keep
