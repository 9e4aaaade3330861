"""Probit regression: a success is a normal utility that came out positive."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln, ndtr, ndtri

from .. import workers
from ..arrays import Array, chunks
from ..model import Expectation, Model, Verdict
from . import inputs, separation
from .design import Design, gram
from .regression import Regression, new_rows, parameters
from .truncated import density, tail


class Probit(Regression):
    """Successes with probability Phi(x'b). The latent data are the utilities, N(x'b, 1).

    Parameters
    ----------
    y : array_like, shape (n,)
        0 or 1, or with `trials` the number of successes. Of two labels, the later in the alphabet
        or among a Categorical's categories is the success.
    X : array_like, shape (n, p)
        The regressors. No intercept is added.
    trials : int or array_like of shape (n,), optional
        The number of utilities behind each row.
    weights : array_like, shape (n,), optional
        Frequency weights.

    Examples
    --------
    >>> import emlib
    >>> data = emlib.datasets.load("menarche")
    >>> fit = emlib.fit(Probit.from_formula("Menarche ~ Age", data, trials="Total"))
    >>> print(fit.params.round(3).to_dict())
    {'intercept': -11.819, 'Age': 0.908}
    """

    curvature_cost = 2.0
    warm_up = False

    def __init__(self, y: Any, X: Any, trials: Any = None, weights: Any = None) -> None:
        n = inputs.aligned(y=y, X=X, trials=trials, weights=weights)
        self.index = inputs.index(y, X)
        self.y, self.trials = inputs.binomial(y, trials, n)
        self.X, self.names = inputs.matrix(X, "X")
        self.weights = inputs.frequencies(weights, n)
        self.nobs = n if self.weights is None else self.weights.sum()
        # Each side is a sign for every row, and how many of its utilities have that sign.
        self.sides: list[tuple[Array, Array | None]] = [(2 * self.y - 1, self.weights)]
        self.utilities, self.constant = self.weights, 0.0
        if trials is not None:
            w = np.ones(n) if self.weights is None else self.weights
            failures = self.trials - self.y
            self.sides = [(np.ones(n), w * self.y), (-np.ones(n), w * failures)]
            self.utilities, self.nobs = w * self.trials, float(w @ (self.trials > 0))
            ways = gammaln(self.trials + 1) - gammaln(self.y + 1) - gammaln(failures + 1)
            self.constant = float(w @ ways)
        self.design = Design(self.X, self.names, self.utilities)

    def expect(self, theta0: Any, order: int = 0) -> Expectation:
        return ProbitStep(self, theta0, order)

    def draw(self, theta0: Array, size: int, rng: np.random.Generator) -> Expectation:
        """One run of draws of the utilities, for mcem."""
        from .truncated_draws import ProbitDraws

        return ProbitDraws(self, theta0, size, rng)

    def maximize_expanded(self, e: Expectation) -> tuple[Array, float]:
        """For pxem: EM's regression of the utilities, with its residual variance set free."""
        count = self.nobs if self.utilities is None else self.utilities.sum()
        return e.em, np.float64(1 - e.Q1 @ e.em / count)

    def reduce(self, beta: Array, alpha: float) -> Array:
        """The coefficients when utilities of variance alpha are scaled to variance 1."""
        return beta / np.sqrt(alpha)

    def to_working(self, params: Array) -> Array:
        return self.design.inverse @ params

    def to_params(self, theta: Array) -> Array:
        return self.design.basis @ theta

    def jacobian(self, theta: Array) -> Array:
        return self.design.basis

    def to_blocks(self, params: Array) -> dict[str, Array]:
        return {"coefficients": params}

    def from_blocks(self, blocks: Any) -> Array:
        if set(blocks) == set(self.names):
            return super().from_blocks(blocks)
        return inputs.blocks(blocks, coefficients=(len(self.names),))[0]

    def start(self) -> Array:
        """Least squares on the signs, rescaled as it should be if the index were normal."""
        X, utilities = (
            self.design.X,
            np.ones(len(self.y)) if self.utilities is None else self.utilities,
        )
        signs = (2 * self.y - self.trials) * (1 if self.weights is None else self.weights)
        total = utilities.sum()
        mean = signs.sum() / (total + 1)
        level = ndtri((1 + mean) / 2)
        slope = 2 * density(level)
        moments = (signs - mean * utilities) @ X / slope
        explained = min(moments @ self.design.solve(moments) / total, 0.8)
        theta = self.design.solve(moments + level * (utilities @ X)) / np.sqrt(1 - explained)
        return self.to_params(theta)

    def subsample(self, rng: np.random.Generator) -> Model | None:
        return self.thinned(rng, y=self.y, X=self.X, trials=self._trials, weights=self.weights)

    @property
    def _trials(self) -> Array | None:
        return self.trials if len(self.sides) == 2 else None

    def diagnose(self, e: Expectation, verdict: Verdict) -> Verdict:
        if verdict.converged:
            return verdict
        counted = True if self.weights is None else self.weights > 0
        successes, failures = counted & (self.y > 0), counted & (self.y < self.trials)
        return separation.diagnose_concave(self.design, successes, failures, verdict)

    def predict(self, params: Array, X: Any = None, kind: str = "probability") -> pd.Series:
        """The ``"probability"`` of a success, or the ``"index"`` x'b, on the fitted rows or X."""
        if kind not in ("probability", "index"):
            raise ValueError(f'kind must be "probability" or "index", not {kind!r}')
        X, labels = (self.X, self.index) if X is None else new_rows(X, self.names, self.terms)
        index = X @ parameters(self, params)
        return pd.Series(index if kind == "index" else ndtr(index), labels, name=kind)

    def simulate(self, params: Any, seed: int | np.random.Generator = 0) -> Model:
        rows = inputs.expanded(self.weights, len(self.y))
        X, trials = self.X[rows], self.trials[rows].astype(int)
        chance = ndtr(X @ parameters(self, params))
        y = np.random.default_rng(seed).binomial(trials, chance)
        return self.like(y=y, X=X, trials=None if self._trials is None else trials)


