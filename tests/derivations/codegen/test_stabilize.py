import math

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

from derivations.codegen.arithmetic import exact, rounded
from derivations.codegen.grid import Grid
from derivations.codegen.implicit import root
from derivations.codegen.rewrite import plain
from derivations.codegen.stabilize import choices, stabilize
from derivations.evaluate import ULP

eta = sp.Symbol("eta", real=True)
GRID = Grid(eta)
POINTS = [s * x for s in (1, -1) for x in (1e-13, 3e-5, 0.013, 0.31, 1.7, 6.57, 23.0, 37.7, 699.0)]


def stable_value(expression, x):
    (text,) = stabilize([choices(plain(expression, eta), GRID)], GRID)
    return float(rounded(text, {"eta": x}).value)


@pytest.mark.parametrize(
    "expression",
    [
        sp.log(1 + sp.exp(eta)),
        sp.log(sp.cosh(eta)) + 1,
        1 / (1 - sp.exp(-eta)) - 1 / eta,
        1 / eta**2 - 1 / (4 * sp.sinh(eta / 2) ** 2),
        sp.exp(eta) * sp.polygamma(0, sp.exp(eta)) + sp.exp(2 * eta) * sp.polygamma(1, sp.exp(eta)),
        sp.S.Half + sp.atan(eta**3) / sp.pi,
    ],
    ids=str,
)
def test_a_formula_that_cancels_or_overflows_comes_out_accurate(expression):
    function = sp.lambdify(eta, expression, [{"polygamma": mp.psi}, "mpmath"])
    # Its own terms overflow at 355, and no tail fit is of its form, η·exp(η).
    for x in (x for x in POINTS if x < 355 or not expression.has(sp.polygamma)):
        with mp.workprec(2400):
            at, step = mp.mpf(x), mp.mpf(2) ** -200
            value = function(at)
            scale = abs(value) + (1 + abs(x)) * abs(function(at + step) - value) / step
            assert abs(stable_value(expression, x) - value) <= 16 * ULP * scale, x


def test_a_function_with_no_closed_form_is_fitted():
    x = sp.Symbol("x", positive=True)
    omega = root(x + sp.log(x), x, sp.Interval.open(0, sp.oo), eta, eta)
    for at in (-300.0, -7.3, 0.0, 0.4, 11.0, 50.0):
        assert stable_value(omega, at) == pytest.approx(float(mp.lambertw(mp.exp(at))), rel=1e-13)


@pytest.mark.parametrize(
    "text", ["exp(x) - 1 - x", "log(1 + exp(x)) - x", "exp(x)/(1 + exp(x))**2", "1/(x*x + 1e-3)"]
)
def test_the_error_bound_covers_the_true_error(text):
    for x in np.random.default_rng(0).uniform(-1, 1, 40) * np.geomspace(1e-6, 40, 40):
        result = rounded(text, {"x": x})
        assert abs(float(result.value) - exact(text, {"x": x}, {})) <= result.error


def test_an_intermediate_overflow_is_not_trusted():
    assert rounded("log1p(exp(x))", {"x": 710.0}).error == math.inf
    assert rounded("exp(-exp(x))", {"x": 710.0}).error < 1e-300


def test_exact_arithmetic_notices_a_term_that_two_precisions_both_lose():
    value = exact("(1 + exp(-x)) - 1 + exp(-x)", {"x": 120}, {})
    assert float(value) == pytest.approx(2 * math.exp(-120), rel=1e-15, abs=0)
