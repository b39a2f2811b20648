"""Each way of storing columns, against dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from glmkit.data.columns import Coded
from glmkit.data.design import Design

LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "float32 Fortran": lambda X: X.astype(np.float32, order="F"),
    "reversed": lambda X: X[::-1, ::-1],
    "strided": lambda X: X.repeat(2, axis=0)[::2],
}


def assert_acts_like(design, matrix):
    random = np.random.default_rng(0)
    coef, v = random.normal(size=(3, design.columns)), random.normal(size=(2, design.rows))
    tolerance = {"rtol": 1e-11, "atol": 1e-9}
    assert_allclose(design.times(coef), coef @ matrix.T, **tolerance)
    assert_allclose(design.transposed_times(v), v @ matrix, **tolerance)
    assert_allclose(design.gram(v[0]), matrix.T * v[0] @ matrix, **tolerance)
    assert_allclose(design.squared_norms(coef.T), ((matrix @ coef.T) ** 2).sum(axis=1), **tolerance)
    assert_allclose(sparse.csr_array(design.formed()).toarray(), matrix, **tolerance)


@pytest.mark.usefixtures("two_threads")
@pytest.mark.parametrize("shape", [(1, 1), (7, 8), (333, 3), (1001, 19), (40_003, 24), (50, 2100)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_dense_columns(layout, shape):
    X = LAYOUTS[layout](np.random.default_rng(1).normal(size=shape))
    X.flags.writeable = False
    assert_acts_like(Design.of([X], len(X), intercept=True), np.c_[np.ones(len(X)), X])


@pytest.mark.parametrize("levels", [4, 120])
def test_coded_columns_among_dense_ones_shifted_scaled_and_chosen(levels):
    random, rows = np.random.default_rng(2), 700
    codes, x = random.integers(0, levels, (2, rows)), random.normal(size=rows)
    contrast, dummies = random.normal(size=(levels, 2)), np.eye(levels)[:, 1:]
    parts = (
        Coded(codes[0], sparse.csr_array(contrast), x),
        x,
        Coded(codes[1], sparse.csr_array(dummies)),
    )
    matrix = np.c_[contrast[codes[0]] * x[:, None], x, dummies[codes[1]]]
    shift, scale = 0.7 * (np.arange(levels + 2) == 2), random.uniform(1, 2, levels + 2)
    design, matrix = Design(parts, rows, False, shift, scale), (matrix - shift) * scale
    assert_acts_like(design, matrix)
    chosen, some = np.array([4, 2, 0]), np.arange(5, 90, 3)
    assert_acts_like(design.select(chosen).beside(design), np.c_[matrix[:, chosen], matrix])
    assert_acts_like(design.take(some), matrix[some])
