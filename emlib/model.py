"""The contract between models and algorithms: a model gives E steps, and an E step gives Q."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import EPS, Array, Mask, symmetric
from .differences import Stencil, jacobian
from .quadratic import Quadratic


class Unsupported(ValueError):
    """A method or an estimator needs something that the model does not supply."""


@dataclass(frozen=True)
class Verdict:
    """How a fit ended.

    Attributes
    ----------
    status, message : str
    pinned : dict
        For a ``boundary``, the value of each working coordinate that is on it, by position.
    """

    status: str
    message: str
    pinned: Mapping[int, float] = field(default_factory=dict)

    @property
    def converged(self) -> bool:
        """Whether the point can be reported as an estimate."""
        return self.status in ("maximum", "boundary", "monte_carlo", "fixed_point")


class Model(ABC):
    """A likelihood with latent data. A subclass sets `names` and defines `expect`.

    Users give and get the *reported* parameters, `params`. E steps and algorithms use *working*
    coordinates, `theta`. The two are the same unless `to_working` and `to_params` say otherwise;
    then each working coordinate should chiefly govern the parameter in the same position.

    Attributes
    ----------
    names : sequence of str
        The reported parameters.
    nobs : float
        The number of observations, for BIC.
    weights : ndarray, shape (units,), or None
        How many times each row of an E step's `scores` occurs.
    bounds : pair of ndarray, shape (p,), or None
        Lower and upper limits of `theta`, on which a maximum may lie. E steps are asked for only
        strictly between them.
    curvature_cost : float
        About how many EM steps cost as much as one E step with Q11 and Q12, and its algebra.
    warm_up : bool
        Whether ``"auto"`` should open with two EM steps. They help little if L is concave, or if
        the M step is numerical.
    has_loglik, has_score : bool
        Whether `loglik` is known, constants and all; whether its gradient is.

    Examples
    --------
    Two Poisson counts of which one, a 3, was seen:

    >>> import emlib
    >>> class Step(emlib.Expectation):
    ...     @property
    ...     def loglik(self):
    ...         return 3 * np.log(self.theta[0]) - self.theta[0] - np.log(6)
    ...     def Q(self, theta):
    ...         return (3 + self.theta[0]) * np.log(theta[0]) - 2 * theta[0]
    ...     def maximize(self):
    ...         return (3 + self.theta) / 2
    >>> class OneOfTwo(emlib.Model):
    ...     names = ["rate"]
    ...     def expect(self, theta0, order=0):
    ...         return Step(self, theta0)
    >>> fit = emlib.fit(OneOfTwo(), start=[1.0])
    >>> print(f"{fit.params['rate']:.4f} {fit.se['rate']:.4f}")
    3.0000 1.7321
    """

    names: Sequence[str] = ()
    nobs: float = np.nan
    weights: Array | None = None
    bounds: tuple[Array, Array] | None = None
    curvature_cost: float = 1.0
    warm_up: bool = True
    has_loglik: bool = True
    has_score: bool = True

    @abstractmethod
    def expect(self, theta0: Any, order: int = 0) -> Expectation:
        """The E step, equation (4), at the working coordinates `theta0`.

        `order` says which derivatives will be asked for, so that one pass over the data can
        gather them: 0 for none, 1 for Q1 and 2 for Q11 and Q12 too. A model may ignore it.
        Outside the parameter space, give a `loglik` that is not finite or raise `LinAlgError`.
        """

    def to_working(self, params: Array) -> Array:
        """The working coordinates of reported parameters."""
        return params

    def to_params(self, theta: Array) -> Array:
        """The reported parameters at working coordinates."""
        return theta

    def jacobian(self, theta: Array) -> Array:
        """The derivative of `to_params`, shape (p, p)."""
        if type(self).to_params is Model.to_params:
            return np.eye(len(theta))
        return jacobian(self.to_params, theta, 1e-4 * (np.abs(theta) + 1e-2))

    def carry(self, theta: Array, changes: Array) -> Array:
        """Small changes of the reported parameters, one in each column, in working coordinates."""
        slope = np.nan_to_num(self.jacobian(theta))
        scale = np.maximum(np.abs(slope).max(axis=1, keepdims=True), 1e-300)
        return np.linalg.lstsq(slope / scale, np.nan_to_num(changes / scale))[0]

    def to_blocks(self, params: Array) -> dict[str, Array]:
        """The reported parameters as named arrays."""
        return {name: np.asarray(x) for name, x in zip(self.labels(params), params, strict=True)}

    def from_blocks(self, blocks: Mapping[str, Any]) -> Array:
        """The inverse of `to_blocks`."""
        names = list(self.names or blocks)
        if set(blocks) != set(names):
            raise ValueError(f"start must have the keys {names}, not {list(blocks)}")
        return np.array([blocks[name] for name in names], dtype=float)

    def labels(self, params: Array) -> list[str]:
        """`names`, or theta1, theta2, ... for a model that has none."""
        return list(self.names) or [f"theta{i + 1}" for i in range(len(params))]

    def relabel(self, params: Array, reference: Array) -> Array:
        """Params with their components in the order that sorts the reference's.

        It must be an affine function of `params`, for it also carries the covariance along.
        There `params` is a matrix, of which it must relabel each column.
        """
        return params

    def implied(self, fixed: Mapping[str, float]) -> dict[str, float]:
        """The fixed parameters with any that they force, as a zero variance does a covariance."""
        return dict(fixed)

    def start(self) -> Array:
        """Reported parameters from which to start."""
        raise Unsupported(f"{self} has no start of its own: give start=")

    def starts(
        self, rng: np.random.Generator, count: int | None, found: Sequence[Expectation]
    ) -> Iterator[Array]:
        """Starts for a likelihood with several maxima: `count`, or as many as it takes.

        `found` grows as they are tried. It holds the maxima reached so far, the best first.
        """
        yield self.start()

    def subsample(self, rng: np.random.Generator) -> Model | None:
        """The model on a small share of its data, or on a digest, if that gives a start cheaply."""
        return None

    def shortcuts(self, theta: Array) -> Iterator[Array]:
        """Points to try when a Newton step has failed at a bend in the working coordinates."""
        yield from ()

    def collapsed(self, e: Expectation) -> str | None:
        """Why no maximum can be reached from here, if so. It is asked at every iterate."""
        return None

    def diagnose(self, e: Expectation, verdict: Verdict) -> Verdict:
        """The last word on a fit: veto a maximum, name a boundary, or explain a failure."""
        return verdict

    def simulate(self, params: Any, seed: int | np.random.Generator = 0) -> Model:
        """The same model, on data drawn from it at the reported parameters."""
        raise Unsupported(f"{self} has no simulate()")

    def predict(self, params: Array, *args: Any, **kwargs: Any) -> Any:
        """Predictions at the reported parameters."""
        raise Unsupported(f"{self} has no predict()")

    def predict_at(self, theta: Array, *args: Any, **kwargs: Any) -> Any:
        """`predict` from working coordinates, for a model whose reported ones can lose digits."""
        return self.predict(self.to_params(theta), *args, **kwargs)

    def __str__(self) -> str:
        return type(self).__name__


class Expectation:
    """One E step: Q(., theta0), with its derivatives at theta = theta0.

    A subclass supplies `loglik` and `Q`, and `maximize` if the M step has a closed form. Whatever
    else it leaves out is found numerically. Any member may be an attribute or a property.
    See `Model` for an example.

    Parameters
    ----------
    model : Model
    theta : array_like, shape (p,)
        The point theta0, in working coordinates.
    order : int
        Below 2, derivatives beyond that order come from another E step, when they are asked for.

    Attributes
    ----------
    loglik : float
        L(theta0), with every constant. Under a prior it includes `logprior`.
    noise : float
        The relative error of Q11 and Q12.
    error : ndarray, shape (p, p), or None
        The covariance of the simulation error in `theta`, if the E step is simulated.
    """

    loglik: float
    logprior: float = 0.0
    noise: float = 1e-12
    error: Array | None = None
    asked: int = 0  # the order that the method asked for, where `order` is what the model gave

    def __init__(self, model: Model, theta: Any, order: int = 2) -> None:
        self.model = model
        self.theta: Array = np.array(theta, dtype=float, ndmin=1)
        self.order = order
        self.tally = Counter(passes=1)

    def Q(self, theta: Array) -> float:
        """Equation (4), up to a term that is free of theta."""
        raise Unsupported(f"{self.model} has no Q")

    def maximize(self) -> Array:
        """The M step, equation (5). By default, Newton's method on Q."""
        return self.climb(self.theta, self.Q1, self.Q11)

    @cached_property
    def Q1(self) -> Array:
        """The score, by (11). Shape (p,)."""
        if self.order < 1:
            return self.complete().Q1
        if self._inland:
            return self._inland.gradient()
        return jacobian(self.Q_inside, self.theta, self.stencil.steps)

    @cached_property
    def Q11(self) -> Array:
        """The Hessian of Q in its first argument. Shape (p, p)."""
        if self.order < 2:
            return self.complete().Q11
        self.noise = max(self.noise, 1e-6)
        return self.stencil.hessian

    @cached_property
    def Q12(self) -> Array:
        """The missing information. Shape (p, p). Numerically, the slope of (11) less Q11."""
        if self.order < 2:
            return self.complete().Q12
        self.noise = max(self.noise, 1e-6)
        if self._inland:
            return self._inland.hessian - self.Q11
        slope = jacobian(lambda theta: self.at(theta, 1).Q1, self.theta, self.stencil.steps, 2)
        return symmetric(slope) - self.Q11

    @cached_property
    def information(self) -> Array:
        """The observed information, by (12). Override it where the sum would cancel."""
        if self.order < 2:
            return self.complete().information
        total = -(self.Q11 + self.Q12)
        return -inland.hessian if (inland := vars(self).get("_inland")) else total

    @cached_property
    def scores(self) -> Array:
        """Q1 for each independent unit, before `model.weights`. Shape (units, p)."""
        raise Unsupported(f"{self.model} has no `scores`, one row for each independent unit")

    @cached_property
    def outer(self) -> Array:
        """The outer product of the scores, equation (15)."""
        weights = self.model.weights
        scores = self.scores if weights is None else self.scores * np.sqrt(weights)[:, None]
        return scores.T @ scores

    @cached_property
    def fisher(self) -> Array:
        """The expected information in closed form, equation (22). Shape (p, p)."""
        raise Unsupported(f"{self.model} has no `fisher`, the expected information in closed form")

    @property
    def details(self) -> dict[str, float]:
        """Figures that qualify an approximate E step, such as its nodes or draws."""
        return {}

    # Moving between points.

    def at(self, theta: Any, order: int = 0) -> Expectation:
        """The E step at another point, counted, and `Outside` if there is none."""
        theta = np.asarray(theta, dtype=float)
        if not inside(self.model, theta):
            return Outside(self.model, theta)
        self.tally["passes"] += 1
        try:
            other = self.move(theta, order)
        except np.linalg.LinAlgError:
            return Outside(self.model, theta)
        other.tally, other.asked = self.tally, order
        return other if other.defined else Outside(self.model, theta)

    @property
    def defined(self) -> bool:
        """Whether theta is in the parameter space, so far as the log-likelihood can tell."""
        return math.isfinite(self.loglik)

    def move(self, theta: Array, order: int) -> Expectation:
        """The work of `at`. An approximate E step carries its nodes or chains along here."""
        return self.model.expect(theta, order)

    def refresh(self, final: bool) -> Expectation:
        """This E step, or a better approximation to it.

        The loop asks after each step, and once more with `final` before it stops at a maximum.
        """
        return self

    def complete(self) -> Expectation:
        """This E step with all its derivatives."""
        return self if self.order >= 2 else self._completed

    @cached_property
    def _completed(self) -> Expectation:
        return self.at(self.theta, 2)

    # What the algorithms derive from an E step.

    @cached_property
    def em(self) -> Array:
        """The result of `maximize`, found once."""
        theta = np.array(self.maximize(), dtype=float, ndmin=1)
        if theta.shape != self.theta.shape:
            raise ValueError(f"the M step gave the shape {theta.shape}, not {self.theta.shape}")
        return theta

    @cached_property
    def rounding(self) -> float:
        """Changes in `loglik` smaller than this may be rounding error."""
        return 1e-13 * max(1.0, 1 + abs(self.loglik), self.model.nobs)  # max passes over NaN

    @cached_property
    def bound_ahead(self) -> Array:
        """For each coordinate, the bound toward which the score points."""
        low, high = self.model.bounds or (-np.inf, np.inf)
        return np.where(self.Q1 > 0, high, low)

    @cached_property
    def pinned(self) -> Mask:
        """The coordinates that are next to a bound, with L rising all the way to it."""
        if self.model.bounds is None:
            return np.zeros(len(self.theta), dtype=bool)
        gap, slope = np.abs(self.bound_ahead - self.theta), np.abs(self.Q1)
        with np.errstate(invalid="ignore"):
            return (slope * gap < 0.1) & (2 * np.abs(self.information.diagonal()) * gap < slope)

    @cached_property
    def quadratic(self) -> Quadratic:
        """L to second order in the coordinates that are not pinned, in the norm of -Q11."""
        return Quadratic(self.Q1, self.information, -self.Q11, self.noise, ~self.pinned)

    @property
    def curvature_cost(self) -> float:
        """The model's, unless it depends on the point."""
        return self.model.curvature_cost

    @property
    def fractions(self) -> Array:
        """The fractions of missing information, largest first."""
        return 1 - self.quadratic.values

    @cached_property
    def stencil(self) -> Stencil:
        """Differences of Q around theta0."""
        return Stencil(self.Q_inside, self.theta, self.Q_inside(self.theta))

    @cached_property
    def _inland(self) -> Stencil | None:
        """Differences of L from a little way inside, if a bound leaves no room for those of Q."""
        if self.model.bounds is None or not (self.model.has_loglik and self.stencil.cramped.any()):
            return None
        stencil = Stencil(lambda x: self.at(x).loglik, self.theta, self.loglik, self.stencil.steps)
        return stencil.inland(*self.model.bounds)

    def Q_derivatives(self, theta: Array) -> tuple[Array, Array]:
        """The gradient and Hessian of Q(., theta0) at any theta, for a numerical M step."""
        stencil = Stencil(self.Q_inside, theta, self.Q_inside(theta))
        return jacobian(self.Q_inside, theta, stencil.steps), stencil.hessian

    def climb(self, theta: Array, g: Array, hessian: Array, free: Mask | None = None) -> Array:
        """Maximise Q in the free coordinates, from a point with this gradient and Hessian."""
        for _ in range(100):
            theta, length = self.improve(theta, g, hessian, free)
            if length < 1e-5:  # the next step would be about the square of this one
                break
            g, hessian = self.Q_derivatives(theta)
        return theta

    def improve(
        self, theta: Array, g: Array, hessian: Array, free: Mask | None = None
    ) -> tuple[Array, float]:
        """A Newton step on Q, halved until Q does not fall, and its length in standard errors."""
        free = np.ones(len(g), dtype=bool) if free is None else free
        local = Quadratic(g, -hessian, -hessian, self.noise, free)
        step, here = local.newton(), self.Q_inside(theta)
        for _ in range(40):
            trial = short_of_bounds(self.model, theta, theta + step)
            if self.Q_inside(trial) >= here - 64 * EPS * abs(here):
                return trial, float(np.sqrt(abs(g @ (trial - theta))))
            step = step / 2
        return theta, 0.0

    def Q_inside(self, theta: Array) -> float:
        """Q, or minus infinity where it is not defined."""
        try:
            with np.errstate(all="ignore"):
                return float(self.Q(theta)) if inside(self.model, theta) else -np.inf
        except np.linalg.LinAlgError:
            return -np.inf


