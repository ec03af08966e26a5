import numpy as np
import pytest

import vocus
from vocus.top_down.cholesky import gram, inverse_factor, solved


def system(size):
    random = np.random.default_rng(size)
    rows = random.normal(size=(size, size + 50)).astype(np.float32)
    return rows, rows @ rows.T + np.eye(size, dtype=np.float32), rows[:, :3]


@pytest.mark.parametrize("size", [1, 96, 97, 193, 801])
def test_results_equal_numpys_in_float64(size):
    rows, matrix, goals = system(size)
    exact = matrix.astype(np.float64)
    np.testing.assert_allclose(gram(rows), rows.astype(np.float64) @ rows.T, atol=2e-3)
    np.testing.assert_allclose(solved(matrix, goals), np.linalg.solve(exact, goals), atol=1e-4)
    np.testing.assert_allclose(solved(matrix, goals[:, 0]), np.linalg.solve(exact, goals[:, 0]), atol=1e-4)
    np.testing.assert_allclose(inverse_factor(matrix), np.linalg.inv(np.linalg.cholesky(exact)), atol=1e-4)


def test_results_do_not_depend_on_the_threads():
    _, matrix, goals = system(801)
    try:
        results = [vocus.set_threads(count) or solved(matrix, goals) for count in (1, 3)]
    finally:
        vocus.set_threads(None)
    np.testing.assert_array_equal(*results)
