"""Normal regression in which some responses are known only to lie beyond a limit."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..arrays import EPS, Array, chunks
from ..blocks import Block
from ..model import Expectation, Model, Unsupported, Verdict
from . import censoring, inputs, separation
from .design import Design, gram
from .regression import Regression, new_rows, parameters
from .truncated import LOG_ROOT_2PI, density, tail


class CensoredNormal(Regression):
    """The Tobit model: responses N(x'b, sigma^2), some censored. Their true values are latent.

    The working coordinates are Olsen's, ``((b - centre) / sigma, 1 / sigma)``, in which both L
    and Q are concave. The `centre` is least squares on the uncensored rows, and takes out any
    offset.

    Parameters
    ----------
    y : array_like, shape (n,)
        The response, or in a censored row its limit.
    X : array_like, shape (n, p)
        The regressors. No intercept is added.
    left, right : array_like of bool, shape (n,), optional
        The rows whose true response is at most y, and those where it is at least y.
    limits : pair, or array_like of shape (n, 2), optional
        ``(lower, upper)``: where each row was, or would have been, censored. Each is a number, a
        column, or None for no limit. With only one of `left` and `right`, its limit may be given
        alone. On a side without a mask, the rows at the limit are the censored ones. Scoring,
        simulation and the expected information need the limits.
    weights : array_like, shape (n,), optional
        Frequency weights.

    Examples
    --------
    >>> import emlib
    >>> mroz = emlib.datasets.load("mroz")
    >>> model = CensoredNormal.from_formula("hours ~ youngkids", mroz, left=mroz["hours"] == 0)
    >>> print(emlib.fit(model).params.round().to_dict())
    {'intercept': 490.0, 'youngkids': -775.0, 'sigma': 1328.0}
    """

    curvature_cost = 1.5
    warm_up = False

    def __init__(
        self,
        y: Any,
        X: Any,
        left: Any = None,
        right: Any = None,
        limits: Any = None,
        weights: Any = None,
    ) -> None:
        n = inputs.aligned(y=y, X=X, left=left, right=right, weights=weights)
        self.index = inputs.index(y, X)
        self.y, self.left, self.right, self.limits = censoring.read(y, left, right, limits)
        self.X, columns = inputs.matrix(X, "X")
        self.names = inputs.distinct([*columns, "sigma"])
        self.weights = inputs.frequencies(weights, n)
        self.nobs = n if self.weights is None else self.weights.sum()
        self.counted = np.ones(n, dtype=bool) if self.weights is None else self.weights > 0
        self.signs = 1.0 * self.right - self.left
        self.seen = np.flatnonzero(self.counted & (self.signs == 0))
        if not len(self.seen):
            raise ValueError("left and right leave no row uncensored, so sigma has no estimate")
        self.design = Design(self.X, columns, self.weights)
        self._summarise_seen()
        # A censored row is kept as s (x, -r), whose product with theta is its index t.
        rows = np.flatnonzero(self.counted & (self.signs != 0))
        self.censored = [
            (self.rows(rows[part]) * self.signs[rows[part], None], self.signs[rows[part]], w)
            for part in chunks(len(rows))
            for w in [1.0 if self.weights is None else self.weights[rows[part]]]
        ]

    def _summarise_seen(self) -> None:
        """Reduce the uncensored rows to their count and the moments of (x, -r)."""
        X, y = self.design.X.take(self.seen, 0), self.y[self.seen]
        w = None if self.weights is None else self.weights[self.seen]
        counts = np.ones(len(y)) if w is None else w
        self.n_seen, square = counts.sum(), gram(X, w)
        # These rows may not determine the centre. Then it is the fit nearest to a constant.
        scale = np.sqrt(np.outer(*[self.design.gram.diagonal()] * 2))
        inverse = np.linalg.pinv(square / scale, 1e-13, hermitian=True) / scale
        totals = (np.ones(len(self.y)) if self.weights is None else self.weights) @ self.design.X
        self.centre = self.design.solve(totals * (counts @ y / self.n_seen))
        r = y - X @ self.centre
        for _ in range(4):  # refinement recovers the digits that the normal equations lose
            before = counts @ r**2
            self.centre += inverse @ (counts * r @ X)
            r = y - X @ self.centre
            if (squares := counts @ r**2) >= 1e-4 * before:
                break
        self.moments = bordered(square, -(counts * r) @ X, squares)
        self.residuals = self.y - self.design.X @ self.centre
        rounding = 16 * EPS * np.abs(self.design.basis @ self.centre) @ self.design.norms
        self.exact = np.sqrt(squares) <= rounding
        self.spread = np.sqrt(squares / self.n_seen)
        if self.exact or self.n_seen <= 2 * len(square):
            self.spread = np.abs(self.residuals[self.counted]).mean()
            if self.spread <= rounding:
                self.spread = rounding / np.sqrt(EPS) or 1.0

    def rows(self, rows: Any) -> Array:
        """(x, -r) in these rows, where r is y less its fitted value at the centre."""
        return np.column_stack([self.design.X[rows], -self.residuals[rows]])

    def expect(self, theta0: Any, order: int = 0) -> Expectation:
        return CensoredStep(self, theta0, order)

    def draw(self, theta0: Array, size: int, rng: np.random.Generator) -> Expectation:
        """One run of draws of the censored responses, for mcem and mcecm."""
        from .truncated_draws import CensoredDraws

        return CensoredDraws(self, theta0, size, rng)

    @property
    def ecm_blocks(self) -> list[Block]:
        """Olsen's two. The blocks b and then sigma would be the whole M step over again."""
        return [Block(range(len(self.centre))), Block([len(self.centre)])]

    def to_working(self, params: Array) -> Array:
        sigma = params[-1] if params[-1] > 0 else np.nan
        return np.append(self.design.inverse @ params[:-1] - self.centre, 1) / sigma

    def to_params(self, theta: Array) -> Array:
        return np.append(self.design.basis @ (self.centre + theta[:-1] / theta[-1]), 1 / theta[-1])

    def jacobian(self, theta: Array) -> Array:
        basis, h = self.design.basis, theta[-1]
        slope = bordered(basis / h, -basis @ theta[:-1] / h**2, -1 / h**2)
        slope[-1, :-1] = 0
        return slope

    def to_blocks(self, params: Array) -> dict[str, Array]:
        return {"coefficients": params[:-1], "sigma": np.asarray(params[-1])}

    def from_blocks(self, blocks: Any) -> Array:
        if set(blocks) == set(self.names):
            return super().from_blocks(blocks)
        return np.hstack(inputs.blocks(blocks, coefficients=(len(self.centre),), sigma=()))

    def start(self) -> Array:
        return np.append(self.design.basis @ self.centre, self.spread)

    def subsample(self, rng: np.random.Generator) -> Model | None:
        data = {name: getattr(self, name) for name in ("y", "X", "left", "right", "weights")}
        return self.thinned(rng, **data)

    def collapsed(self, e: Expectation) -> str | None:
        small = self.exact and e.theta[-1] * self.spread > 1e4
        return UNBOUNDED if small and self._unbounded else None

    @cached_property
    def _unbounded(self) -> bool:
        """Whether some b fits the uncensored rows exactly and contradicts no censored one."""
        W = self.rows(self.counted)
        signs = self.signs[self.counted]
        W[signs == 0, -1] = 0
        # One more row, floored and wanted, asks that 1 / sigma should grow.
        W = np.vstack([W, np.append(0 * self.centre, self.spread)])
        floored, capped = np.append(signs >= 0, True), np.append(signs <= 0, False)
        span = np.diag(1 / np.linalg.norm(W, axis=0))
        last = np.arange(len(W)) == len(W) - 1
        return separation.direction(W, floored, capped, last, span) is not None

    def diagnose(self, e: Expectation, verdict: Verdict) -> Verdict:
        if verdict.converged:
            return verdict
        if self.exact and self._unbounded:
            return Verdict("collapsed", UNBOUNDED)
        floored, capped = self.counted & ~self.left, self.counted & ~self.right
        return separation.diagnose_concave(self.design, floored, capped, verdict)

    def known_limits(self) -> Array:
        """Each row's lower and upper limit, or an error if they were not given."""
        if self.limits is None:
            raise Unsupported(f"{self} was given no `limits`, where every row would be censored")
        return self.limits

    def predict(
        self, params: Array, X: Any = None, kind: str = "latent", limits: Any = None
    ) -> pd.Series:
        """Predictions on the fitted rows, or on new ones.

        Parameters
        ----------
        params : ndarray, shape (p + 1,)
        X : array_like or DataFrame, optional
        kind : {"latent", "observed", "uncensored", "imputed"}
            The mean x'b before censoring; the mean after it; the chance of escaping it; or, on
            the fitted rows, y with each censored value replaced by its conditional mean.
        limits : optional
            As in the constructor. By default the model's, if they apply to these rows.
        """
        if kind not in KINDS:
            raise ValueError(f"kind must be one of {', '.join(KINDS)}; not {kind!r}")
        params, new = parameters(self, params), X is not None
        X, labels = new_rows(X, self.names[:-1], self.terms) if new else (self.X, self.index)
        mean, sigma = X @ params[:-1], params[-1]
        if kind == "imputed":
            if new:
                raise ValueError('kind="imputed" is for the fitted rows, so it takes no X')
            mean = self.y + self.signs * sigma * tail(self.signs * (mean - self.y) / sigma).excess
        elif kind != "latent":
            if limits is not None:
                limits = censoring.pairs(
                    limits, pd.Series(mean, labels), self.left.any(), self.right.any()
                )
            elif new and ((limits := self.known_limits()[:1]) != self.limits).any():
                raise ValueError("the limits differ from row to row, so new rows need `limits`")
            elif not new:
                limits = self.known_limits()
            a, b = np.clip((limits.T - mean) / sigma, -BEYOND, BEYOND)
            inner = ndtr(b) - ndtr(a)
            lower, upper = np.nan_to_num(limits.T)
            observed = lower * ndtr(a) + upper * ndtr(-b) + mean * inner
            mean = inner if kind == "uncensored" else observed + sigma * (density(a) - density(b))
        return pd.Series(mean, labels, name=kind)

    def simulate(self, params: Any, seed: int | np.random.Generator = 0) -> Model:
        params, rows = parameters(self, params), inputs.expanded(self.weights, len(self.y))
        X, limits = self.X[rows], self.known_limits()[rows]
        latent = np.random.default_rng(seed).normal(X @ params[:-1], params[-1])
        return self.like(y=np.clip(latent, *limits.T), X=X, limits=limits)


KINDS = ("latent", "observed", "uncensored", "imputed")
BEYOND = 40.0  # the normal density and its tail are zero in floating point from here on
UNBOUNDED = (
    "no finite maximum exists: the columns fit every uncensored row exactly, so sigma goes to zero "
    "and the likelihood to infinity. Drop columns, hold sigma fixed or give it a prior"
)


def bordered(square: Array, side: Array, corner: Any) -> Array:
    """The matrix with `square` at its top left, and one more row and column."""
    matrix = np.empty((len(side) + 1,) * 2)
    matrix[:-1, :-1], matrix[-1, :-1], matrix[:-1, -1], matrix[-1, -1] = square, side, side, corner
    return matrix


class CensoredStep(Expectation):
    """With theta = (g, h) and w = (x, -r), Q is ``n log h - theta' M theta / 2``.

    Attributes
    ----------
    moments : ndarray, shape (p + 1, p + 1)
        M, the expected sum of w w'. In a censored row of sign s, h r is x'g + s Z, where Z is
        standard normal and t + Z > 0.
    """

    model: CensoredNormal

    def __init__(self, model: CensoredNormal, theta: Any, order: int) -> None:
        super().__init__(model, theta, max(order, 1))
        theta, h = self.theta, self.theta[-1]
        if not h > 0:
            raise np.linalg.LinAlgError("sigma must be positive")
        self.Q1, information = -model.moments @ theta, model.moments.copy()
        self.loglik = model.n_seen * (np.log(h) - LOG_ROOT_2PI) + theta @ self.Q1 / 2
        self.Q1[-1] += model.n_seen / h
        information[-1, -1] += model.n_seen / h**2
        cross, squares = model.moments[-1, :-1].copy(), model.moments[-1, -1]
        for W, _, w in model.censored:
            fitted = W[:, :-1] @ theta[:-1]
            z = tail(fitted + h * W[:, -1])
            r = (fitted + z.mean) / h  # s E r
            self.loglik += (w * z.log_mass).sum()
            self.Q1 += (w * z.mean) @ W
            cross -= (w * r) @ W[:, :-1]
            squares += (w * (r * r + z.variance / h**2)).sum()
            if order == 2:
                information += gram(W, w * z.information)
        self.moments = bordered(model.design.gram, cross, squares)
        self.Q11 = self.Q_derivatives(theta)[1]
        if order == 2:
            self.information, self.Q12 = information, -self.Q11 - information

    def Q(self, theta: Array) -> float:
        return self.model.nobs * np.log(theta[-1]) - theta @ self.moments @ theta / 2

    def Q_derivatives(self, theta: Array) -> tuple[Array, Array]:
        gradient, hessian = -self.moments @ theta, -self.moments
        gradient[-1] += self.model.nobs / theta[-1]
        hessian[-1, -1] -= self.model.nobs / theta[-1] ** 2
        return gradient, hessian

    def maximize(self) -> Array:
        """Least squares on the expected responses, and their expected mean squared residual."""
        theta = np.append(self.model.design.solve(-self.moments[-1, :-1]), 1)
        return theta * np.sqrt(self.model.nobs / (self.moments[-1] @ theta))

    @cached_property
    def scores(self) -> Array:
        W, signs = self.model.rows(slice(None)), self.model.signs
        index = W @ self.theta
        W *= np.where(signs == 0, -index, signs * tail(signs * index).mean)[:, None]
        W[:, -1] += (signs == 0) / self.theta[-1]
        return W

    @cached_property
    def fisher(self) -> Array:
        """The information is linear in the moments of v = (x, z), where z = h r - x'g."""
        model, g, h = self.model, self.theta[:-1], self.theta[-1]
        X, w = model.design.X, 1.0 if model.weights is None else model.weights
        a, b = np.clip(h * (model.known_limits().T - X @ model.centre) - X @ g, -BEYOND, BEYOND)
        inner = ndtr(b) - ndtr(a)
        # The moments of z between the limits, and then the share of each limit.
        m = np.array([inner, density(a) - density(b), inner + a * density(a) - b * density(b)])
        for z, share in ((a, density(a) * tail(a).excess), (b, density(b) * tail(-b).excess)):
            m += share * z ** np.arange(3)[:, None]
        v = bordered(gram(X, w * m[0]), w * m[1] @ X, (w * (m[2] + inner)).sum())
        change = np.eye(len(v))
        change[-1] = -np.append(g, 1) / h
        return change @ v @ change.T
