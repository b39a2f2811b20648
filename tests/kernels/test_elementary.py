"""The elementary and special functions against mpmath, and their loops' vectorisation."""

import re

import mpmath as mp
import numba
import numpy as np
import pytest
import scipy.special

from glmkit.kernels import bessel, elementary, jit, special

rng = np.random.default_rng(0)
POSITIVE = np.concatenate([10 ** rng.uniform(-323, 308, 300), rng.uniform(0, 3, 600)])
MODERATE = np.concatenate([10 ** rng.uniform(-3, 16, 200), rng.uniform(0, 3, 300)])
SMALL = 10 ** rng.uniform(-323, 0, 200)
EXPONENTS = np.concatenate(
    [rng.uniform(-746, 710, 400), rng.uniform(-2, 2, 600), SMALL, -SMALL, [709.78, -745.1]]
)
QUANTILES = np.concatenate([rng.uniform(-39, 39, 400), rng.uniform(-3, 3, 400)])
LIMITS = np.array([0.0, -1.0, -2.0, 710.0, -746.0, 1e308, -1e308, np.inf, -np.inf, np.nan])


def ulps(values, exact, points, floor=0.0):
    """The worst error, in units of the last place of the exact value (or of `floor`)."""
    with mp.workdps(80):
        wanted = [exact(mp.mpf(x)) for x in points]
        pairs = [(v, w) for v, w in zip(values, wanted, strict=True) if v != float(w)]
        errors = [float(abs(v - w) / np.spacing(max(abs(float(w)), floor))) for v, w in pairs]
    return np.max(errors, initial=0.0)


def stirling_error(x):
    return mp.loggamma(x) - ((x - 0.5) * mp.log(x) - x + mp.log(2 * mp.pi) / 2)


VECTORISED = [
    (elementary.exp, mp.exp, EXPONENTS, 1.0),
    (elementary.expm1, mp.expm1, EXPONENTS, 1.5),
    (elementary.log, mp.log, POSITIVE, 1.0),
    (elementary.log1p, mp.log1p, np.r_[POSITIVE, -SMALL, -rng.uniform(0, 1, 400), 1.7e308], 1.5),
    (elementary.atan, mp.atan, np.r_[POSITIVE, -POSITIVE], 1.5),
    (elementary.arccot, lambda x: mp.atan2(1, x), np.r_[POSITIVE, -POSITIVE], 1.5),
    (special.erf, mp.erf, np.r_[QUANTILES, MODERATE, SMALL], 1.5),
    (special.erfcx, lambda x: mp.exp(x * x) * mp.erfc(x), np.r_[QUANTILES, MODERATE], 4),
    (special.stirling_error, stirling_error, np.r_[MODERATE, SMALL], 6),
    (special.trigamma, lambda x: mp.polygamma(1, x), np.r_[MODERATE, SMALL], 4),
]
NAMES = [case[0].__name__ for case in VECTORISED]


@pytest.mark.parametrize(("function", "exact", "points", "limit"), VECTORISED, ids=NAMES)
def test_a_loop_vectorises_and_matches_mpmath(function, exact, points, limit):
    @numba.njit(**jit.OPTIONS)
    def loop(x, out):
        for i in range(len(x)):
            out[i] = function(x[i])

    values = np.empty_like(points)
    loop(points, values)
    assert ulps(values, exact, points) <= limit
    assert re.search(r"fmul.* <\d+ x double>", loop.inspect_llvm(loop.signatures[0]))


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "atan"])
def test_limits_and_invalid_arguments_are_as_in_numpy(name):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(LIMITS)
    np.testing.assert_allclose(getattr(elementary, name)(LIMITS), expected, rtol=1e-15)


@pytest.mark.parametrize("name", ["erf", "erfcx"])
def test_limits_of_the_error_functions_are_as_in_scipy(name):
    expected = getattr(scipy.special, name)(LIMITS)
    np.testing.assert_allclose(getattr(special, name)(LIMITS), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("function", "at_zero", "at_infinity"),
    [
        (special.stirling_error, np.inf, 0.0),
        (special.digamma, -np.inf, np.inf),
        (special.trigamma, np.inf, 0.0),
    ],
)
def test_gamma_functions_have_their_limits_and_refuse_negatives(function, at_zero, at_infinity):
    values = function(np.array([0.0, np.inf, -0.5, np.nan]))
    np.testing.assert_array_equal(values, [at_zero, at_infinity, np.nan, np.nan])


def test_digamma_is_accurate_relative_to_one_near_its_root():
    assert ulps(special.digamma(POSITIVE), mp.digamma, POSITIVE, floor=1.0) <= 2


def test_loggamma_matches_mpmath():
    assert ulps(map(special.loggamma, MODERATE), mp.loggamma, MODERATE, floor=1.0) <= 8


@pytest.mark.parametrize("n", [0, 1, 2, 3, 6])
def test_polygamma_matches_mpmath(n):
    points = MODERATE[::5]
    values = [special.polygamma(n, x) for x in points]
    # Each term (x + k)⁻ⁿ⁻¹ magnifies the rounding of x + k by n + 1.
    assert ulps(values, lambda x: mp.polygamma(n, x), points, floor=float(n == 0)) <= 8 + (n + 1)


@pytest.mark.parametrize("order", range(4))
def test_zeta_and_its_derivatives_match_mpmath(order):
    points = 1 + np.geomspace(1e-9, 100, 16)
    values = [special.zeta(s, 1.0, order) for s in points]
    assert ulps(values, lambda s: mp.zeta(s, 1, order), points) <= 8
    assert np.isnan(special.zeta(1.0, 1.0, order))


def test_compiled_code_calls_scipy_with_floats_or_integers():
    ive, gammainc = bessel.from_scipy("ive", 2), bessel.from_scipy("gammainc", 2)
    values = numba.njit(lambda x: (ive(1, x), gammainc(2.5, x)))(3.0)
    assert values == (scipy.special.ive(1, 3.0), scipy.special.gammainc(2.5, 3.0))


def test_a_function_that_scipy_lacks_is_named():
    with pytest.raises(ValueError, match="no compiled function 'ive' of 3 floats"):
        bessel.from_scipy("ive", 3)
