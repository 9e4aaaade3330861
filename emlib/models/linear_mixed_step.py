"""The E step of `LinearMixed`, from a few sufficient statistics for each group.

Write a group's Z as QR. The part of its residuals y - X beta that is orthogonal to Q is pure noise,
and is pooled over the groups. The other part, a = Q'(y - X beta), is q numbers with the covariance
V = GG' + sigma2 I, where G = RL. So an E step costs the same however many rows a group has, and no
large sum of squares is ever taken from another.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, whitener
from ..model import Expectation
from . import triangles
from .groups import orthogonalise, product

if TYPE_CHECKING:
    from .linear_mixed import LinearMixed


class LinearMixedStep(Expectation):
    """Given its data, each group's u is normal.

    Attributes
    ----------
    mean, covariance : ndarray, shapes (q, m) and (q, q, m)
        Its moments.
    R, X, G, J, a : ndarray, shapes (q, q, m), (q, p, m), (q, q, m), (q, q, m) and (q, m)
        Q'Z, Q'X, G, sigma I and a, each multiplied by a matrix that makes V the identity.
    """

    model: LinearMixed
    noise = 1e-15  # the information is found directly, however little of it is observed

    def __init__(self, model: LinearMixed, theta: Any) -> None:
        super().__init__(model, theta)
        q, m = model.q, len(model.groups)
        (self.beta, self.L), self.sigma2 = model.split(self.theta), np.exp(self.theta[-1])
        sigma = np.sqrt(self.sigma2)
        # V is the square of the rows [G, sigma I], so making them orthonormal whitens it.
        rows = np.zeros((q, 2 * q, m))
        rows[:, :q], rows[:, q:] = self.L.T @ model.between[:, :q], sigma * np.eye(q)[..., None]
        log_det = 2 * np.log(orthogonalise(rows, q).diagonal()).sum()
        self.G, self.J = rows[:, :q], rows[:, q:]
        white = np.einsum("akm,kbm->abm", self.J / sigma, model.between)
        self.R, self.X = white[:, :q], white[:, q:-1]
        self.a = white[:, -1] - self.beta @ self.X
        self.inner = (model.within[:, -1] - model.within[:, :-1] @ self.beta) / sigma
        self.spare = model.nobs - q * m
        squares = np.vdot(self.a, self.a) + self.inner @ self.inner
        constant = model.nobs * np.log(2 * np.pi)
        self.loglik = -(constant + log_det + self.spare * self.theta[-1] + squares) / 2

    @cached_property
    def mean(self) -> Array:
        return _times(self.G, self.a)

    @cached_property
    def covariance(self) -> Array:
        return np.eye(self.model.q)[..., None] - product(self.G, self.G)

    def refresh(self, final: bool) -> Expectation:
        """One more Newton step, if it would still change a tiny variance's standard error."""
        if not (final and self.quadratic.concave and 1e-13 < self.quadratic.distance() < 1e-5):
            return self
        step = self.quadratic.newton()
        sizes, moves = np.abs([self.L.diagonal(), self.model.split(step)[1].diagonal()])
        unsettled = (1e-4 * sizes < moves) & (moves < sizes / 4)
        return self.at(self.theta + step) if unsettled.any() else self

    # Q is a least-squares problem: the regressors are X, and the products of Z with u.

    @cached_property
    def _gram(self) -> Array:
        return self.cross_products(*triangles.indices(self.model.q))

    def cross_products(self, j: Any, k: Any) -> Array:
        """The expected cross products of X and the regressors Z[j] u[k]."""
        model, second = self.model, self.covariance + self.mean[:, None] * self.mean
        R, X = model.between[:, : model.q], model.between[:, model.q : -1]
        cross = _total(X, R[:, j] * self.mean[k])
        own = _pairs(product(R, R), second)[j[:, None], j, k[:, None], k]
        return np.vstack([np.hstack([model.design.gram, cross]), np.hstack([cross.T, own])])

    def squares(self, step: Array) -> float:
        """The expected sum of squared errors, after a step in beta and L."""
        now = self.model.nobs + 2 * self.Q1[-1]
        return self.sigma2 * (now - 2 * self.Q1[:-1] @ step) + step @ self._gram @ step

    def Q(self, theta: Array) -> float:
        squares = self.squares((theta - self.theta)[:-1])
        return -(self.model.nobs * theta[-1] + squares * np.exp(-theta[-1])) / 2

    def maximize(self) -> Array:
        try:
            W = whitener(self._gram)
        except np.linalg.LinAlgError:
            W = 0 * self._gram  # then only the noise is updated
        step = W @ (self.sigma2 * self.Q1[:-1] @ W)
        return np.r_[self.theta[:-1] + step, np.log(self.squares(step) / self.model.nobs)]

    @cached_property
    def Q11(self) -> Array:
        Q11 = np.empty((len(self.theta),) * 2)
        Q11[:-1, :-1], Q11[-1], Q11[:, -1] = -self._gram / self.sigma2, -self.Q1, -self.Q1
        Q11[-1, -1] -= self.model.nobs / 2
        return Q11

    @cached_property
    def Q12(self) -> Array:
        return -self.Q11 - self.information

    # The derivatives of L come from those of V. With a large D, Q11 + Q12 would cancel.

    @cached_property
    def _pull(self) -> Array:
        """Z'V^-1 times the residuals, shape (q, m)."""
        return _times(self.R, self.a)

    @property
    def factor_scores(self) -> Array:
        """Each group's score for every entry of L, above the diagonal too. Shape (q, q, m)."""
        return self._pull[:, None] * self.mean - product(self.R, self.G)

    @cached_property
    def _shares(self) -> Array:
        """Each group's score, less what comes from the pooled noise. Shape (parameters, m)."""
        noise = (_times(self.J, self.a) ** 2).sum(axis=0) - (self.J**2).sum(axis=(0, 1))
        j, k = triangles.indices(self.model.q)
        return np.vstack([_times(self.X, self.a), self.factor_scores[j, k], noise / 2])

    @cached_property
    def _pooled(self) -> Array:
        """The slope of the pooled noise's sum of squares, in beta."""
        return self.inner @ self.model.within[:, :-1] / np.sqrt(self.sigma2)

    @cached_property
    def Q1(self) -> Array:
        Q1 = self._shares.sum(axis=1)
        Q1[: self.model.p] += self._pooled
        Q1[-1] += (self.inner @ self.inner - self.spare) / 2
        return Q1

    @cached_property
    def scores(self) -> Array:
        model, scores = self.model, self._shares.copy()
        X, y = model.leftover[:-1], model.leftover[-1]
        noise = y - self.beta @ X
        scores[: model.p] += model.groups.cross(X.T, noise[:, None])[:, 0] / self.sigma2
        scores[-1] += (model.groups.sum(noise**2 / self.sigma2 - 1) + model.q) / 2
        return scores.T

    @cached_property
    def precision(self) -> Array:
        """X'V^-1 X, the information about beta alone."""
        within = self.model.within[:, :-1]
        return _total(self.X, self.X) + within.T @ within / self.sigma2

    @cached_property
    def fisher(self) -> Array:
        """Between two parameters of V, it is half the trace of the product of V's derivatives."""
        model, (j, k) = self.model, triangles.indices(self.model.q)
        RG, JJ = product(self.R, self.G), product(self.J, self.J)
        direct = _pairs(product(self.R, self.R), product(self.G, self.G))
        fisher = np.zeros((len(self.theta),) * 2)
        fisher[: model.p, : model.p] = self.precision
        fisher[model.triangle, model.triangle] = (
            direct[j[:, None], j, k[:, None], k] + _pairs(RG, RG)[j[:, None], k, j, k[:, None]]
        )
        cross = _total(product(self.J, self.R), product(self.J, self.G))
        fisher[model.triangle, -1] = fisher[-1, model.triangle] = cross[j, k]
        fisher[-1, -1] = (np.vdot(JJ, JJ) + self.spare) / 2
        return fisher

    @cached_property
    def information(self) -> Array:
        model, (j, k) = self.model, triangles.indices(self.model.q)
        p, noise = model.p, np.einsum("abm,bm->am", self.J, _times(self.J, self.a))
        # The derivatives of V, each applied to a.
        moved = np.hstack(
            [self.R[:, j] * self.mean[k] + self.G[:, k] * self._pull[j], noise[:, None]]
        )
        information = self.fisher.copy()
        information[:p, p:] = _total(self.X, moved)
        information[:p, -1] += self._pooled
        information[p:, :p] = information[:p, p:].T
        information[p:, p:] = _total(moved, moved) - self.fisher[p:, p:]
        # V is curved in L and in log sigma2, which brings in the scores for D and for log sigma2.
        slope = self._pull @ self._pull.T - _total(self.R, self.R)
        information[model.triangle, model.triangle] -= slope[j[:, None], j] * (k[:, None] == k)
        information[-1, -1] += self.inner @ self.inner - self.Q1[-1]
        return information


def _times(A: Array, x: Array) -> Array:
    """A'x in every group: (k, a, m) and (k, m) to (a, m)."""
    return np.einsum("kam,km->am", A, x)


def _total(A: Array, B: Array) -> Array:
    """The sum of A'B over the groups: (k, a, m) and (k, b, m) to (a, b)."""
    return (A @ B.mT).sum(axis=0)


def _pairs(A: Array, B: Array) -> Array:
    """The sum of A[a, b] B[c, d] over the groups, at [a, b, c, d]."""
    q = len(A)
    return (A.reshape(q * q, -1) @ B.reshape(q * q, -1).T).reshape(q, q, q, q)
