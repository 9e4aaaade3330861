"""The sampler of `BinomialGLMM`: one Metropolis-Hastings chain for each group, run side by side.

A state is a pair of effects, mirror images about the group's mode, and its target density is the
sum of theirs. Pairs are proposed from a t distribution fitted at the mode. Sharing each visit
between the two effects, in proportion to their densities, then samples the posterior itself, and
cancels most of the noise in whatever is nearly linear in u.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from .. import workers
from ..arrays import Array, chunks
from ..model import Expectation, Verdict
from .glmm import LINKS, BinomialGLMM, GLMMStep
from .mixed_boundary import boundary
from .quadrature import Batch, Nodes, Piece, pieces

DF = 4  # tails heavier than the posterior's make every chain uniformly ergodic
BURN_IN = 16
HELD = 2**18  # about how many proposals are in memory at once


class Points(NamedTuple):
    """Effects u, shape (g, q, K), standing in for the nodes of a quadrature."""

    u: Array

    @property
    def size(self) -> int:
        """K, the points in each group."""
        return self.u.shape[-1]

    def place(self, groups: Any) -> tuple[Array, Array]:
        """For these groups, u and its log prior density, up to a constant."""
        u = self.u[groups]
        return u, -np.einsum("gqk,gqk->gk", u, u) / 2


class Walk(NamedTuple):
    """Some groups' chains: the points u (g, q, K), their shares (g, K), and the last state."""

    batch: Batch
    u: Array
    weights: Array
    last: Array


def visits(log_ratio: Array, rng: np.random.Generator) -> Any:
    """Independence chains: the proposal that each holds at each time, starting from the first.

    Parameters
    ----------
    log_ratio : ndarray, shape (times, chains)
        The log of the target density over the proposal's.

    Examples
    --------
    >>> visits(np.array([[0.0], [1.0], [-np.inf], [2.0]]), np.random.default_rng(0)).ravel()
    array([0, 1, 1, 3])
    """
    bars = log_ratio + rng.standard_exponential(log_ratio.shape)
    accepted, held = np.zeros(bars.shape, dtype=bool), log_ratio[0].copy()
    for bar, ratio, accept in zip(bars, log_ratio, accepted, strict=True):
        np.copyto(held, ratio, where=np.greater(bar, held, out=accept))
    return np.maximum.accumulate(accepted * np.arange(len(bars))[:, None])


@lru_cache(1)
def _proposal(model: BinomialGLMM, theta: tuple[float, ...]) -> Nodes:
    """The modes and spreads, which all the runs of an E step share."""
    return model.adapt(np.array(theta), 3)


class GLMMDraws(GLMMStep):
    """One run. It keeps its seed, not its draws, and repeats them if Q is wanted elsewhere.

    Attributes
    ----------
    state : ndarray, shape (m, q)
        Where the chains ended, in units of each group's spread and measured from its mode.
    """

    loglik = 0.0

    def __init__(
        self, model: BinomialGLMM, theta: Any, size: int, rng: np.random.Generator, state: Any
    ) -> None:
        Expectation.__init__(self, model, theta)
        self._recipe = size // 2, int(rng.integers(2**63)), state
        self.state = np.empty((len(model.groups), model.q))
        self.scores = np.empty((len(model.groups), len(self.theta)))
        self.Q1, self.Q11, self.Q12 = workers.add(self._run())

    def _run(self) -> Iterator[tuple[Array, Array, Array]]:
        for walk in self._walks():
            self.state[walk.batch.groups] = walk.last
            for piece, weights in self._weighted(walk, self.theta):
                yield self._derivatives(piece, weights)

    def _walks(self) -> Iterator[Walk]:
        """The chains, for as many groups at a time as fit in memory."""
        length, seed, state = self._recipe
        rng = np.random.default_rng(seed)
        for whole in self.model.batches:
            for some in chunks(len(whole.groups), 1 + HELD // (length * self.model.q)):
                yield self._walk(Batch(*(part[some] for part in whole)), length, rng, state)

    def _walk(self, batch: Batch, length: int, rng: np.random.Generator, state: Any) -> Walk:
        g, q, times = len(batch.groups), self.model.q, length + (BURN_IN if state is None else 1)
        x = rng.standard_normal((g, q, times)) * np.sqrt(DF / rng.chisquare(DF, (g, 1, times)))
        if state is not None:
            x[..., 0] = state[batch.groups]
        fitted = _proposal(self.model, tuple(self.theta))
        u = fitted.centre[batch.groups, :, None] + fitted.spread[batch.groups] @ np.dstack([x, -x])
        density = np.vstack([p.loglik + p.log_weights for p in self._at(batch, u, self.theta)])
        density = density.reshape(g, 2, times)
        pair = np.logaddexp(density[:, 0], density[:, 1])
        proposed = -(DF + q) / 2 * np.log1p((x * x).sum(axis=1) / DF)
        held = visits((pair - proposed).T.copy(), rng)[-length:]
        counts = np.bincount((held + times * np.arange(g)).ravel(), minlength=g * times)
        weights = counts.reshape(g, 1, times) / length * np.exp(density - pair[:, None])
        return Walk(batch, u, weights.reshape(g, -1), x[np.arange(g), :, held[-1]])

    def _at(self, batch: Batch, u: Array, theta: Array) -> Iterator[Piece]:
        """The complete-data likelihood at u. The pieces number their groups within the batch."""
        points: Any = Points(u)
        data, link = [batch._replace(groups=np.arange(len(u)))], LINKS[self.model.link]
        return pieces(data, link, points, *self.model.split(theta))

    def _weighted(self, walk: Walk, theta: Array) -> Iterator[tuple[Piece, Array]]:
        for piece in self._at(walk.batch, walk.u, theta):
            weights, piece.groups = walk.weights[piece.groups], walk.batch.groups[piece.groups]
            yield piece, weights

    @cached_property
    def walks(self) -> list[Walk]:
        """The draws again. Only long steps ask for them, and their samples are small."""
        return list(self._walks())

    def _pieces(self, theta: Array) -> Any:
        return (piece for walk in self.walks for piece, _ in self._weighted(walk, theta))

    @cached_property
    def _memberships(self) -> list[tuple[Array, Array]]:
        pairs = (pair for walk in self.walks for pair in self._weighted(walk, self.theta))
        return [(weights, piece.loglik) for piece, weights in pairs]


def singular(model: BinomialGLMM, e: Any, verdict: Verdict) -> Verdict:
    """The verdict on a simulated fit, or a boundary if D is singular to within its tolerance."""
    small = np.abs(e.theta) * np.sqrt(np.abs(e.information.diagonal())) < e.tol
    small[: model.p] = False
    return boundary(model, model.expect(np.where(small, 0, e.theta)), verdict, {})
