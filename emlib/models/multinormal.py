"""The multivariate normal regression that is the complete data of more than one model."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, cholesky, invert_upper, symmetric, whitener
from ..model import Expectation, Model
from . import inputs, triangles


class Frame:
    """Working coordinates in which a rough fit has zero coefficients and unit covariance.

    They are the (d, k) coefficients b, by rows, and then the precision matrix P. The reported
    coefficients are ``origin + root @ b @ basis.T``, and the covariance ``root @ inv(P) @ root.T``.
    """

    def __init__(self, origin: Array, root: Array, basis: Array) -> None:
        self.origin, self.root, self.basis = origin, root, basis
        self.whiten = invert_upper(root.T).T
        self.d, self.k = origin.shape
        self.size = origin.size + self.d * (self.d + 1) // 2
        self.constant = -np.log(np.sqrt(2 * np.pi) * root.diagonal()).sum()

    def split(self, vector: Array) -> tuple[Array, Array]:
        """The coefficients and the symmetric matrix at the head of a vector."""
        coefficients = vector[: self.origin.size].reshape(self.origin.shape)
        return coefficients, triangles.unpack(vector[self.origin.size : self.size])

    def to_working(self, params: Array) -> Array:
        """From the coefficients and the covariance."""
        coefficients, covariance = self.split(params)
        b: Any = np.linalg.solve(self.basis, (self.whiten @ (coefficients - self.origin)).T).T
        return join(b, inverse(self.whiten @ covariance @ self.whiten.T)[0])

    def to_params(self, theta: Array) -> Array:
        """To the coefficients and the covariance; NaN outside the parameter space."""
        b, precision = self.split(theta)
        try:
            covariance = self.root @ inverse(precision)[0] @ self.root.T
        except np.linalg.LinAlgError:
            return np.full(self.size, np.nan)
        return join(self.origin + self.root @ b @ self.basis.T, covariance)

    def jacobian(self, theta: Array) -> Array:
        """The derivative of `to_params`."""
        half = self.root @ inverse(self.split(theta)[1])[0]
        return bordered(kron(self.root, self.basis), 0, -triangles.kronecker(half, half))


class NormalStep(Expectation):
    """An E step in which Q is ``(n log det P - E sum u r' P r) / 2``, with r = z - b x.

    A subclass gathers three expected moments at theta0. Any coordinates beyond the frame's are
    its own business.

    Attributes
    ----------
    xx, rx, rr : ndarray, shapes (k, k), (d, k) and (d, d)
        The expected sums of u x x', u r x' and u r r'.
    """

    xx: Array
    rx: Array
    rr: Array

    def __init__(self, model: Model, frame: Frame, theta: Any, order: int) -> None:
        super().__init__(model, theta, order)
        self.frame, self.n = frame, model.nobs
        self.b, self.precision = frame.split(self.theta)
        self.covariance, self.logdet = inverse(self.precision)

    def scatter(self, b: Array) -> Array:
        """The expected sum of u r r', with the residuals taken from other coefficients."""
        shift = b - self.b
        return self.rr + symmetric((shift @ self.xx - 2 * self.rx) @ shift.T)

    def Q(self, theta: Array) -> float:
        b, precision = self.frame.split(theta)
        return float(self.n * inverse(precision)[1] - np.vdot(precision, self.scatter(b))) / 2

    def best_coefficients(self) -> Array:
        """Weighted least squares, which maximises Q whatever the precision."""
        return self.b + self.rx @ inverse(self.xx)[0]

    def best_precision(self, b: Array) -> Array:
        """The precision that maximises Q at given coefficients.

        Adding a rounding error keeps it finite when Q has no maximum, so the model can say why.
        """
        error = 1e-14 * self.rr.diagonal() + 1e-30 * self.covariance.diagonal()
        return self.n * inverse(self.scatter(b) + np.diag(error))[0]

    def maximize(self) -> Array:
        b = self.best_coefficients()
        return join(b, self.best_precision(b))

    def normal_Q1(self) -> Array:
        """Q1 in the frame's coordinates."""
        excess = (self.n * self.covariance - self.rr) / 2
        return join(self.precision @ self.rx, excess * (2 - np.eye(self.frame.d)))

    def normal_Q11(self) -> Array:
        """Q11 in the frame's coordinates."""
        mixed = products(np.eye(self.frame.d)[:, None, :, None] * self.rx.T[:, None, :])
        return bordered(
            -kron(self.precision, self.xx),
            mixed.reshape(self.b.size, -1),
            -self.n / 2 * triangles.trace_form(self.covariance, self.covariance),
        )

    @cached_property
    def skew(self) -> float:
        """About the condition number of the precision, whatever its units."""
        return float(self.precision.diagonal() @ self.covariance.diagonal()) / self.frame.d

    @cached_property
    def rounding(self) -> float:
        return (1e-13 + 1e-15 * self.skew) * (abs(self.loglik) + self.n)

    def refresh(self, final: bool) -> Expectation:
        """The same point in a frame of its own, if Q11 is losing digits: it squares the skew."""
        if not 1e3 < self.skew < 1e13:
            return self
        old, root = self.frame, cholesky(self.covariance).T
        frame = Frame(old.origin + old.root @ self.b @ old.basis.T, old.root @ root, old.basis)
        theta = np.concatenate([join(0 * self.b, np.eye(old.d)), self.theta[old.size :]])
        other = self.reframed(frame, root).expect(theta, self.asked)
        other.tally, other.asked = self.tally, self.asked
        self.tally["passes"] += 1
        return other

    def reframed(self, frame: Frame, root: Array) -> Any:
        """A copy of the model in another frame, whose root is `root` as seen from this one."""
        model: Any = copy(self.model)
        model.frame = frame
        return model


def inverse(matrix: Array) -> tuple[Array, float]:
    """The inverse and the log determinant of a matrix that must be positive definite."""
    W = whitener(matrix)
    return W @ W.T, -2 * np.log(W.diagonal()).sum()


def upper_root(rows: Array) -> Array:
    """The Cholesky factor R of ``rows.T @ rows = R.T @ R``, found without squaring the rows."""
    d = rows.shape[1]
    root = np.asarray(np.linalg.qr(np.vstack([rows, np.zeros((d, d))]), mode="r"))
    return root * np.sign(root.diagonal())[:, None]


def join(coefficients: Array, matrix: Array) -> Array:
    """The inverse of `Frame.split`."""
    return np.concatenate([coefficients.ravel(), triangles.pack(matrix)])


def kron(A: Array, B: Array) -> Array:
    """The Kronecker product of square matrices, without numpy's overhead for general arrays."""
    return (A[:, None, :, None] * B[:, None, :]).reshape(len(A) * len(B), -1)


def products(G: Array) -> Array:
    """The derivative of ``sum(G * S)`` in the coordinates of a symmetric S, on the last axes."""
    return triangles.pack(G + G.swapaxes(-1, -2)) * (triangles.counts(G.shape[-1]) / 2)


def bordered(first: Array, mixed: Any, last: Any) -> Array:
    """The matrix ``[[first, mixed], [mixed.T, last]]``."""
    i = len(first)
    matrix = np.empty((i + len(last),) * 2)
    matrix[:i, :i], matrix[i:, i:] = first, last
    matrix[:i, i:], matrix[i:, :i] = mixed, np.transpose(mixed)
    return matrix


def outer_product(scores: Iterable[tuple[Any, Array]], weights: Array | None) -> Array:
    """Equation (15) from the scores of one set of rows after another, in bounded memory."""
    total: Any = 0
    for rows, block in scores:
        total += (block.T if weights is None else block.T * weights[rows]) @ block
    return total


def check_spreads(spreads: Array, names: Sequence[str], argument: str) -> None:
    """Refuse a column in units so extreme that the variance of its variance is not a float."""
    spreads = np.fmin(spreads, 1e300)
    for j in {int(spreads.argmin()), int(spreads.argmax())}:
        inputs.measurements([spreads[j]], f"column {names[j]!r} of {argument}")


def read_blocks(blocks: Mapping[str, Any], like: Mapping[str, Array], matrix: str) -> Array:
    """Reported parameters from blocks with the keys and shapes of others. One may be symmetric."""
    parts, shapes = [], {key: block.shape for key, block in like.items()}
    for key, block in zip(like, inputs.blocks(blocks, **shapes), strict=True):
        if key == matrix:
            triangles.refuse_asymmetry(block, f"start[{key!r}]")
            block = triangles.pack(block)
        parts.append(block.ravel())
    return np.concatenate(parts)
