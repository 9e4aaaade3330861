"""Where to start, and which path to report when there are several."""

from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from .arrays import Array
from .loop import Loop, Path
from .methods import Auto, Method
from .model import Expectation, Model, inside


def read_params(model: Model, start: Any, argument: str = "start") -> Array:
    """Reported parameters from an array, a Series by name, or a dict of blocks."""
    if isinstance(start, Mapping):
        start = model.from_blocks(start)
    elif model.names and hasattr(start, "keys") and set(start.keys()) == set(model.names):
        start = start[list(model.names)]
    try:
        params = np.array(start, dtype=float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument} must be numbers, or a dict of the model's blocks") from error
    names = model.labels(params)
    if params.shape != (len(names),):
        raise ValueError(
            f"{argument} has shape {params.shape}, but {model} takes {len(names)} numbers: "
            + ", ".join(names)
        )
    return params


@np.errstate(all="ignore")
def working(model: Model, params: Array) -> Array:
    """A start in working coordinates, moved just inside any bound that it touches."""
    try:
        theta = model.to_working(params)
    except np.linalg.LinAlgError:
        return params * np.nan
    if model.bounds is not None:
        for bound, inward in zip(model.bounds, (1e-9, -1e-9), strict=True):
            theta = np.where(theta == bound, theta + inward * np.maximum(1, abs(theta)), theta)
    return theta


def allowed(model: Model, params: Array) -> bool:
    """Whether the model's coordinates and bounds admit these reported parameters."""
    try:
        return inside(model, working(model, params))
    except ValueError:
        return False


def search(
    model: Model,
    starts: Iterable[Array] | int | None,
    loop: Loop,
    method: Callable[[np.random.Generator], Method],
    rng: np.random.Generator,
) -> list[Path]:
    """Run from the given starts, or from that many of the model's own. The best path is first."""
    found: list[Expectation] = []
    scouts: list[Expectation] = []
    if not isinstance(starts, Iterable):
        scouts = _scout(model, starts, rng)
        starts = [e.model.to_params(e.theta) for e in scouts] or model.starts(rng, starts, found)
    paths = []
    for params, scout in zip(starts, scouts or repeat(None), strict=False):
        theta, rule = working(model, params), method(rng)
        if scout is not None and isinstance(rule, Auto):
            if scout.model.nobs == model.nobs:  # it stood for every row, so it ended very near
                rule.warm_up = 0
            else:
                rule.stretch = _stretch(scout, model, theta)
        paths.append(loop.run(model, theta, rule))
        # The sort is stable, and rounding keeps the first of several paths to one maximum.
        paths.sort(key=lambda path: (not path.verdict.converged, -round(path.e.loglik, 7)))
        found[:] = [path.e for path in paths if path.verdict.converged]
    return paths


def distinct(paths: list[Path]) -> list[list[Path]]:
    """The converged paths, which come best first, grouped by the maximum that they reached."""
    groups: list[list[Path]] = []
    for path in (path for path in paths if path.verdict.converged):
        for group in groups:
            if _same_maximum(group[0].e, path.e):
                group.append(path)
                break
        else:
            groups.append([path])
    return groups


@np.errstate(all="ignore")
def _same_maximum(a: Expectation, b: Expectation) -> bool:
    """Whether two maxima have one height and, labels aside, are well within a standard error."""
    if abs(a.loglik - b.loglik) > 1e-5 + 100 * a.rounding and a.error is None:
        return False
    if not a.model.has_score:
        return bool(np.allclose(a.theta, b.theta))
    x, y = a.model.to_params(a.theta), b.model.to_params(b.theta)
    se = np.sqrt(a.model.jacobian(a.theta) ** 2 @ (1 / abs(a.complete().information.diagonal())))
    sorted_x, relabel = a.model.relabel(x, x), a.model.relabel
    return not (abs(relabel(y, y) - sorted_x) > abs(relabel(x + se, x) - sorted_x)).any()


def _scout(model: Model, count: int | None, rng: np.random.Generator) -> list[Expectation]:
    """The best few maxima on a subsample, if the model offers one."""
    small = model.subsample(rng)
    if small is None:
        return []
    paths = search(small, count, Loop(tol=1e-3), Auto, rng)
    return [group[0].e for group in distinct(paths)[:3]]


@np.errstate(all="ignore")
def _stretch(scout: Expectation, model: Model, theta: Array) -> Array:
    """The subsample's inverse of A - B times A, in the coordinates of the whole data."""
    local = scout.complete().quadratic
    axes = model.carry(theta, scout.model.jacobian(scout.theta) @ local.vectors)
    norms = np.linalg.norm(axes, axis=1)[:, None] + 1e-300  # so that units do not matter
    return axes / local.sizes @ np.linalg.pinv(axes / norms) / norms.T
