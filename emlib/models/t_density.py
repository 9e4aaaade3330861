"""The t log density as a function of eta = 1 / df, with no cancellation as eta falls to zero.

At the squared distance delta in d dimensions it is, apart from the normal's own constant,
``constant(eta, d) - (1 / eta + d) log(1 + eta delta) / 2``.
"""

import math
from collections.abc import Iterable

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.special import bernoulli, digamma, zeta

from ..arrays import Array

# Beyond 25 degrees of freedom, Stirling's series replace differences of gamma functions.
_SMALL = 0.04
_EVEN = np.arange(2, 18, 2)
_BERNOULLI = bernoulli(16)[_EVEN]
_ODD = _EVEN - 1
_HALF = -(2.0**_EVEN - 1) * _BERNOULLI / (_ODD * _EVEN)
_HALF_DERIVATIVES = np.array([_HALF, _HALF * _ODD, _HALF * _ODD * (_ODD - 1)])
_GAP = 2.0**_EVEN * _BERNOULLI / _EVEN


def constant(eta: float, d: int) -> Array:
    """``log Gamma(a + d/2) - log Gamma(a) - d/2 log a`` at a = df / 2, and two derivatives in eta.

    Since Gamma(a + 1) = a Gamma(a), only an odd d leaves a ratio of gamma functions.
    """
    total = np.zeros(3)
    for j in range(d - 2, 0, -2):
        total += math.log1p(j * eta), j / (1 + j * eta), -((j / (1 + j * eta)) ** 2)
    if d % 2 == 0:
        return total
    if eta < _SMALL:
        return total + _HALF_DERIVATIVES @ eta**_ODD / [1, eta, eta**2]
    a = 0.5 / eta
    value = math.lgamma(a + 0.5) - math.lgamma(a) - math.log(a) / 2
    slope, bend = digamma(a + 0.5) - digamma(a) - eta, zeta(2, a + 0.5) - zeta(2, a) + 2 * eta**2
    return total + np.array([value, -2 * a**2 * slope, 4 * a**4 * bend + 8 * a**3 * slope])


def kernel(delta: Array, eta: float, d: int, counts: Array | None = None) -> tuple[Array, Array]:
    """The rest of the log density and its two derivatives in eta; and 1 + eta delta.

    The first has the shape (3, rows), or with `counts` is summed over the rows.
    """
    x = eta * delta
    stretch = 1 + x
    log, t, square, rest = terms = np.empty((4, len(delta)))
    np.divide(delta, stretch, out=t)
    np.multiply(t, t, out=square)
    mix = np.array([[-(1 / eta + d) / 2, 0, 0, 0], [0, -d / 2, 1 / 4, eta / 2], [0, 0, d / 2, -1]])
    # With v = eta t, the logarithm is v + v^2/2 + v^3/3 + ... The rest is all but its first two
    # terms, over eta^3. Unless eta is small they can be taken off last, after any sum.
    less = np.array([1, -eta, -(eta**2) / 2]) / eta**3
    if eta > _SMALL:
        np.log(stretch, out=log)
        mix, terms = mix[:, :3] + mix[:, 3:] * less, terms[:3]
    else:
        np.log1p(x, out=log)
        rest[:] = less @ terms[:3]
        if eta < _SMALL / 10:
            series = t * square * polyval(np.minimum(x / stretch, 0.01), 1 / np.arange(3, 10))
            np.copyto(rest, series, where=x < 0.01)
    return mix @ (terms if counts is None else terms @ counts), stretch


def gap(eta: float) -> tuple[float, float]:
    """``log a - digamma(a)`` at a = df / 2, and its slope in eta, which lies between 1 and 2.

    It is the mean of u - 1 - log u, when u is chi-squared over its degrees of freedom.
    """
    if eta < _SMALL:
        return eta + _GAP @ eta**_EVEN, 1 + (_GAP * _EVEN) @ eta**_ODD
    a = 0.5 / eta
    return math.log(a) - digamma(a), 2 * a * (a * zeta(2, a) - 1)


def invert_gap(value: float) -> float:
    """The eta with this `gap`. The function is convex, so Newton's method falls to it."""
    eta = value
    for _ in range(50):
        here, slope = gap(eta)
        eta -= (here - value) / slope
        if abs(here - value) < 1e-9 * value:
            break
    return eta


def gamma_term(eta: float) -> float:
    """``a log a - a - log Gamma(a)`` at a = df / 2, from the log density of u."""
    a = 0.5 / eta
    if eta < _SMALL:
        return math.log(a / (2 * math.pi)) / 2 - (_GAP / _ODD) @ eta**_ODD / 2
    return a * math.log(a) - a - math.lgamma(a)


def best_eta(eta: float, d: int, parts: Iterable[tuple[Array, Array]]) -> float:
    """Climb the log-likelihood in eta alone, given squared distances and their counts in parts."""
    parts = list(parts)
    n = sum(counts.sum() for _, counts in parts)

    def at(eta: float) -> Array:
        return n * constant(eta, d) + sum(kernel(x, eta, d, counts)[0] for x, counts in parts)

    value, slope, bend = at(eta)
    for _ in range(100):
        step = max(slope / abs(bend), -0.999 * eta)
        if slope * step < 1e-10:
            return eta + step
        while (trial := at(eta + step))[0] < value - 1e-13 * (n + abs(value)):
            step /= 2
        eta, (value, slope, bend) = eta + step, trial
    return eta
