"""Rough regressions that outliers cannot drag away, for use as starts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arrays import Array
from .multinormal import upper_root


def sample(n: int, size: int) -> Any:
    """At most `size` of n rows, the same each time, spread evenly but with no period."""
    if n <= size:
        return slice(None)
    golden = (np.sqrt(5) - 1) / 2
    return ((np.arange(size) + np.arange(size) * golden % 1) * (n / size)).astype(int)


def condensed(z: Array, runs: int = 400) -> tuple[Array, Array]:
    """A few weighted values, with nearly z's sum of any function that is smooth on each run.

    The sorted z are cut into runs, which shorten toward the ends, where values lie far apart.
    Each run becomes two values with its count, its mean and its variance.

    Examples
    --------
    >>> [x.tolist() for x in condensed(np.array([9.0, 1, 5, 3]), 2)]
    [[1.0, 5.0, 3.0, 9.0], [1.0, 1.0, 1.0, 1.0]]
    """
    z = np.sort(z)
    shares = np.sin(np.linspace(0, np.pi / 2, runs + 1)) ** 2
    edges = np.unique(np.rint(len(z) * shares).astype(int))
    firsts, sizes = edges[:-1], np.diff(edges)
    lowest = z[firsts]
    z -= lowest.repeat(sizes)
    mean = np.add.reduceat(z, firsts) / sizes
    sd = np.sqrt(np.maximum(np.add.reduceat(z * z, firsts) / sizes - mean**2, 0))
    return (lowest + [mean - sd, mean + sd]).ravel(), np.tile(sizes / 2, 2)


def centre(Y: Array) -> Array:
    """A median of each column that is one of its values."""
    return np.sort(Y, axis=0)[len(Y) // 2]


def spread(r: Array, floor: Any = 0) -> Array:
    """The median size of each column's entries above the floor; its largest if there are none."""
    sizes = np.sort(np.abs(r), axis=0)
    middle = (len(r) - 1 + (sizes <= floor).sum(axis=0)) // 2
    return sizes[middle, np.arange(r.shape[1])]


def pilot(X: Array, Y: Array, counts: Array, b: Array, floor: Array) -> tuple[Array, Array]:
    """Reweighted least squares from the (d, k) coefficients b, and a Cholesky factor of its scale.

    The weights are those of a t with four degrees of freedom, at the residuals' median size.
    Residuals below the floor are ties, which must not shrink that size to nothing.
    """
    d, norms = Y.shape[1], np.sqrt(counts @ X**2) + 1e-300
    unit, last = X / norms, np.full(d, np.inf)
    for _ in range(50):
        r = Y - X @ b.T
        scale = 1.35 * spread(r, floor) + 1e-300
        w = np.sqrt(counts * (4 + d) / (4 + ((r / scale) ** 2).sum(axis=1)))[:, None]
        if (scale > 0.7 * last).all():
            break
        b, last = b + np.linalg.lstsq(w * unit, w * r)[0].T / norms, np.minimum(scale, last)
    root = upper_root(w * r).T / np.sqrt(counts.sum())
    return b, root


def elemental(
    X: Array, Z: Array, counts: Array, df: float, rng: np.random.Generator, draws: int
) -> Iterator[tuple[Array, float]]:
    """Exact fits through k random rows, in order of their t likelihood.

    Each comes with a scale, set by its core: the third of the rows that lie nearest to it. A fit
    that shares most of its core with an earlier one tends to end where that did, so it waits.
    """
    k, d = X.shape[1], Z.shape[1]
    norms = np.sqrt(counts @ X**2) + 1e-300
    judges = _in_proportion(counts, 200 + 5 * k)
    rows = rng.choice(len(X), (draws, k), p=counts / counts.sum())
    b = np.linalg.pinv(X[rows] / norms) @ Z[rows] / norms[:, None]
    delta = ((Z[judges] - X[judges] @ b) ** 2).sum(axis=2)
    variance = np.sort(delta, axis=1)[:, k + (len(judges) - k) // 3] / d
    usable = np.flatnonzero(variance > 1e-16)
    b, variance, delta = b[usable], variance[usable], delta[usable] / variance[usable, None]
    df = min(df, 1e6)
    loss = (df + d) * np.log1p(delta / df).mean(axis=1) + d * np.log(variance)
    waiting, cores = np.unique(loss.round(8), return_index=True)[1], delta <= d
    while len(waiting):
        i, waiting = waiting[0], waiting[1:]
        yield b[i].T, np.sqrt(variance[i])
        alike = (cores[waiting] & cores[i]).sum(axis=1) > 2 / 3 * cores[i].sum()
        waiting = np.r_[waiting[~alike], waiting[alike]]


def _in_proportion(counts: Array, most: int) -> Any:
    """Up to `most` rows, spread as by `sample`, which come up in proportion to their counts."""
    size = int(np.clip(np.ceil(counts.sum()), len(counts), 100 * most))
    places = (np.arange(size)[sample(size, most)] + 0.5) * (counts.sum() / size)
    return np.searchsorted(counts.cumsum(), places)
