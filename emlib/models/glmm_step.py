"""The E step of `BinomialGLMM`, and when to move its nodes.

With its nodes frozen, the quadrature is itself a model with latent data: a finite mixture, whose
components are the nodes. Ascent and the identities hold for that model exactly. So a step is tried
and judged with the nodes where they are, and they are moved or multiplied only between steps.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import workers
from ..arrays import Array
from ..model import Expectation
from . import quadrature
from .design import gram
from .quadrature import LINKS, Batch, Nodes, Piece

if TYPE_CHECKING:
    from .glmm import BinomialGLMM

PATIENCE, SETBACK = 40, 5  # re-centrings that may fail to settle; what a misleading one counts for


class Gap(NamedTuple):
    """How two quadratures differ at one point: in L, in standard errors, and in curvature."""

    loglik: float
    shift: float
    curvature: float
    rounding: float

    @property
    def negligible(self) -> bool:
        """Whether the two would report the same fit."""
        return self.loglik < 3e-7 + self.rounding and self.shift < 2e-5 and self.curvature < 2e-4

    @property
    def tolerable(self) -> bool:
        """Whether estimates and standard errors agree to a hundredth of a standard error."""
        return self.shift < 0.01 and self.curvature < 0.02


class Anchor(NamedTuple):
    """How things stood when the nodes were placed, and how many more setbacks they may cause.

    If a finer rule was found to agree with them there, `agreement` is the gap to it.
    """

    theta: Array
    loglik: float
    moments: Array
    patience: int
    agreement: Gap | None = None


class GLMMStep(Expectation):
    """Given its data, each group's u is one of its nodes.

    Attributes
    ----------
    nodes : Nodes
    mean, covariance : ndarray, shapes (q, m) and (q, q, m)
        The moments of u.
    """

    model: BinomialGLMM
    _last: tuple[Array, float, Array, Array] | None = None

    def __init__(
        self, model: BinomialGLMM, theta: Any, nodes: Nodes, anchor: Anchor | None = None
    ) -> None:
        super().__init__(model, theta)
        self.nodes, q = nodes, model.q
        x = quadrature.rule(nodes.each, q)[0]
        powers = np.vstack([x, (x[:, None] * x).reshape(q * q, -1)]).T
        self.moments = np.empty((len(model.groups), q + q * q))
        self.scores = np.empty((len(model.groups), len(self.theta)))
        beta, L = model.split(self.theta)

        def sums(part: Batch) -> tuple[float, Array, Array, Array]:
            piece = Piece(part, LINKS[model.link], nodes, beta, L)
            loglik, weights = _normalise(piece)
            self.moments[piece.groups] = weights @ powers
            return loglik, *self._derivatives(piece, weights)

        parts = quadrature.parts(model.batches, nodes.size)
        loglik, self.Q1, self.Q11, self.Q12 = workers.total(sums, parts, len(self.theta))
        self.loglik = model.constant + model.saturated + loglik
        self.noise = max(self.noise, model.grain)
        self.rounding = 1e-13 * (1 + max(abs(self.loglik), model.nobs)) + 30 * model.grain
        self.anchor = anchor or Anchor(self.theta, self.loglik, self.moments, PATIENCE)

    def _derivatives(self, piece: Piece, weights: Array) -> tuple[Array, Array, Array]:
        """Keep a few groups' scores, and return their Q1, Q11 and Q12 under these weights."""
        mean = np.einsum("pgk,gk->pg", piece.scores, weights)
        self.scores[piece.groups] = mean.T
        centred = (piece.scores - mean[..., None]).reshape(len(mean), -1)
        return mean.sum(axis=1), -piece.curvature(weights), gram(centred.T, weights.ravel())

    def _pieces(self, theta: Array) -> Any:
        model = self.model
        return quadrature.pieces(model.batches, LINKS[model.link], self.nodes, *model.split(theta))

    @cached_property
    def mean(self) -> Array:
        x = self.moments[:, : self.model.q, None]
        return (self.nodes.centre + (self.nodes.spread @ x)[..., 0]).T

    @cached_property
    def covariance(self) -> Array:
        q, spread = self.model.q, self.nodes.spread
        x, second = self.moments[:, :q, None], self.moments[:, q:].reshape(-1, q, q)
        return (spread @ (second - x @ x.mT) @ spread.mT).T

    # Q is a binomial regression, in which every row appears once for each node.

    @cached_property
    def _memberships(self) -> list[tuple[Array, Array]]:
        """Piece by piece, the probability of each node, and the log-likelihood there."""
        return [(_normalise(piece)[1], piece.loglik) for piece in self._pieces(self.theta)]

    def _regression(self, theta: Array) -> tuple[float, Array, Array]:
        """Q and its derivatives in one pass, which is kept until another point is asked for."""
        if np.array_equal(theta, self.theta):
            return 0.0, self.Q1, self.Q11
        if self._last is None or not np.array_equal(theta, self._last[0]):
            Q, gradient, hessian = 0.0, np.zeros_like(self.Q1), np.zeros_like(self.Q11)
            for piece, (weights, old) in zip(self._pieces(theta), self._memberships, strict=True):
                Q += float(np.vdot(weights, piece.loglik - old))
                gradient += np.einsum("pgk,gk->p", piece.scores, weights)
                hessian -= piece.curvature(weights)
            self._last = np.array(theta), Q, gradient, hessian
        return self._last[1:]

    def Q(self, theta: Array) -> float:
        return self.loglik + self._regression(theta)[0]

    def Q_derivatives(self, theta: Array) -> tuple[Array, Array]:
        return self._regression(theta)[1:]

    # The nodes.

    def move(self, theta: Array, order: int) -> GLMMStep:
        return GLMMStep(self.model, theta, self.nodes, self.anchor)

    def refresh(self, final: bool) -> GLMMStep:
        if final and self._may_grow:
            e = self
            while e._may_grow and not (change := e.change_of_rule).negligible:
                e = e._other_rule
                if change.shift > 0.01:  # follow the maximum while the rules are still cheap
                    return e
            if e is not self and change.negligible:
                e.anchor = e.anchor._replace(agreement=change)
            return e
        old = self.anchor
        if old.patience <= 0 or np.abs(self.moments - old.moments).max() <= (0 if final else 0.2):
            return self
        fresh = self._placed(self.theta, self.nodes.each)
        if final and self._gap(fresh).negligible:
            return self
        # If half the gain since the nodes were placed was their error, they are too few.
        misled = self.loglik - fresh.loglik > abs(self.loglik - old.loglik) / 2 + 1e-7
        if misled and self._may_grow:
            if fresh.loglik >= old.loglik:
                return fresh._other_rule
            # Go back, but for a hair: the loop takes a point that repeats as the end of the path.
            return fresh._placed(old.theta + 1e-10 * (self.theta - old.theta))
        spent = SETBACK if misled and self.loglik - fresh.loglik > 0.01 else int(final or misled)
        fresh.anchor = fresh.anchor._replace(patience=old.patience - spent)
        return fresh

    @property
    def _may_grow(self) -> bool:
        return self.model.nodes is None and self.nodes.each < self.model.most_nodes

    def _placed(self, theta: Array, count: int | None = None) -> GLMMStep:
        """The E step with nodes about the modes; by default half as many again, if allowed."""
        each, most = self.nodes.each, self.model.most_nodes
        count = count or (min((3 * each + 1) // 2, most) if each < most else -(-2 * each // 3))
        if theta is self.anchor.theta and count >= each:
            nodes = self.nodes
        elif theta is self.theta:
            nodes = self._centred
        else:
            nodes = self.model.adapt(theta, count, self.mean.T)
        nodes = nodes._replace(each=count)
        # A count that the user chose gets the textbook rule, as it would from other software.
        nodes = nodes if count == self.model.nodes else nodes.narrowed()
        other = GLMMStep(self.model, theta, nodes)
        other.tally = self.tally
        self.tally["passes"] += 1
        return other

    @cached_property
    def _centred(self) -> Nodes:
        """The nodes about this point's modes, which have moved about as far as the means have."""
        moved = (self.moments - self.anchor.moments)[:, : self.model.q]
        guess = self.nodes.centre + np.einsum("gab,gb->ga", self.nodes.spread, moved)
        return self.model.adapt(self.theta, self.nodes.each, guess)

    @cached_property
    def _other_rule(self) -> GLMMStep:
        return self._placed(self.theta)

    def _gap(self, other: GLMMStep) -> Gap:
        local = self.quadratic
        axes = local.vectors / np.sqrt(local.sizes)
        return Gap(
            abs(other.loglik - self.loglik),
            local.distance(other.Q1 - self.Q1),
            np.abs(axes.T @ (other.information - self.information) @ axes).max(),
            self.rounding,
        )

    @cached_property
    def change_of_rule(self) -> Gap:
        """The gap to the next rule. It measures the error only if that rule is far better."""
        moved = self.theta - self.anchor.theta
        if self.anchor.agreement and abs(moved @ self.information @ moved) < 0.02**2:
            return self.anchor.agreement  # the finest rule costs most, so it is not run twice
        return self._gap(self._other_rule)

    @cached_property
    def error_of_rule(self) -> Gap:
        """The gap to a rule so fine that a finer one changes it by under a tenth."""
        if (gap := self.change_of_rule).negligible:
            return gap
        finer, most = self._other_rule, self.model.most_nodes
        while self.nodes.each < finer.nodes.each < most and not gap.negligible:
            finer, last = finer._other_rule, finer
            gap, change = self._gap(finer), last._gap(finer)
            if change.negligible or all(np.multiply(change[:3], 10) <= gap[:3]):
                break
        return gap

    @property
    def details(self) -> dict[str, float]:
        error = self.error_of_rule
        return {
            "nodes": self.nodes.each,
            "quadrature_error": float(error.loglik),
            "quadrature_shift": error.shift,
        }


def _normalise(piece: Piece) -> tuple[float, Array]:
    """The groups' log-likelihood, and the probability of each node given its group's data."""
    joint = piece.loglik + piece.log_weights
    top = joint[np.arange(len(joint)), joint.argmax(axis=1)]  # max is slow along a short axis
    weights = np.exp(np.maximum(joint - top[:, None], -100))  # subnormal numbers are slow
    total = np.einsum("gk->g", weights)
    return float((top + np.log(total)).sum()), weights / total[:, None]
