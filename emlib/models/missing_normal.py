"""The mean and covariance of a multivariate normal sample in which some cells are missing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Mask
from ..model import Expectation, Model, Verdict
from . import inputs, triangles
from .design import Design
from .missing_step import MissingStep
from .multinormal import Frame, check_spreads, inverse, join, read_blocks, upper_root
from .patterns import batches
from .regression import new_rows, parameters


class MissingNormal(Model):
    """A multivariate normal sample. The latent data are its missing cells.

    The estimates are valid if cells are missing at random, and the expected information only if
    they are missing completely at random. The blocks are ``mu`` and ``Sigma``.

    Parameters
    ----------
    X : array_like, shape (n, d)
        NaN marks a missing cell. At most 75 columns.
    weights : array_like, shape (n,), optional
        Frequency weights.

    Examples
    --------
    >>> import emlib
    >>> fit = emlib.fit(MissingNormal(emlib.datasets.load("apple")[["size", "worms"]]))
    >>> print(fit.params["mu[worms]"].round(2), fit.se["mu[worms]"].round(2))
    49.33 2.73
    """

    def __init__(self, X: Any, weights: Any = None) -> None:
        n = inputs.aligned(X=X, weights=weights)
        self.index = inputs.index(X)
        self.X, self.columns = inputs.matrix(X, "X", missing=True)
        self.weights, d = inputs.frequencies(weights, n), len(self.columns)
        inputs.limit_parameters(d * (d + 3) // 2)
        self.names = [f"mu[{name}]" for name in self.columns]
        self.names += triangles.names("Sigma", self.columns)
        # Each column is measured from one of its own values, so that an offset cancels exactly.
        counted = inputs.counted(self.weights, self.X)[1]
        self.centre = counted[np.isnan(counted).argmin(axis=0), np.arange(d)]
        if (never := np.isnan(self.centre)).any():
            raise ValueError(f"the columns {self._named(never)} of X are never observed")
        self.batches = list(batches(self.X, self.centre, self.weights, reduce=True))
        self.nobs = float(np.sum([batch.counts.sum() for batch in self.batches]))
        if self.weights is None:
            self.nobs = round(self.nobs)
        mean, self.spread = self._margins()
        check_spreads(self.spread, self.columns, "X")
        mean, root = self._complete_case() or (mean, np.diag(self.spread))
        self.frame = Frame((self.centre + mean)[:, None], root, np.eye(1))
        rows, p = sum(len(batch.a) for batch in self.batches), len(self.names)
        # In microseconds: Q12 multiplies two arrays of at most rows by p. Its algebra is cubic.
        step = 250 * len(self.batches) + rows * (0.3 + d * d / 1200)
        self.curvature_cost = 2 + (rows * p * (p / 2e4 + 0.02) + p**3 / 3e3) / step

    def _named(self, columns: Any) -> str:
        return ", ".join(repr(str(name)) for name in np.array(self.columns)[columns])

    @np.errstate(all="ignore")
    def _margins(self) -> tuple[Array, Array]:
        """Each column's mean and spread, once it is known that the data can determine Sigma."""
        d = len(self.columns)
        pairs, sums, squares = np.zeros((d, d)), np.zeros(d), np.zeros(d)
        for batch in self.batches:
            seen = 1.0 - batch.missing
            pairs += seen.T * batch.counts @ seen
            sums += batch.x @ batch.a
            squares += np.vecdot(batch.x, batch.x)
        if not pairs.all():
            raise ValueError(
                f"the columns {self._named(np.argwhere(pairs == 0)[0])} of X are never observed "
                "together, so nothing determines their covariance"
            )
        if not squares.all():
            raise ValueError(f"the columns {self._named(squares == 0)} of X are constant")
        mean = sums / pairs.diagonal()
        return mean, np.sqrt(squares / pairs.diagonal() - mean**2)

    def _complete_case(self) -> tuple[Array, Array] | None:
        """The complete rows' mean and Cholesky factor, if they are enough to trust."""
        first, d = self.batches[0], len(self.columns)
        a, x = first.a[first.pattern == 0], first.x.T[first.pattern == 0]
        if first.gaps[0] or len(a) <= d:
            return None
        count, factor = first.counts[0], upper_root(np.c_[a, x])
        root = factor[1:, 1:].T / np.sqrt(count)
        _, sizes, vectors = np.linalg.svd(root.T / self.spread)
        if sizes[-1] < 1e-7:
            support = np.abs(vectors[-1]) > 1e-6
            rows = self._observing(support)
            # A few rows are dependent by accident. Many are not, even if they repeat.
            many = len(rows) > 10 * support.sum()
            if many or len(np.unique(rows, axis=0)) > support.sum():
                names = ["a constant", *np.array(self.columns)[support].tolist()]
                Design(np.c_[np.ones(len(rows)), rows], names)  # refuses dependent columns
        if sizes[-1] < 1e-7 or count < min(3 * d, self.nobs / 2):
            return None
        return a @ x / count, root

    def _observing(self, columns: Mask) -> Array:
        """These columns, in the rows that have them all."""
        rows = inputs.counted(self.weights, self.X[:, columns])[1]
        return rows[~np.isnan(rows).any(axis=1)]

    def expect(self, theta0: Any, order: int = 0) -> MissingStep:
        return MissingStep(self, theta0)

    def to_working(self, params: Array) -> Array:
        return self.frame.to_working(params)

    def to_params(self, theta: Array) -> Array:
        return self.frame.to_params(theta)

    def jacobian(self, theta: Array) -> Array:
        return self.frame.jacobian(theta)

    def to_blocks(self, params: Array) -> dict[str, Array]:
        mean, covariance = self.frame.split(params)
        return {"mu": mean[:, 0], "Sigma": covariance}

    def from_blocks(self, blocks: Mapping[str, Any]) -> Array:
        return read_blocks(blocks, self.to_blocks(self.start()), "Sigma")

    def start(self) -> Array:
        return join(self.frame.origin, self.frame.root @ self.frame.root.T)

    def starts(
        self, rng: np.random.Generator, count: int | None, found: Sequence[Expectation]
    ) -> Iterator[Array]:
        """The usual start, and random ones where so much is missing that maxima may be several."""
        yield self.start()
        d = len(self.columns)
        if count is None:
            sure = d > 12 or (found and found[0].complete().fractions[0] < 0.7)
            count = 1 if sure else 10 if found else 4
        for _ in range(count - 1):
            root = self.spread[:, None] * rng.standard_normal((d, d + 2)) / np.sqrt(d + 2)
            yield join(self.frame.origin[:, 0] + root[:, 0], root @ root.T)

    def collapsed(self, e: Any) -> str | None:
        return self._singularity(e, 1e-5)

    def diagnose(self, e: Any, verdict: Verdict) -> Verdict:
        if verdict.status in ("diverged", "unidentified", "not_ascending", "saddle"):
            cause = self._singularity(e, 1e-3)
            return Verdict("collapsed", cause) if cause else verdict
        # Any d points lie in a hyperplane, onto which Sigma can collapse.
        fullest = self.batches[0]
        # The batch's last pattern may go on in the next, so its rows here are not all its rows.
        sizes = np.bincount(fullest.pattern)
        whole = np.arange(len(sizes)) < max(len(sizes) - 1, 1)
        rows = sizes[whole & (fullest.gaps == fullest.gaps[0])].min()
        columns = len(self.columns) - fullest.gaps[0]
        if verdict.status == "maximum" and rows <= columns:
            return Verdict(
                "maximum",
                f"{verdict.message}, but not a global one: so few rows are complete that the "
                "likelihood is unbounded near some singular Sigma",
            )
        return verdict

    def _singularity(self, e: MissingStep, small: float) -> str | None:
        """Why Sigma is on its way to a singular matrix, if it is."""
        if e.condition < 1 / small:
            return None
        root = e.frame.root / self.spread[:, None]
        values, vectors = np.linalg.eigh(root @ e.covariance @ root.T)
        least, direction = abs(values[0]), vectors[:, 0] @ root
        shrinking = direction @ e.rr @ direction <= e.n * least * (1 + 1e-6)
        if least > 1e-13 and not (shrinking and least < small):
            return None
        support = np.abs(vectors[:, 0]) > np.sqrt(least)
        rows, names = self._observing(support), self._named(support)
        if not len(rows):
            return (
                f"the likelihood is highest at a singular Sigma, in which the columns {names} are "
                "linearly dependent. No row observes them all: drop one, or give a prior"
            )
        centred = (rows - rows[0]) / self.spread[support]
        if least > 1e-13 and np.linalg.matrix_rank(centred, 1e-7) == support.sum():
            return None
        return (
            f"the likelihood is unbounded as Sigma becomes singular: the columns {names} are "
            f"linearly dependent, to six digits, in the {len(rows)} rows that observe them all. "
            "Drop one, or give a prior"
        )

    def predict(self, params: Array, X: Any = None) -> pd.DataFrame:
        """The rows of X, or of the data, with each missing cell set to its conditional mean."""
        X, index = (self.X, self.index) if X is None else new_rows(X, self.columns, missing=True)
        mean, covariance = self.to_blocks(parameters(self, params)).values()
        precision, filled = inverse(covariance)[0], np.empty(X.shape)
        for batch in batches(X, mean):
            filled[batch.source] = mean + batch.complete(0 * mean, precision)[0].T
        return pd.DataFrame(np.where(np.isnan(X), filled, X), index, self.columns)

    def simulate(self, params: Any, seed: int | np.random.Generator = 0) -> "MissingNormal":
        """New values in the observed cells. The same cells are missing."""
        mean, covariance = self.to_blocks(parameters(self, params)).values()
        missing = np.isnan(self.X)[inputs.expanded(self.weights, len(self.X))]
        noise = np.random.default_rng(seed).standard_normal(missing.shape)
        X = np.where(missing, np.nan, mean + noise @ np.linalg.cholesky(covariance).T)
        return MissingNormal(pd.DataFrame(X, columns=self.columns))
