"""The binomial generalised linear mixed model, by adaptive Gauss-Hermite quadrature."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import gammaln

from ..arrays import EPS, Array
from ..blocks import Block
from ..model import Expectation, Model, Verdict
from . import inputs, quadrature, separation
from .glmm_modes import find_modes, quasi_likelihood
from .glmm_step import GLMMStep
from .mixed import Mixed
from .quadrature import LINKS, Nodes
from .truncated import density

MAX_NODES, MAX_POINTS = 500, 20_000  # on each axis, and in all


class BinomialGLMM(Mixed):
    """Successes with probability F(x'beta + z'b), where b ~ N(0, D) in each group.

    The parameters are the coefficients and the lower triangle of D. As blocks they are
    ``coefficients`` and ``D``. A fit's `details` give the ``nodes`` on each axis, the
    ``quadrature_error`` of the log-likelihood, and the ``quadrature_shift`` of the estimates in
    standard errors. Both errors are measured against finer rules, or at the limit a coarser one.

    Parameters
    ----------
    y : array_like, shape (n,)
        0 or 1, two labels as in `Probit`, or with `trials` the number of successes.
    X : array_like, shape (n, p)
        The columns with fixed effects. No intercept is added.
    groups : array_like, shape (n,)
        Labels of any kind, in any order.
    Z : array_like, shape (n, q), optional
        The columns with random effects. By default, an intercept. The work grows as nodes ** q.
    trials : int or array_like of shape (n,), optional
    link : {"logit", "probit"}
    nodes : int, optional
        The nodes on each axis: from 3 to 500, and at most 20,000 in all. By default they are
        multiplied until the log-likelihood, the estimates and their standard errors stop moving.
        If at the limit they still move by 1% of a standard error, the fit has not converged. A
        given count is used as it is, and the message says if its error exceeds that.

    Examples
    --------
    >>> import emlib
    >>> data = emlib.datasets.load("cbpp")
    >>> formula = "incidence ~ period2 + period3 + period4"
    >>> fit = emlib.fit(BinomialGLMM.from_formula(formula, data, groups="herd", trials="size"))
    >>> print(f"{fit.loglik:.5f} {fit.params['D[intercept,intercept]']:.4f}")
    -91.98337 0.4193
    """

    warm_up = False  # the M step takes several passes, and the curvature one

    def __init__(
        self,
        y: Any,
        X: Any,
        groups: Any,
        Z: Any = None,
        trials: Any = None,
        link: str = "logit",
        nodes: int | None = None,
    ) -> None:
        if not isinstance(link, str) or link not in LINKS:
            raise ValueError(f'link must be "logit" or "probit", not {link!r}')
        n = inputs.aligned(y=y, X=X, groups=groups, Z=Z, trials=trials)
        self.index, self.link, self.nodes = inputs.index(y, X, groups), link, nodes
        self.y, self.trials = inputs.binomial(y, trials, n)
        super().__init__(X, groups, Z, None if trials is None else self.trials)
        self.nobs = int(np.count_nonzero(self.trials))
        self.most_nodes = min(MAX_NODES, int(MAX_POINTS ** (1 / self.q)))
        if self.most_nodes < 3 + (nodes is None):
            raise ValueError(
                f"Z has {self.q} columns, too many for the limit of {MAX_POINTS} nodes in all"
            )
        if not (nodes is None or (isinstance(nodes, Integral) and 3 <= nodes <= self.most_nodes)):
            raise ValueError(
                f"nodes must be a whole number from 3 to {self.most_nodes}, not {nodes!r}. Fewer "
                f"cannot measure the missing information; the limit is {MAX_NODES} on each axis "
                f"and {MAX_POINTS} in all"
            )
        self.constant = 0.0
        if trials is not None:
            ways = (
                gammaln(self.trials + 1) - gammaln(self.y + 1) - gammaln(self.trials - self.y + 1)
            )
            self.constant = ways.sum()
        self.batches = quadrature.batches(
            self.design.X, self.random.X, self.y, self.trials, self.groups
        )
        self.saturated = sum(np.vdot(batch.counts, batch.saturated) for batch in self.batches)
        self.grain = EPS * np.linalg.norm(self.trials)  # the rounding error of a log-likelihood

    def expect(self, theta0: Any, order: int = 0) -> GLMMStep:
        first = self.nodes or min({1: 11, 2: 7}.get(self.q, 5), self.most_nodes)
        return GLMMStep(self, theta0, self.adapt(np.asarray(theta0, dtype=float), int(first)))

    def chain(
        self, theta0: Array, size: int, rng: np.random.Generator, state: Any
    ) -> tuple[Expectation, Array]:
        """One run of a Markov chain on each group's effects, for mcmcem and mcmcecm."""
        from .glmm_chains import GLMMDraws

        run = GLMMDraws(self, theta0, size, rng, state)
        return run, run.state

    @property
    def ecm_blocks(self) -> list[Block]:
        """The coefficients, and then the factor of D."""
        return [Block(range(self.p)), Block(range(self.p, len(self.names)))]

    def adapt(self, theta: Array, count: int, guess: Array | None = None) -> Nodes:
        """Nodes at each group's mode, spread as its curvature says. `guess` is a mode, (m, q)."""
        guess = np.zeros((len(self.groups), self.q)) if guess is None else guess
        lines = [batch.line(*self.split(theta)) for batch in self.batches]
        return Nodes(count, *find_modes(self, lines, guess)[:2])

    def start(self) -> Array:
        return self.to_params(self.join(*quasi_likelihood(self)))

    def collapsed(self, e: Any) -> str | None:
        spent = type(e) is GLMMStep and self.nodes is None and e.anchor.patience <= 0
        return _too_few(e) if spent and not e.change_of_rule.tolerable else None

    def diagnose(self, e: Any, verdict: Verdict) -> Verdict:
        if verdict.status == "monte_carlo":
            from .glmm_chains import singular

            return singular(self, e, verdict)
        # Separation comes first: it can flatten L so far that any D passes for a boundary.
        second = separation.diagnose(self.design, self.y > 0, self.y < self.trials, verdict)
        if second is not verdict:
            return second
        verdict = super().diagnose(e, verdict)
        if verdict.converged and e.change_of_rule.tolerable:
            return verdict
        if verdict.converged and self.nodes is not None:
            return replace(verdict, message=f"{verdict.message}. {_doubt(e)}")
        if verdict.converged or verdict.status == "collapsed":
            verdict = Verdict("max_iter", _too_few(e))
        elif verdict.status not in ("diverged", "unidentified"):
            return verdict
        if np.any(self.groups.sum(self.y) * self.groups.sum(self.trials - self.y)):
            return verdict
        return Verdict(
            "diverged",
            "every group is all successes or all failures, and D has not settled, so there may be "
            "no finite maximum. Model the groups' outcomes, or give a prior",
        )

    def posterior(self, theta: Array) -> tuple[Array, Array]:
        e = self.expect(theta).refresh(True)
        return e.mean, e.covariance

    def response(self, index: Array, sd: Array | None) -> Array:
        link = LINKS[self.link]
        if sd is None:
            return np.exp(link(index)[0])
        # The trapezoid rule is exact to rounding once its steps resolve both smooth factors.
        points, gap = np.linspace(-9, 9, 40 * int(np.clip(sd.max(), 0, 1000) + 1), retstep=True)
        return np.asarray(sum(gap * density(z) * np.exp(link(index + sd * z)[0]) for z in points))

    def simulate(self, params: Any, seed: int | np.random.Generator = 0) -> Model:
        rng = np.random.default_rng(seed)
        chance = self.response(self.draw_index(params, rng), None)
        y = rng.binomial(self.trials.astype(int), chance)
        return self.like(y=y, trials=self.trials, link=self.link, nodes=self.nodes)


def _doubt(e: GLMMStep) -> str:
    error = e.error_of_rule
    return (
        f"With {e.nodes.each} nodes, the quadrature may be moving the estimates by "
        f"{error.shift:.2g} standard errors, and their variances by {error.curvature:.1%}"
    )


def _too_few(e: GLMMStep) -> str:
    return (
        f"the nodes are at their limit, and cannot tell whether a maximum is near. {_doubt(e)}. "
        "Use fewer random effects, give D a prior, or accept an approximation with nodes="
    )
