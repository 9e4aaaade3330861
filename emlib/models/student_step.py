"""The E step of the t model, and its M steps: whole, and by blocks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import workers
from ..arrays import Array, chunks
from . import t_density, triangles
from .multinormal import Frame, NormalStep, bordered, join, kron, outer_product, products

if TYPE_CHECKING:
    from .student import StudentT


def _times(A: Array, B: Array) -> Array:
    """A @ B. With one response or one regressor it is an outer product, at which BLAS is slow."""
    return A * B if len(B) == 1 else A @ B


class StudentStep(NormalStep):
    """Given its row, u is gamma with mean w = (df + d) / (df + delta), where delta = r' P r.

    Attributes
    ----------
    eta : float
        1 / df. It is the last working coordinate if it is estimated.
    total : float
        The sum of w over the rows.
    """

    model: StudentT

    def __init__(self, model: StudentT, theta: Any, order: int) -> None:
        super().__init__(model, model.frame, theta, order if order > 1 else 1)
        eta = self.eta = float(self.theta[-1] if model.df is None else max(1 / model.df, 1e-30))
        if not 1e-90 < eta < 1e30:
            raise np.linalg.LinAlgError("df is out of range")
        if model.df is None:  # a share of order eta^2 is observed, and is found to full precision
            self.noise = min(self.noise, eta**2 / 100)
        sums = workers.add(map(self._sums, self._chunks()))
        in_eta, self.total, self.xx, self.rx, self.rr, *self._second = sums
        in_eta += self.n * t_density.constant(eta, self.frame.d)
        self.loglik = in_eta[0] + self.n * (self.frame.constant + self.logdet / 2)
        self._slope, self._bend = in_eta[1:]

    def _sums(self, rows: slice) -> tuple[Any, ...]:
        """Some rows' part of L, of the moments in Q, and at order 2 of the score's variance."""
        x, r, delta, counts = self._rows(rows)
        d, eta = self.frame.d, self.eta
        in_eta, stretch = t_density.kernel(delta, eta, d, counts)
        w = counts * (1 + d * eta) / stretch
        wx = w * x
        sums = in_eta, w.sum(), np.dot(wx, x.T), np.dot(r, wx.T), np.dot(w * r, r.T)
        if self.order < 2:
            return sums
        # The complete score is u F plus a constant, and u has variance 2 eta w / stretch.
        F = self._slopes(x, r)
        shrunk = F * (w / stretch)
        return *sums, 2 * eta * np.dot(shrunk, F.T), np.dot(shrunk, d - delta) / (1 + d * eta)

    def _chunks(self) -> Iterator[slice]:
        return chunks(len(self.model.Y), min(32_768, 2_000_000 // self.frame.size))

    def _rows(self, rows: slice) -> tuple[Array, Array, Array, Array]:
        """Regressors (k, rows), residuals (d, rows), squared distances and counts."""
        x = self.model.design.X[rows].T
        r = self.model.Z[:, rows] - _times(self.b, x)
        delta = np.einsum("ai,ai->i", _times(self.precision, r), r)
        return x, r, delta, self.model.counts[rows]

    def _slopes(self, x: Array, r: Array) -> Array:
        """The derivative of -delta / 2 in the coefficients and the precision, (size, rows)."""
        F, (i, j) = np.empty((self.frame.size, r.shape[1])), triangles.indices(len(r))
        first, second = F[: self.b.size].reshape(*self.b.shape, -1), F[self.b.size :]
        np.multiply(_times(self.precision, r)[:, None], x, out=first)
        np.multiply(r.take(i, axis=0), r.take(j, axis=0), out=second)
        second *= triangles.counts(len(r))[:, None] / -2
        return F

    def reframed(self, frame: Frame, root: Array) -> Any:
        model = super().reframed(frame, root)
        model.Z = np.linalg.solve(root, model.Z - self.b @ model.design.X.T)
        return model

    def _with_eta(self, head: Array, mixed: Any, last: float) -> Array:
        if self.model.df is not None:
            return head
        return bordered(head, np.reshape(mixed, (-1, 1)), [[last]])

    @cached_property
    def gap(self) -> float:
        """The mean of E(u - 1 - log u) over the rows. By (11) it follows from the score."""
        return t_density.gap(self.eta)[0] + 2 * self.eta**2 * self._slope / self.n

    def Q(self, theta: Array) -> float:
        if self.model.df is not None:
            return super().Q(theta)
        eta = theta[-1]
        return super().Q(theta) + self.n * (t_density.gamma_term(eta) - self.gap / (2 * eta))

    def maximize(self) -> Array:
        return self.maximize_df(self.maximize_normal(self.theta))

    @cached_property
    def Q1(self) -> Array:
        return np.append(self.normal_Q1(), self._slope)[: len(self.theta)]

    @cached_property
    def Q11(self) -> Array:
        eta = self.eta
        bend = -2 * self._slope / eta - self.n * t_density.gap(eta)[1] / (2 * eta**2)
        return self._with_eta(self.normal_Q11(), 0, bend)

    @cached_property
    def Q12(self) -> Array:
        return -self.information - self.Q11

    @cached_property
    def information(self) -> Array:
        """Found directly: in eta, Q11 and Q12 grow as df squared and their sum does not."""
        if self.order < 2:
            return self.complete().information
        head = self.Q11[: self.frame.size, : self.frame.size]
        variance, mixed = self._second
        return -self._with_eta(head + variance, mixed, self._bend)

    def _scores(self) -> Iterator[tuple[slice, Array]]:
        d, eta = self.frame.d, self.eta
        common = np.r_[np.zeros(self.b.size), products(self.covariance) / 2]
        for rows in self._chunks():
            x, r, delta, _ = self._rows(rows)
            terms, stretch = t_density.kernel(delta, eta, d)
            head = common + (self._slopes(x, r) * ((1 + d * eta) / stretch)).T
            last = terms[1] + t_density.constant(eta, d)[1]
            yield rows, np.column_stack([head, last])[:, : len(self.theta)]

    @cached_property
    def scores(self) -> Array:
        return np.concatenate([block for _, block in self._scores()])

    @cached_property
    def outer(self) -> Array:
        return outer_product(self._scores(), self.model.weights)

    @cached_property
    def fisher(self) -> Array:
        d, eta, trace = self.frame.d, self.eta, products(self.covariance)
        near, far = 1 + d * eta, 1 + (d + 2) * eta
        form = triangles.trace_form(self.covariance, self.covariance)
        scale = self.n * (near * form - eta * np.outer(trace, trace)) / (2 * far)
        head = bordered(near / far * kron(self.precision, self.model.design.gram), 0, scale)
        mixed = np.r_[np.zeros(self.b.size), -self.n * trace / (near * far)]
        # The last entry is 0 / 0 at eta = 0, so it is taken no nearer than rounding allows.
        eta = max(eta, 1e-8)
        _, slope, bend = t_density.constant(eta, d)
        ratio = d * (d - 2 + d * (d + 2) * eta) / (2 * (1 + d * eta) * (1 + (d + 2) * eta))
        return self._with_eta(head, mixed, self.n * ((ratio - 2 * slope) / eta - bend))

    # Conditional maximisers. Each returns theta with one block replaced.

    def _replace(self, theta: Array, b: Array, precision: Array) -> Array:
        return np.concatenate([join(b, precision), theta[self.frame.size :]])

    def maximize_scale(self, theta: Array) -> Array:
        """Q over the scale, about the coefficients in theta."""
        b = self.frame.split(theta)[0]
        return self._replace(theta, b, self.best_precision(b))

    def maximize_coefficients(self, theta: Array) -> Array:
        """Q over the coefficients."""
        return self._replace(theta, self.best_coefficients(), self.frame.split(theta)[1])

    def maximize_normal(self, theta: Array) -> Array:
        """Q over the coefficients and the scale together."""
        return np.concatenate([super().maximize(), theta[self.frame.size :]])

    def maximize_rescaled(self, theta: Array) -> Array:
        """The same when the latent data are u / det(Scale)^(1 / (df + d)): divide by sum w."""
        b = self.best_coefficients()
        return self._replace(theta, b, self.best_precision(b) * self.total / self.n)

    def maximize_df(self, theta: Array) -> Array:
        """Q over the degrees of freedom, if they are estimated."""
        if self.model.df is not None:
            return theta
        return np.append(theta[:-1], t_density.invert_gap(self.gap))

    def maximize_df_in_L(self, theta: Array) -> Array:
        """L over the degrees of freedom, with the rest as at this E step."""
        parts = (self._rows(rows)[2:] for rows in self._chunks())
        return np.append(theta[:-1], t_density.best_eta(self.eta, self.frame.d, parts))
