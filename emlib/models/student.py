"""Regression with t errors, for one response or several."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import cycle
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import EPS, Array, chunks
from ..blocks import Block
from ..model import Expectation, Verdict
from ..quadratic import Quadratic
from ..stopping import on_boundary
from . import inputs, robust, t_density, triangles
from .design import Design
from .formulas import as_frame
from .multinormal import Frame, bordered, check_spreads, join, read_blocks
from .regression import Regression, new_rows, parameters
from .student_step import StudentStep


class StudentT(Regression):
    """Each row is normal with covariance Scale / u, and the latent u is chi-squared over its df.

    The blocks are ``coefficients`` (a row for each response, if there are several) or without
    regressors ``mu``; ``sigma`` for one response or else ``Scale``; and ``df`` if it is estimated.
    If no t fits better than the normal, the status is ``boundary`` and df is infinite.

    With df estimated the likelihood is always unbounded, as df and the scale fall to zero about
    a row that is fitted exactly. The estimate is the best local maximum found from several starts.
    If a third of the rows lie very close together, that may be a spike on them, with df below 1.

    Parameters
    ----------
    Y : array_like, shape (n,) or (n, d)
    X : array_like, shape (n, k), optional
        The regressors of every response. No intercept is added; without X, a location is fitted.
    df : float, optional
        The degrees of freedom, which are otherwise estimated.
    weights : array_like, shape (n,), optional
        Frequency weights.

    Examples
    --------
    >>> import emlib
    >>> returns = emlib.datasets.load("eustock")[["DAX", "SMI", "CAC", "FTSE"]]
    >>> fit = emlib.fit(StudentT(returns))
    >>> print(fit.params["df"].round(2), fit.se["df"].round(2))
    6.18 0.43
    """

    def __init__(self, Y: Any, X: Any = None, df: float | None = None, weights: Any = None) -> None:
        n = inputs.aligned(Y=Y, X=X, weights=weights)
        if df is not None and not (isinstance(df, Real) and df > 1e-6):
            raise ValueError(f"df must be a positive number, or None to estimate it, not {df!r}")
        self.index = inputs.index(Y, X)
        self.df, self.located = None if df is None else float(df), X is None
        Y, self.responses = inputs.matrix(Y, "Y")
        X, self.columns = (np.ones((n, 1)), ["a constant"]) if X is None else inputs.matrix(X, "X")
        self._every_row = X
        self.weights, self.Y, self.X = inputs.counted(inputs.frequencies(weights, n), Y, X)
        self.counts = np.ones(n) if self.weights is None else self.weights
        self.nobs, d, k = self.counts.sum(), Y.shape[1], X.shape[1]
        inputs.limit_parameters(d * k + d * (d + 1) // 2 + (df is None))
        self.names = self._names()
        self.design = Design(self.X, self.columns, self.weights)
        self._set_frame()
        p, size = len(self.names), self.frame.size
        self.curvature_cost = 1.5 + (p + p * p / 100) / (10 + 2 * (d + k))
        self.ecm_blocks = [
            Block(range(d * k, size), StudentStep.maximize_scale),
            Block(range(d * k), StudentStep.maximize_coefficients),
        ]
        self.aecm_blocks = [Block(range(size), StudentStep.maximize_rescaled, "rescaled")]
        if df is None:
            self.bounds = np.r_[np.full(size, -np.inf), 0], np.full(p, np.inf)
            in_L = Block([size], StudentStep.maximize_df_in_L, "none")
            self.ecm_blocks.append(Block([size], StudentStep.maximize_df))
            self.ecme_blocks = [Block(range(size), StudentStep.maximize_normal), in_L]
            self.aecm_blocks.append(in_L)

    def _names(self) -> list[str]:
        Y, X = self.responses, self.columns
        if len(Y) == 1:
            names = [*(["mu"] if self.located else X), "sigma"]
        else:
            names = [f"mu[{y}]" if self.located else f"beta[{y},{x}]" for y in Y for x in X]
            names += triangles.names("Scale", Y)
        return inputs.distinct(names + ["df"] * (self.df is None))

    def _set_frame(self) -> None:
        """Centre and whiten the responses by a fit that outliers cannot drag away."""
        X, Y = self.design.X, self.Y
        self._least_squares = self.design.solve(X.T @ (self.counts * Y.T).T).T
        rows = self._sample = robust.sample(len(Y), 1000 + 20 * X.shape[1])
        spread = robust.spread(Y[rows] - robust.centre(Y[rows]))
        check_spreads(spread, self.responses, "Y")
        self._resolution = floor = 1e-10 * spread + 100 * EPS * robust.spread(Y[rows])
        origin, root = robust.pilot(X[rows], Y[rows], self.counts[rows], self._least_squares, floor)
        if not (root.diagonal() > floor).all():
            names = [*self.columns, *self.responses]
            Design(np.hstack([self.X, Y]), names, argument="Y" if self.located else "X and Y")
            root = np.diag(robust.spread(Y - X @ origin.T, floor))
        self.frame = Frame(origin @ self.design.basis.T, root, self.design.basis)
        self.Z = np.empty(Y.shape[::-1])
        for part in chunks(len(Y)):
            self.Z[:, part] = np.dot(self.frame.whiten, Y[part].T - np.dot(origin, X[part].T))
        self._least_squares = self.frame.whiten @ (self._least_squares - origin)

    def expect(self, theta0: Any, order: int = 0) -> StudentStep:
        return StudentStep(self, theta0, order)

    def maximize_expanded(self, e: StudentStep) -> tuple[Array, float]:
        """For pxem: the M step when u has any mean alpha, and u / alpha has u's distribution."""
        theta, excess = e.maximize_normal(e.theta), e.total / e.n - 1
        if self.df is None:
            theta[-1] = t_density.invert_gap(e.gap - (excess - np.log1p(excess)))
        return theta, 1 + excess

    def reduce(self, theta: Array, alpha: float) -> Array:
        """The same model with u scaled to mean 1, which divides the scale matrix by alpha."""
        b, precision = self.frame.split(theta)
        return np.concatenate([join(b, alpha * precision), theta[self.frame.size :]])

    @np.errstate(divide="ignore")
    def to_working(self, params: Array) -> Array:
        head, tail = params[: self.frame.size].copy(), params[self.frame.size :]
        if self.frame.d == 1:
            head[-1] *= abs(head[-1])
        # An infinite df is read as one so large that no digit of the log-likelihood changes.
        eta = np.where(tail == np.inf, 1e-10 / max(self.nobs, 1), 1 / tail)
        return np.concatenate([self.frame.to_working(head), eta])

    @np.errstate(divide="ignore")
    def to_params(self, theta: Array) -> Array:
        head = self.frame.to_params(theta)
        if self.frame.d == 1:
            head[-1] **= 0.5
        return np.concatenate([head, 1 / theta[self.frame.size :]])

    @np.errstate(divide="ignore")
    def jacobian(self, theta: Array) -> Array:
        head = self.frame.jacobian(theta)
        if self.frame.d == 1:
            head[-1] /= 2 * np.sqrt(self.frame.to_params(theta)[-1])
        return head if self.df else bordered(head, 0, [-1 / theta[-1:] ** 2])

    def to_blocks(self, params: Array) -> dict[str, Array]:
        (b, scale), d = self.frame.split(params), self.frame.d
        blocks = {"mu": b.squeeze()} if self.located else {"coefficients": b[0] if d == 1 else b}
        blocks |= {"sigma": scale.squeeze()} if d == 1 else {"Scale": scale}
        return blocks if self.df else blocks | {"df": np.asarray(params[-1])}

    def from_blocks(self, blocks: Mapping[str, Any]) -> Array:
        return read_blocks(blocks, self.to_blocks(self.start()), "Scale")

    def _point(self, b: Array, precision: Array, df: float) -> Array:
        return self.to_params(np.append(join(b, precision), 1 / df)[: len(self.names)])

    def start(self) -> Array:
        return self._point(0 * self.frame.origin, np.eye(self.frame.d), 4)

    def starts(
        self, rng: np.random.Generator, count: int | None, found: Sequence[Expectation]
    ) -> Iterator[Array]:
        """A robust fit, least squares, and exact fits through a few rows."""
        yield self.start()
        if count == 1 or (count is None and self.located and (self.df or 0) >= 1):
            return  # a location and scale with a fixed df of 1 or more have one maximum at most
        rows = self._sample
        X, Z, counts = self.design.X[rows], self.Z[:, rows].T, self.counts[rows]
        r = Z - X @ self._least_squares.T
        variance = np.maximum(counts @ r**2 / counts.sum(), 1)
        yield self._point(self._least_squares, np.diag(1 / variance), 30)
        # A t settles on a tight core of the rows only if df is below d times the odds that a row
        # is in it. From a larger df the scale would swell, and a higher maximum be missed.
        dfs, draws = [self.df] if self.df else [0.3, 1], max(100, count or 0)
        supplies = {df: robust.elemental(X, Z, counts, df, rng, draws) for df in dfs}
        for tried, df in enumerate(cycle(dfs), 2):
            enough = tried == count or (count is None and tried >= self._effort(found))
            if enough or (candidate := next(supplies[df], None)) is None:
                return
            b, scale = candidate
            yield self._point(b, np.eye(self.frame.d) / scale**2, df)

    def _effort(self, found: Sequence[Expectation]) -> int:
        """How many starts to try: more if they disagree, the tails are heavy or the rows few."""
        if not found or found[0].loglik - found[-1].loglik > 1e-5:
            return 12
        df = self.df or found[0].model.to_params(found[0].theta)[-1]
        few = self.nobs < 50 * self.frame.k
        return 8 if df < (3.5 if few else 1) else 4 if few else 3

    def subsample(self, rng: np.random.Generator) -> "StudentT | None":
        size = 2000 + 50 * len(self.names)
        if len(self.Y) < 5 * size:
            return None
        rows = robust.sample(len(self.Y), size)
        weights = None if self.weights is None else self.weights[rows]
        try:
            if self.frame.d == self.frame.k == 1 and weights is None and not np.ptp(self.X):
                z, counts = robust.condensed(self.Z[0])
                X = np.full((len(z), 1), self.X[0])
                y = X * self.frame.origin + z[:, None] * self.frame.root
                return StudentT(y, None if self.located else X, self.df, counts)
            small = StudentT(self.Y[rows], None if self.located else self.X[rows], self.df, weights)
        except ValueError:
            return None
        if small.bounds is not None:
            small.bounds[0][-1] = 0.01  # so few rows cannot tell a larger df from infinity
        return small

    def collapsed(self, e: Any) -> str | None:
        P, whiten = e.precision, self.frame.whiten
        thin = ((P @ whiten) * whiten).sum(axis=0) * self._resolution**2 > 1
        if not (thin.any() or e.skew > 1e10):
            return None
        r = np.abs(np.linalg.eigh(P)[1][:, -1] @ (self.Z - e.b @ self.design.X.T))
        exact = self.counts @ (r**2 * P.trace() < 1e4)
        return (
            f"the likelihood is unbounded: {exact:g} of the {self.nobs:g} rows are tied or fitted "
            f"exactly, and with df = {1 / e.eta:.3g} the scale collapses onto them. "
            "Fix df at a larger value, or model the ties"
        )

    def diagnose(self, e: Any, verdict: Verdict) -> Verdict:
        if verdict.status == "unidentified" and self.df is None and e.eta**2 * self.nobs < 1e-10:
            # A maximum within 1e-5 standard errors of the boundary cannot be told from it.
            free = np.ones(len(e.theta), dtype=bool)
            local = Quadratic(e.Q1, e.information, e.information, 1e-12, free)
            if local.concave and local.distance() < 1e-4:
                verdict = on_boundary(e, {self.frame.size: 0.0})
        message = verdict.message
        if verdict.status == "boundary":
            message += ". No t fits better than the normal, so df is infinite"
        elif verdict.status == "max_iter" and self.df is None and e.eta < 0.01:
            message += '. EM all but stands still when df is large: use "auto" or "ecme"'
        if verdict.status != "collapsed" and self._ties > 0.1 * self.nobs:
            limit = self.frame.d * self._ties / (self.nobs - self._ties)
            if (self.df or 0) <= limit:
                message += (
                    f". Beware that {self._ties:g} rows are tied, so that the likelihood is "
                    f"unbounded for df below {limit:.3g}"
                )
        return Verdict(verdict.status, message, verdict.pinned)

    @cached_property
    def _ties(self) -> float:
        """How many rows share the commonest response, if many do and it can be fitted exactly."""
        some = self.Y[self._sample]
        _, first, label = np.unique(some @ self.frame.whiten.sum(axis=0), True, True)
        tallies = np.bincount(label, self.counts[self._sample])
        if tallies.max() < 0.01 * tallies.sum():
            return 0.0
        commonest = some[first[tallies.argmax()]]
        tied = (commonest == self.Y).all(axis=1)
        X, count = self.design.X[tied], self.counts @ tied
        level = np.full(len(X), float(commonest.any()))
        fitted = np.allclose(X @ np.linalg.lstsq(X, level)[0], level)
        return count if fitted and count > 2 * self.frame.k else 0.0

    def predict(self, params: Array, X: Any = None) -> pd.Series | pd.DataFrame:
        """The centre of each response: at the rows of X, or of the data."""
        if X is None:
            X, index = self._every_row, self.index
        elif self.located:
            index = pd.DataFrame(as_frame(X) if isinstance(X, Mapping) else X).index
            X = np.ones((len(index), 1))
        else:
            X, index = new_rows(X, self.columns, self.terms)
        b = self.frame.split(parameters(self, params))[0]
        frame = pd.DataFrame(X @ b.T, index, self.responses)
        return frame.iloc[:, 0] if self.frame.d == 1 else frame

    def simulate(self, params: Any, seed: int | np.random.Generator = 0) -> "StudentT":
        params, rng = parameters(self, params), np.random.default_rng(seed)
        (b, scale), df = self.frame.split(params), self.df or params[-1]
        X = self.X[inputs.expanded(self.weights, len(self.X))]
        root = scale if self.frame.d == 1 else np.linalg.cholesky(scale)
        noise = rng.standard_normal((len(X), self.frame.d)) @ root.T
        if df < np.inf:
            noise /= np.sqrt(np.maximum(rng.chisquare(df, (len(X), 1)) / df, 1e-300))
        Y = pd.DataFrame(X @ b.T + noise, columns=self.responses)
        model = StudentT(Y, None if self.located else pd.DataFrame(X, None, self.columns), self.df)
        model.terms = self.terms
        return model