class Outside(Expectation):
    """A point outside the parameter space."""

    loglik = -np.inf

    def __init__(self, model: Model, theta: Array) -> None:
        super().__init__(model, theta)
        self.Q1 = np.full(len(self.theta), np.nan)

    def maximize(self) -> Array:
        """No point."""
        return self.Q1


def box(pairs: Sequence[tuple[float | None, float | None]]) -> tuple[Array, Array] | None:
    """A model's `bounds`, from a (low, high) for each parameter with None for no limit."""
    limits = np.array(pairs, dtype=float).reshape(-1, 2)
    low, high = np.where(np.isnan(limits), [-np.inf, np.inf], limits).T
    if not (low < high).all():
        raise ValueError(f"bounds must be pairs (low, high) with low < high, not {pairs}")
    return (low, high) if np.isfinite([low, high]).any() else None


def inside(model: Model, theta: Array) -> bool:
    """Whether theta is finite and strictly within the model's bounds."""
    if model.bounds is None:
        return math.isfinite(np.dot(theta, theta))
    low, high = model.bounds
    return bool(((low < theta) & (theta < high)).all())


def short_of_bounds(model: Model, origin: Array, theta: Array) -> Array:
    """Theta, with each coordinate that reaches a bound stopped just short of it."""
    if model.bounds is None:
        return theta
    nearest = np.clip(theta, *model.bounds)
    reached = (nearest == model.bounds[0]) | (nearest == model.bounds[1])
    short = nearest + (origin - nearest) / 1000
    return np.where(reached, np.where(short == nearest, origin, short), theta)
