"""The antiderivatives that kernels call, against SymPy's integrals of their integrands."""

import itertools

import numpy as np
import pytest
import sympy as sp

from glmkit.kernels import stable
from glmkit.kernels.coefficients import SMALL_EXPONENT

ULP = 2.0**-52
s = sp.Symbol("s", positive=True)
# Zero, and both sides of the exponent at which the constant of integration changes.
EXPONENTS = [0.0, 1e-14, -1e-6, np.nextafter(SMALL_EXPONENT, 0), SMALL_EXPONENT, -0.5, 1.0, -3.25]


def assert_is_integral(computed, integrand, low, high, scale=0.0):
    """Within 4 ulp of the integral, or of `scale` where that is larger."""
    antiderivative = sp.integrate(integrand, s)
    at_high, at_low = (antiderivative.subs(s, sp.Float(end, 60)) for end in (high, low))
    assert abs(computed - (at_high - at_low)) <= 4 * ULP * max(abs(at_high - at_low), scale)


@pytest.mark.parametrize("a", EXPONENTS)
def test_exp_integral_is_an_antiderivative_of_the_exponential(a):
    for ends in itertools.pairwise([-200.0, -3.0, 0.0, 1e-9, 0.7, 200.0]):
        low, high = (stable.exp_integral(x, a) for x in ends)
        assert_is_integral(high - low, sp.exp(sp.Rational(a) * s), *ends, abs(low) + abs(high))


@pytest.mark.parametrize("a", EXPONENTS)
def test_power_integral_is_an_antiderivative_of_the_power(a):
    for ends in itertools.pairwise([1e-12, 0.3, 1.0, 1 + 1e-9, 40.0, 1e12]):
        low, high = (stable.power_integral(x, a) for x in ends)
        assert_is_integral(high - low, s ** (sp.Rational(a) - 1), *ends, abs(low) + abs(high))


@pytest.mark.parametrize("a", EXPONENTS)
def test_the_constant_of_integration_stays_small_as_the_exponent_vanishes(a):
    assert stable.power_integral(1.0, a) == stable.exp_integral(0.0, a)
    assert abs(stable.exp_integral(0.0, a)) <= 1 / SMALL_EXPONENT


@pytest.mark.parametrize("a", EXPONENTS)
def test_power_difference_keeps_its_digits_however_short_the_step(a):
    for x, growth in itertools.product([1e-6, 2.5, 1e9], [1e-15, -1e-6, 0.5]):
        end = sp.Rational(x) * sp.exp(sp.Float(growth, 60))
        integrand = s ** (sp.Rational(a) - 1)
        assert_is_integral(stable.power_difference(x, growth, a), integrand, x, end)


@pytest.mark.parametrize("a", [0.0, 1e-14, -0.03, 1.0, -1 - SMALL_EXPONENT])
def test_short_rise_keeps_its_digits_however_short_the_step(a):
    for x in (-0.33, -1e-15, 1e-6, 0.2, 0.33):
        assert_is_integral(stable.short_rise(x, a), sp.exp(sp.Rational(a) * s), 0, x)
