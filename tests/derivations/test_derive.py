"""Users' densities: what is derived from them, and what is refused."""

import pickle

import pytest
import scipy.stats as scipy
import sympy as sp
from sympy import stats

from derivations import DerivationError, NotExponentialFamily, derive
from derivations.catalog import POSITIVE, UNIT

y, t, c = sp.symbols("y t c")
REALS = sp.S.Reals

# A density, its support, the range of t, and SciPy's version at t = 0.4 and c = 3.
MEMBERS = {
    "rayleigh": (
        y / t**2 * sp.exp(-(y**2) / (2 * t**2)),
        POSITIVE,
        POSITIVE,
        scipy.rayleigh(0, 0.4),
    ),
    "weibull": (
        c / t * (y / t) ** (c - 1) * sp.exp(-((y / t) ** c)),
        POSITIVE,
        POSITIVE,
        scipy.weibull_min(3, 0, 0.4),
    ),
    "log series": (-(t**y) / (y * sp.log(1 - t)), sp.S.Naturals, UNIT, scipy.logser(0.4)),
    "gamma shape": (
        c**t * y ** (t - 1) * sp.exp(-c * y) / sp.gamma(t),
        POSITIVE,
        POSITIVE,
        scipy.gamma(0.4, 0, 1 / 3),
    ),
    "inverse gamma": (
        t**c / sp.gamma(c) * y ** (-c - 1) * sp.exp(-t / y),
        POSITIVE,
        POSITIVE,
        scipy.invgamma(3, 0, 0.4),
    ),
    "by cases": (
        sp.Piecewise(((1 - t) ** 2, sp.Eq(y, 0)), (2 * t * (1 - t), sp.Eq(y, 1)), (t**2, True)),
        sp.FiniteSet(0, 1, 2),
        UNIT,
        scipy.binom(2, 0.4),
    ),
    "random variable": (stats.Binomial("X", 5, t), None, UNIT, scipy.binom(5, 0.4)),
}


def derived(density, support, values):
    constants = {c: POSITIVE} if density.has(c) else {}
    return derive(density, y, support=support, params={t: values}, constants=constants)


@pytest.mark.parametrize("name", MEMBERS)
def test_moments_match_scipy(name):
    *definition, peer = MEMBERS[name]
    family = derived(*definition)
    at = {t: 0.4, c: 3}
    at[family.eta] = family.natural_parameter.subs(at)
    statistic = sp.lambdify(y, family.sufficient_statistic.subs(at))
    mean = peer.expect(statistic)
    assert float(family.mean.subs(at)) == pytest.approx(mean)
    assert float(family.variance.subs(at)) == pytest.approx(
        peer.expect(lambda v: (statistic(v) - mean) ** 2)
    )
    assert float(family.form.expected_response.subs(at)) == pytest.approx(peer.mean())


def test_a_mean_that_diverges_is_infinite():
    pareto = derived(t * c**t / y ** (t + 1), sp.Interval(c, sp.oo), POSITIVE)
    mean = pareto.form.expected_response
    assert mean.subs({t: 3, c: 2}) == 3
    assert mean.subs({t: sp.S.Half, c: 2}) == sp.oo


def test_the_range_of_a_mean_that_converges_slowly_is_found():
    density = t**y * (1 - t) ** (1 - y) * sp.log(t / (1 - t)) / (2 * t - 1)
    assert derived(density, sp.Interval(0, 1), UNIT).form.mean_range == UNIT


@pytest.mark.parametrize(
    ("density", "support", "values", "error", "reason"),
    [
        (1 / (sp.pi * (1 + (y - t) ** 2)), REALS, REALS, NotExponentialFamily, "does not factor"),
        (1 / t, sp.Interval(0, t), POSITIVE, NotExponentialFamily, "support"),
        (
            sp.exp(-((y / t - 1) ** 2) / 2) / t / sp.sqrt(2 * sp.pi),
            REALS,
            POSITIVE,
            NotExponentialFamily,
            "curved",
        ),
        (t**y / sp.factorial(y), sp.S.Naturals0, POSITIVE, DerivationError, "not normalised"),
        (1.001 * t * sp.exp(-t * y), POSITIVE, POSITIVE, DerivationError, "1.001"),
        (t**2 * sp.exp(-(t**2) * y), POSITIVE, REALS, DerivationError, "not monotone"),
        (
            sp.Symbol("z") * sp.exp(-t * y),
            POSITIVE,
            POSITIVE,
            DerivationError,
            "z must be declared",
        ),
        (t * sp.exp(-t * y), (0, 1), POSITIVE, DerivationError, "support must be"),
    ],
)
def test_unusable_densities_are_refused_with_the_reason(density, support, values, error, reason):
    with pytest.raises(error, match=reason):
        derived(density, support, values)


def test_a_derivation_pickles():
    family = derived(t * sp.exp(-t * y), POSITIVE, POSITIVE)
    assert pickle.loads(pickle.dumps(family)).latex() == family.latex()
