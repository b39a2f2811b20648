"""The solver's gradient and Hessian in the coefficients against SymPy's, on a small design."""

import math
from collections.abc import Sequence

import mpmath as mp
import numpy as np
import sympy as sp

from derivations.evaluate import DIGITS, numeric
from derivations.oracle.accuracy import Error, ulps
from glmkit.families import Family
from glmkit.solve.objective import derivatives

ROWS, COLUMNS = 6, 2
# Entries of X and the coefficients are multiples of this, so that η is exact in float64.
GRAIN = 2.0**-10


def error(
    family: Family,
    loss: sp.Expr,
    etas: Sequence[sp.Symbol],
    y: sp.Symbol,
    responses: Sequence[float],
    generator: np.random.Generator,
) -> Error:
    """The worst entry, given one row's `loss` in the predictors `etas` and the response `y`.

    An entry is a sum over rows, so its scale is the sum of the rows' largest entries.
    """
    X, coef = _design(family, generator)
    labels, weights = np.resize(responses, ROWS), generator.uniform(0.5, 2, ROWS)
    _, gradient, hessian = derivatives(family, X, labels, coef, weights)
    computed = np.r_[gradient.ravel(), hessian.ravel()].tolist()

    x, b = sp.symbols(f"x:{COLUMNS}", cls=sp.Dummy), sp.symbols(f"b:{coef.size}", cls=sp.Dummy)
    predictors = sp.Matrix(len(etas), COLUMNS, b) * sp.Matrix(x)
    row = loss.xreplace(dict(zip(etas, predictors, strict=True)))
    first = [row.diff(each) for each in b]
    second = {(i, j): first[i].diff(b[j]) for i in range(len(b)) for j in range(i + 1)}
    entries = first + [second[max(i, j), min(i, j)] for i in range(len(b)) for j in range(len(b))]
    function = numeric(sp.Tuple(*entries), (*b, *x, y))
    with mp.workdps(DIGITS):
        rows = np.array([function(*map(mp.mpf, (*coef.flat, *at))) for at in np.c_[X, labels]])
        exact, scale = weights @ rows, weights @ abs(rows).max(axis=1)
        sizes = [ulps(value, wanted, scale) for value, wanted in zip(computed, exact, strict=True)]
    i = int(np.argmax(sizes))
    return Error(
        sizes[i], (coef @ X.T).tolist(), labels.tolist(), computed[i], float(mp.re(exact[i]))
    )


def _design(family: Family, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A matrix with a column of ones, and coefficients that keep η well inside its range."""
    low, high = family.eta_range
    low = low if math.isfinite(low) else min(high - 2, -1)
    width = min(high - low, 2)
    X = np.c_[np.ones(ROWS), generator.uniform(-1, 1, (ROWS, COLUMNS - 1))]
    coef = generator.uniform(-1, 1, (family.predictors, COLUMNS)) * width / (4 * COLUMNS)
    coef[:, 0] += low + width / 2
    if family.response == "ordered":
        coef[:, 0] += np.arange(family.predictors) - 1.5  # Cuts must be in order.
    return np.round(X / GRAIN) * GRAIN, np.round(coef / GRAIN) * GRAIN
