"""Adaptive Gauss-Hermite quadrature over the random effects of binomial groups.

A failure at the index t is a success at -t, since both links are symmetric. So every row here is a
number of successes, and the rows of failures have their columns negated. Groups of about one size
are padded to the same size, and then a sum over each group's rows is one batched matrix product.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import roots_hermitenorm

from .. import workers
from ..arrays import Array, chunks
from . import triangles
from .design import gram
from .groups import Groups
from .truncated import LOG_ROOT_2PI, tail

Link = Callable[[Array], tuple[Array, Array, Array]]
REACH = 7.0  # the density of u falls from its mode at least as fast as N(0, I), so by e^-24 here
TILE = 2**16  # rows times nodes in one temporary, so that it stays in cache
KEPT = 64  # the most tiles that one large group holds in memory


def logit(t: Array) -> tuple[Array, Array, Array]:
    """The log probability of a success at the index t, its slope, and minus its curvature."""
    # Each array is reused as soon as it is free, which keeps a tile in cache.
    odds = np.maximum(t, -60)  # further left, the log probability is t to rounding
    np.exp(np.negative(odds, out=odds), out=odds)
    chance = 1 + odds
    np.divide(1, chance, out=chance)
    slope, log_chance = np.multiply(odds, chance, out=odds), np.log(chance)
    return np.minimum(log_chance, t, out=log_chance), slope, np.multiply(slope, chance, out=chance)


def probit(t: Array) -> tuple[Array, Array, Array]:
    """As `logit`, for the normal distribution function."""
    z = tail(t)
    return z.log_mass, z.mean, z.information


LINKS: dict[str, Link] = {"logit": logit, "probit": probit}


@cache
def rule(count: int, q: int) -> tuple[Array, Array]:
    """Points (q, K) and log weights (K,) of the product rule, for a plain integral over q axes.

    Examples
    --------
    >>> x, log_weights = rule(3, 1)
    >>> print((np.exp(log_weights - x[0] ** 2 / 2).sum() ** 2 / np.pi).round(12))
    2.0
    """
    x, weights = roots_hermitenorm(count)
    x, weights = x[weights > 0], weights[weights > 0]
    grid = np.indices((len(x),) * q).reshape(q, -1)
    return x[grid], (np.log(weights) + x**2 / 2)[grid].sum(axis=0)


class Batch(NamedTuple):
    """The rows of g groups, padded to r each.

    Attributes
    ----------
    groups : ndarray of int, shape (g,)
    columns : ndarray, shape (g, r, p + q)
        X and Z.
    counts, saturated : ndarray, shape (g, r)
        How many of the row's trials had this outcome, and the log of their share. Likelihoods are
        measured from that perfect fit, so that a sum over many trials keeps its digits.
    """

    groups: Any
    columns: Array
    counts: Array
    saturated: Array

    def line(self, beta: Array, L: Array) -> Array:
        """Each row's index as a linear function of v = (1, u): x'beta, then L'z. (q + 1, g, r)."""
        (g, r, c), p = self.columns.shape, len(beta)
        coefficients = np.zeros((len(L) + 1, c))
        coefficients[0, :p], coefficients[1:, p:] = beta, L.T
        return (coefficients @ self.columns.reshape(-1, c).T).reshape(-1, g, r)


def batches(X: Array, Z: Array, y: Array, trials: Array, groups: Groups) -> list[Batch]:
    """The data, with the groups sorted by size and little padding in each batch."""
    both, counts = np.ascontiguousarray(np.vstack([X.T, Z.T])), np.r_[y, trials - y]
    entries = np.flatnonzero(counts)
    entries = entries[np.argsort(groups.codes[entries % len(y)], kind="stable")]
    sizes = np.bincount(groups.codes[entries % len(y)], minlength=len(groups))
    firsts, waiting, made = np.cumsum(sizes) - sizes, np.argsort(sizes, kind="stable"), []
    while len(waiting):
        padded = sizes[waiting] * np.arange(1, len(waiting) + 1)
        fits = (padded <= 1.1 * np.cumsum(sizes[waiting]) + 500) & (padded <= TILE)
        members, waiting = np.split(waiting, [np.flatnonzero(fits).max(initial=0) + 1])
        places = np.arange(max(sizes[members[-1]], 1))
        real = places < sizes[members, None]
        chosen = entries[np.where(real, firsts[members, None] + places, 0)]
        rows, signs = chosen % len(y), np.where(chosen < len(y), 1.0, -1.0) * real
        columns = np.moveaxis(both.take(rows, axis=1) * signs, 0, -1)  # each one is contiguous
        saturated = np.log(counts[chosen] / trials[rows])
        made.append(Batch(members, columns, counts[chosen] * real, saturated))
    return made


