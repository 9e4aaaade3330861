"""Each group's most probable effects in `BinomialGLMM`, and the rough fit that they give."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import Array
from . import triangles
from .quadrature import LINKS

if TYPE_CHECKING:
    from .glmm import BinomialGLMM


class Density(NamedTuple):
    """The log density of each group's u given its data, up to a constant, and its derivatives.

    Attributes
    ----------
    value, gradient, precision : ndarray, shapes (m,), (m, q) and (m, q, q)
    rows : list
        For each batch, the link's slope and bend times the counts, both of shape (g, r).
    """

    value: Array
    gradient: Array
    precision: Array
    rows: list[tuple[Array, Array]]


def _density(model: BinomialGLMM, lines: list[Array], u: Array) -> Density:
    prior = -np.einsum("gq,gq->g", u, u) / 2, -u, np.tile(np.eye(model.q), (len(u), 1, 1))
    total = Density(*prior, [])
    for batch, line in zip(model.batches, lines, strict=True):
        groups, loadings = batch.groups, line[1:]
        index = line[0] + np.einsum("qgr,gq->gr", loadings, u.take(groups, axis=0))
        log_chance, slope, bend = LINKS[model.link](index)
        slope, bend = batch.counts * slope, batch.counts * bend
        total.value[groups] += np.einsum("gr,gr->g", batch.counts, log_chance)
        total.gradient[groups] += np.einsum("qgr,gr->gq", loadings, slope)
        total.precision[groups] += np.einsum("agr,bgr->gab", loadings * bend, loadings)
        total.rows.append((slope, bend))
    return total


def find_modes(
    model: BinomialGLMM, lines: list[Array], u: Array, tol: float = 1e-10
) -> tuple[Array, Array, Density]:
    """Newton's method from u, on strictly concave log densities, until it promises under `tol`.

    Given each batch's `line`, it returns the modes (m, q), roots of the inverse curvatures there
    (m, q, q), and the last density that it evaluated.
    """
    here = _density(model, lines, u)
    for _ in range(100):
        spread = triangles.inverse_roots(here.precision).mT
        step = np.einsum("gab,gb->ga", spread, np.einsum("gab,ga->gb", spread, here.gradient))
        promise = np.einsum("gq,gq->g", here.gradient, step)
        if not promise.max() > tol:
            break
        for _ in range(60):
            trial = _density(model, lines, u + step)
            if not (overshot := (trial.value < here.value) & (promise > 1e-4)).any():
                break
            step[overshot] /= 2
        u, here = u + step, trial
    return u + step, spread, here


def quasi_likelihood(model: BinomialGLMM) -> tuple[Array, Array]:
    """Beta and L from a few rounds of penalised quasi-likelihood, with u normal at its mode."""
    gram, total, p, q = model.design.gram, model.trials.sum(), model.p, model.q
    beta, u = np.zeros(p), np.zeros((len(model.groups), q))
    root = model.unit * np.sqrt(total / q)
    for _ in range(25):
        lines = [batch.line(beta, root) for batch in model.batches]
        u, spread, density = find_modes(model, lines, u, 1e-2)
        gradient, curvature, cross = np.zeros(p), 1e-9 * gram, np.empty((*u.shape, p))
        for batch, line, (slope, bend) in zip(model.batches, lines, density.rows, strict=True):
            X = batch.columns[..., :p]
            bent = X * bend[..., None]
            cross[batch.groups] = line[1:].transpose(1, 0, 2) @ bent
            gradient += slope.ravel() @ X.reshape(-1, p)
            curvature += bent.reshape(-1, p).T @ X.reshape(-1, p)
        inverse = spread @ spread.mT
        response = inverse @ cross
        # The slopes were taken a step short of the modes, and the profile allows for that step.
        gradient -= density.gradient.ravel() @ response.reshape(-1, p)
        curvature -= cross.reshape(-1, p).T @ response.reshape(-1, p)
        step = np.linalg.solve(curvature, gradient)
        length = np.sqrt(step @ gram @ step / total)
        step /= max(length / 2, 1)
        beta, u = beta + step, u - response @ step
        second = (u.T @ u + inverse.sum(axis=0)) / len(u)
        change = np.linalg.cholesky(second)
        root, u = root @ change, u @ np.linalg.inv(change).T
        # Frozen nodes allow only steps about as long as the narrowest posterior is wide.
        moved = max(length, np.abs(np.linalg.eigvalsh(second) - 1).max())
        if moved < min(0.25, 3 * spread.diagonal(0, 1, 2).min()):
            break
    return beta, root
