"""The shared linear algebra, on both sides of the sizes at which it works in pieces."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from emlib.arrays import QUIET, whitener
from emlib.models.design import gram


@pytest.mark.parametrize("p", [1, QUIET, QUIET + 1, 3 * QUIET + 1])
def test_a_whitener_is_triangular_and_whitens_in_any_units(p):
    rng = np.random.default_rng(p)
    X = rng.normal(size=(2 * p, p)) * 10.0 ** rng.integers(-9, 9, p)
    W = whitener(X.T @ X)
    assert not np.tril(W, -1).any()
    assert_allclose((X @ W).T @ (X @ W), np.eye(p), atol=1e-12)


@pytest.mark.parametrize("p", [3, 2 * QUIET])
@pytest.mark.parametrize("last", [-1, 1e-14])
def test_a_whitener_refuses_a_matrix_that_is_not_clearly_definite(p, last):
    matrix = np.eye(p)
    matrix[0, -1] = matrix[-1, 0] = 1
    matrix[-1, -1] += last
    with pytest.raises(np.linalg.LinAlgError):
        whitener(matrix, 1e-12)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("n", "p"), [(0, 2), (511, 3), (512, 3), (70_000, 3), (999, 30), (8200, 51)]
)
def test_gram_counts_every_row_once(n, p, order):
    rng = np.random.default_rng(n)
    X, weights = np.asarray(rng.normal(size=(n, p)), order=order), rng.random(n)
    assert_allclose(gram(X, weights), X.T * weights @ X, atol=1e-9)