class Nodes(NamedTuple):
    """In each group, u = centre + spread @ x at the points x of `rule`.

    Attributes
    ----------
    each : int
        The nodes on each axis.
    centre, spread : ndarray, shapes (m, q) and (m, q, q)
        The mode of u, and a triangular root of the inverse curvature there.
    """

    each: int
    centre: Array
    spread: Array

    @property
    def size(self) -> int:
        """K, the nodes in each group."""
        return len(rule(self.each, self.centre.shape[1])[1])

    def narrowed(self) -> "Nodes":
        """These nodes, drawn in along any axis on which they would overshoot `REACH`.

        A large rule spends most of its nodes where there is nothing to integrate. Drawn in, they
        resolve the cliff that a large D makes, and the gap between them falls as 1 / each and
        not as its square root.
        """
        widest = REACH / rule(self.each, 1)[0].max()
        if widest >= 1:
            return self
        axes, sizes, _ = np.linalg.svd(self.spread)
        root = axes * np.minimum(sizes, widest)[:, None]
        upper = np.linalg.qr(root.mT).R
        return self._replace(spread=upper.mT * np.sign(upper.diagonal(0, 1, 2))[:, None])

    def place(self, groups: Any) -> tuple[Array, Array]:
        """For these groups, u (g, q, K) and the log weights (g, K) that integrate over N(0, I)."""
        q = self.centre.shape[1]
        (x, log_weights), spread = rule(self.each, q), self.spread[groups]
        u = self.centre[groups, :, None] + (spread.reshape(-1, q) @ x).reshape(len(spread), q, -1)
        log_volume = np.log(spread.diagonal(axis1=1, axis2=2)).sum(axis=1) - q * LOG_ROOT_2PI
        return u, log_weights + log_volume[:, None] - np.einsum("gqk,gqk->gk", u, u) / 2


class Piece:
    """The complete-data likelihood of a few groups, at each of their K nodes.

    Attributes
    ----------
    groups : ndarray of int, shape (g,)
    log_weights : ndarray, shape (g, K)
    loglik : ndarray, shape (g, K)
        Of each group's rows given u, less that of a perfect fit.
    scores : ndarray, shape (parameters, g, K)
        Its gradient in beta and L.
    """

    def __init__(self, batch: Batch, link: Link, nodes: Nodes, beta: Array, L: Array) -> None:
        self.groups, self.columns, self.counts, self.saturated = batch
        u, self.log_weights = nodes.place(self.groups)
        (g, q, K), p = u.shape, len(beta)
        self.v = np.ones((q + 1, g, K))  # each parameter multiplies a column by an entry of (1, u)
        self.v[1:] = u.transpose(1, 0, 2)
        line, v = batch.line(beta, L).transpose(1, 2, 0), self.v.transpose(1, 0, 2)
        self.tiles = list(chunks(self.counts.shape[1], max(TILE // (g * K), 1)))
        self.link = lambda rows: link(line[:, rows] @ v)
        self.bends: list[Array] = []  # kept for the curvature, which finds any others again
        loglik, pulls = workers.add(self._sums())
        column, entry, _ = _places(p, q)
        self.loglik, self.scores = loglik[:, 0], pulls.transpose(1, 0, 2)[column]
        self.scores[p:] *= self.v[entry[p:]]

    def _sums(self) -> Iterator[tuple[Array, Array]]:
        """Tile by tile, each group's log-likelihood, and its columns times the link's slope."""
        for rows in self.tiles:
            log_chance, slope, bend = self.link(rows)
            if len(self.bends) < KEPT:
                self.bends.append(bend)
            counts, saturated = self.counts[:, None, rows], self.saturated[:, rows, None]
            if saturated.any():
                log_chance -= saturated
            yield counts @ log_chance, self.columns[:, rows].mT * counts @ slope

    def curvature(self, weights: Array) -> Array:
        """Minus the Hessian of `loglik`, summed over groups and nodes with these weights (g, K)."""
        q, c = len(self.v) - 1, self.columns.shape[-1]
        p, (a, b) = c - q, triangles.indices(q + 1)
        products = (self.v[a] * self.v[b] * weights).transpose(1, 2, 0)
        # The cross-products of the columns, under each of the products of two entries of v.
        crosses = np.zeros((len(a), c, c))
        for i, rows in enumerate(self.tiles):
            bend = self.bends[i] if i < len(self.bends) else self.link(rows)[2]
            moments = (bend @ products).reshape(-1, len(a)).T.copy()
            moments *= self.counts[:, rows].ravel()
            columns = self.columns[:, rows].reshape(-1, c)
            crosses[0] += gram(columns, moments[0])
            crosses[1:, p:] += columns.T[p:] * moments[1:, None] @ columns  # u goes with Z alone
        return crosses.take(_places(p, q)[2])


@cache
def _places(p: int, q: int) -> tuple[Any, ...]:
    """Each parameter's column and entry of v, and the place of each pair's cross-product."""
    j, k = triangles.indices(q)
    column, entry = np.r_[:p, p + j], np.r_[np.zeros(p, dtype=int), 1 + k]
    pair = triangles.places(q + 1)[np.ix_(entry, entry)]
    later, earlier = np.maximum.outer(column, column), np.minimum.outer(column, column)
    return column, entry, (pair * (p + q) + later) * (p + q) + earlier


def parts(data: list[Batch], size: int) -> Iterator[Batch]:
    """The data, in as many groups at a time as fill a tile when each has `size` nodes."""
    for batch in data:
        g, r, c = batch.columns.shape
        for some in chunks(g, max(TILE // (max(r, c) * size), 1)):
            yield Batch(*(part[some] for part in batch))


def pieces(data: list[Batch], link: Link, nodes: Nodes, beta: Array, L: Array) -> Iterator[Piece]:
    """One pass over the data, a few groups at a time."""
    return (Piece(part, link, nodes, beta, L) for part in parts(data, nodes.size))