class ProbitStep(Expectation):
    """A utility with sign s is x'b + s Z, where Z is standard normal and s x'b + Z > 0."""

    model: Probit

    def __init__(self, model: Probit, theta: Any, order: int) -> None:
        super().__init__(model, theta, max(order, 1))
        blocks = chunks(len(model.y))
        mass, self.Q1, information = workers.total(self._sums, blocks, len(self.theta))
        self.loglik, self.Q11 = model.constant + float(mass), -model.design.gram
        if order == 2:
            self.information, self.Q12 = information, model.design.gram - information

    def _sums(self, rows: slice) -> tuple[Any, ...]:
        """Some rows' part of L, of its score and, at order 2, of its information."""
        X = self.model.design.X[rows]
        index, sides = X @ self.theta, []
        for signs, counts in self.model.sides:
            z = tail(signs[rows] * index)
            pull = z.mean if counts is None else counts[rows] * z.mean
            mass = z.log_mass.sum() if counts is None else counts[rows] @ z.log_mass
            sides.append((mass, signs[rows] * pull, pull * z.excess))
        mass, slope, bend = workers.add(sides)
        return mass, slope @ X, gram(X, bend) if self.order == 2 else 0

    def Q(self, theta: Array) -> float:
        step = theta - self.theta
        return float(step @ (self.Q1 + self.Q11 @ step / 2))

    def Q_derivatives(self, theta: Array) -> tuple[Array, Array]:
        return self.Q1 + self.Q11 @ (theta - self.theta), self.Q11

    def maximize(self) -> Array:
        """Least squares on the expected utilities, with X'X factored once for all steps."""
        return self.theta + self.model.design.solve(self.Q1)

    @cached_property
    def scores(self) -> Array:
        y, X = self.model.y, self.model.design.X
        index = X @ self.theta
        return X * (y * tail(index).mean - (self.model.trials - y) * tail(-index).mean)[:, None]

    @cached_property
    def fisher(self) -> Array:
        X, utilities = self.model.design.X, self.model.utilities
        index = X @ self.theta
        weights = tail(index).mean * tail(-index).mean
        return gram(X, weights if utilities is None else weights * utilities)
