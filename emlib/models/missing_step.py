"""The E step of the normal sample with missing cells, a batch of patterns at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import workers
from ..arrays import Array
from . import triangles
from .multinormal import NormalStep, bordered, outer_product, products
from .patterns import Batch, batches

if TYPE_CHECKING:
    from .missing_normal import MissingNormal

KEPT = 4  # the most batches whose moments are kept for Q12, and not found again


class MissingStep(NormalStep):
    """Given the rest of its row, a missing part is normal with a mean r and a covariance C.

    Attributes
    ----------
    unknown : ndarray, shape (d, d)
        The sum of C over the rows, in the frame's coordinates.
    """

    model: MissingNormal

    def __init__(self, model: MissingNormal, theta: Any) -> None:
        frame = model.frame
        super().__init__(model, frame, theta, 2)
        self.raw_mean = frame.origin[:, 0] - model.centre + frame.root @ self.b[:, 0]
        self.raw_precision = frame.whiten.T @ self.precision @ frame.whiten
        # Nearly dependent columns cost digits, since cells are filled outside the frame.
        self.condition = float(model.spread**2 @ self.raw_precision.diagonal())
        self.noise = max(self.noise, 1e-15 * self.condition)
        self._kept: dict[Batch, tuple[Array, Array]] = {}
        sums, known, unknown, hidden = workers.add(map(self._sums, model.batches))
        self.xx, self.rx = np.array([[self.n]], dtype=float), sums[:, None]
        self.unknown = frame.whiten @ unknown @ frame.whiten.T
        self.rr = known + self.unknown
        # The density of the filled row, over that of its missing part at the conditional mean.
        whole = self.n * (2 * frame.constant + self.logdet) - np.vdot(self.precision, known)
        self.loglik = float(whole + hidden) / 2
        self.rounding = self.noise / 10 * (abs(self.loglik) + self.n)

    def _moments(self, batch: Batch) -> tuple[Array, Array]:
        r, H = batch.complete(self.raw_mean, self.raw_precision)
        return self.frame.whiten @ r, H

    def _sums(self, batch: Batch) -> tuple[Array, Array, Array, Any]:
        """A batch's sums of r, r r', C outside the frame, and log det (2 pi C)."""
        r, H = self._moments(batch)
        if len(self.model.batches) <= KEPT:
            self._kept[batch] = r, H
        logdet = 2 * np.log(H.diagonal(0, 1, 2)).sum(axis=1) + np.log(2 * np.pi) * batch.gaps
        return r @ batch.a, r @ r.T, batch.scatter(H), batch.counts @ logdet

    def _rows(self, source: Iterable[Batch]) -> Iterator[tuple[Batch, Array, Array]]:
        """For each batch, every row's r, (d, rows), and every pattern's packed C, in the frame."""
        columns = np.vstack([self.frame.whiten.T, 0 * self.precision])  # padding has no part in C
        for batch in source:
            r, H = self._kept.get(batch) or self._moments(batch)
            root = np.ascontiguousarray(H) @ columns.take(batch.lacks.T, axis=0)
            yield batch, r, triangles.pack(root.mT.copy() @ root)

    @cached_property
    def Q1(self) -> Array:
        return self.normal_Q1()

    @cached_property
    def Q11(self) -> Array:
        return self.normal_Q11()

    @cached_property
    def Q12(self) -> Array:
        """The conditional variance of the complete score, from the moments of a normal."""
        d, P = self.frame.d, self.precision
        i, j = triangles.indices(d)
        third, fourth = np.zeros((d, len(i))), np.zeros((len(i), len(i)))
        for batch, r, C in self._rows(self.model.batches):
            sums, squares = batch.totals(r)
            third += sums.T @ C
            fourth += C.T @ (squares + batch.counts[:, None] / 2 * C)
        mixed = products(triangles.unpack(third).transpose(1, 2, 0))
        return bordered(P @ self.unknown @ P, -P @ mixed, _trace_forms(fourth, d))

    @cached_property
    def fisher(self) -> Array:
        """The expected information given which cells are missing."""
        fourth = np.zeros((self.frame.size - self.frame.d,) * 2)
        for batch, _, C in self._rows(self.model.batches):
            explained = np.sqrt(batch.counts[:, None]) * (triangles.pack(self.covariance) - C)
            fourth += explained.T @ explained / 2
        P = self.precision
        return bordered(self.n * P - P @ self.unknown @ P, 0, _trace_forms(fourth, self.frame.d))

    def _scores(self) -> Iterator[tuple[Any, Array]]:
        i, j = triangles.indices(self.frame.d)
        for batch, r, C in self._rows(batches(self.model.X, self.model.centre)):
            excess = triangles.pack(self.covariance) - C[batch.pattern] - (r[i] * r[j]).T
            halves = triangles.counts(self.frame.d) / 2
            yield batch.source, np.hstack([r.T @ self.precision, excess * halves])

    @cached_property
    def scores(self) -> Array:
        scores = np.empty((len(self.model.X), len(self.theta)))
        for rows, block in self._scores():
            scores[rows] = block
        return scores

    @cached_property
    def outer(self) -> Array:
        return outer_product(self._scores(), self.model.weights)


def _trace_forms(total: Array, d: int) -> Array:
    """The sum of `triangles.trace_form` (A, B) over rows, from the sum of pack(A) pack(B)'."""
    c, e = triangles.indices(d)
    a, b, counts = c[:, None], e[:, None], triangles.counts(d)
    at, both = triangles.places(d), total + total.T
    return (both[at[a, c], at[b, e]] + both[at[a, e], at[b, c]]) * np.outer(counts, counts / 4)
