"""The NumPy-level methods of the built-in families, against scipy.stats and mpmath."""

import mpmath as mp
import numpy as np
import pytest
from scipy import optimize, stats

from glmkit import families

COUNTS, AMOUNTS = np.array([0.0, 1.0, 4.0, 37.0]), np.array([0.02, 1.0, 4.5, 37.0])
PRECISION = 2.5


def truncated_poisson(y, mean):
    rate = optimize.brentq(lambda r: r / -np.expm1(-r) - mean, 1e-300, mean + 1, xtol=1e-300)
    return stats.poisson.logpmf(y, rate) - np.log(-np.expm1(-rate))


# Responses, and the log density of y given its mean and a precision.
DENSITIES = {
    "bernoulli": (np.array([0.0, 1.0]), lambda y, m, _: stats.bernoulli.logpmf(y, m)),
    "gaussian": (AMOUNTS - 2, lambda y, m, k: stats.norm.logpdf(y, m, k**-0.5)),
    "poisson": (COUNTS, lambda y, m, _: stats.poisson.logpmf(y, m)),
    "gamma": (AMOUNTS, lambda y, m, k: stats.gamma.logpdf(y, k, scale=m / k)),
    "inverse_gaussian": (AMOUNTS, lambda y, m, k: stats.invgauss.logpdf(y, m / k, scale=k)),
    "negative_binomial": (COUNTS, lambda y, m, _: stats.nbinom.logpmf(y, 1.7, 1.7 / (1.7 + m))),
    "exponential": (AMOUNTS, lambda y, m, _: stats.expon.logpdf(y, scale=m)),
    "geometric": (COUNTS, lambda y, m, _: stats.geom.logpmf(y + 1, 1 / (1 + m))),
    "zero_truncated_poisson": (COUNTS + 1, np.vectorize(lambda y, m, _: truncated_poisson(y, m))),
}


def resolve(name, link=None, **constants):
    defaults = {"negative_binomial": {"theta": 1.7}, "tweedie": {"power": 1.5}}.get(name, {})
    return families.resolve(families.family(name, **defaults | constants), link)


def deviance(family, eta, y):
    offset = family.deviance_offset(y)
    return family.evaluate(family.misfit, eta, y)[0] - (0 if offset is None else offset)


@pytest.mark.parametrize("name", DENSITIES)
def test_the_saturated_loglik_is_the_density_at_a_mean_of_y(name):
    y, log_density = DENSITIES[name]
    found = resolve(name).saturated_loglik(y, np.full(len(y), PRECISION))
    np.testing.assert_allclose(found, log_density(y, y, PRECISION), rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("name", DENSITIES)
def test_the_deviance_is_twice_the_shortfall_from_the_saturated_fit(name):
    (y, log_density), family = DENSITIES[name], resolve(name)
    eta = np.full((1, len(y)), 0.4)
    wanted = 2 * (log_density(y, y, 1.0) - log_density(y, family.mean(eta)[0], 1.0))
    np.testing.assert_allclose(deviance(family, eta, y), wanted, rtol=1e-11)


def test_the_binomial_saturated_loglik_counts_the_trials():
    successes, trials = np.array([0, 3, 7, 400_000]), np.array([5.0, 10, 7, 1e6])
    found = resolve("binomial").saturated_loglik(successes / trials, trials)
    wanted = np.log(stats.binom.pmf(successes, trials, successes / trials))
    np.testing.assert_allclose(found, wanted, rtol=1e-12, atol=1e-14)


def negative_binomial(y, theta):
    choices = mp.loggamma(y + theta) - mp.loggamma(theta) - mp.loggamma(y + 1)
    return choices + theta * mp.log(theta / (y + theta)) + y * mp.log(y / (y + theta))


@pytest.mark.parametrize(
    ("name", "constants", "y", "precision", "exact"),
    [
        ("poisson", {}, 1e15, 1, lambda y, _: y * mp.log(y) - y - mp.loggamma(y + 1)),
        ("poisson", {}, 0.3, 1, lambda y, _: y * mp.log(y) - y - mp.loggamma(y + 1)),
        ("gamma", {}, 3.0, 1e14, lambda y, k: k * mp.log(k) - k - mp.log(y) - mp.loggamma(k)),
        ("negative_binomial", {"theta": 1e14}, 5.0, 1, lambda y, _: negative_binomial(y, 10**14)),
        ("negative_binomial", {"theta": 0.25}, 1e12, 1, lambda y, _: negative_binomial(y, 0.25)),
    ],
)
def test_the_saturated_loglik_survives_huge_counts_and_shapes(name, constants, y, precision, exact):
    (found,) = resolve(name, **constants).saturated_loglik(
        np.array([y]), np.array([1.0 * precision])
    )
    with mp.workdps(50):
        assert found == pytest.approx(float(exact(mp.mpf(y), mp.mpf(precision))), rel=1e-13)


@pytest.mark.parametrize("name", ["tweedie", "quasipoisson", "quasibinomial"])
def test_a_variance_function_has_no_likelihood(name):
    family = resolve(name)
    assert not family.has_likelihood
    assert np.isnan(family.saturated_loglik(np.array([0.5]), np.ones(1))).all()


@pytest.mark.parametrize(
    ("name", "link", "mean"),
    [
        ("bernoulli", "logit", 0.3),
        ("bernoulli", "probit", 1e-9),
        ("binomial", "cloglog", 0.3),
        ("gaussian", "identity", -4.0),
        ("poisson", "log", 1e9),
        ("gamma", "inverse", 7.0),
        ("geometric", "sqrt", 7.0),
        ("zero_truncated_poisson", None, 2.5),
    ],
)
def test_start_inverts_the_mean(name, link, mean):
    family = resolve(name, link)
    assert family.mean(np.array([[family.start(mean)]]))[0, 0] == pytest.approx(mean, rel=1e-12)


@pytest.mark.parametrize(
    ("name", "link", "mean"),
    [("bernoulli", "logit", 1.0), ("poisson", "identity", 0.0), ("gaussian", "log", -1.0)],
)
def test_start_is_valid_even_where_no_predictor_has_that_mean(name, link, mean):
    family = resolve(name, link)
    assert family.eta_range[0] < family.start(mean) < family.eta_range[1]


@pytest.mark.parametrize(
    ("name", "link", "limits"),
    [
        ("bernoulli", "logit", [0, 1]),
        ("bernoulli", "probit", [0, 1]),
        ("binomial", "cloglog", [0, 1]),
        ("quasibinomial", "cauchit", [0, 1]),
        ("poisson", "log", [0, np.inf]),
        ("zero_truncated_poisson", None, [1, np.inf]),
    ],
)
def test_the_mean_has_its_limits_and_keeps_nan(name, link, limits):
    found = resolve(name, link).mean(np.array([[-np.inf, np.inf, np.nan]]))
    np.testing.assert_array_equal(found, [[*limits, np.nan]])


@pytest.mark.parametrize(
    ("name", "link", "y", "directions"),
    [
        ("bernoulli", "logit", [0, 1], [-1, 1]),
        ("binomial", "cloglog", [0, 0.5, 1], [-1, 0, 1]),
        ("binomial", "log", [0, 1], [-1, 0]),
        ("poisson", "log", [0, 1], [-1, 0]),
        ("poisson", "identity", [0, 1], [0, 0]),
        ("gaussian", "log", [-1, 0, 1], [-1, -1, 0]),
        ("gamma", "log", [0.5, 2], [0, 0]),
        ("tweedie", "log", [0, 2], [-1, 0]),
        ("zero_truncated_poisson", None, [1, 2], [-1, 0]),
    ],
)
def test_recession_marks_the_rows_whose_loss_falls_for_ever(name, link, y, directions):
    assert resolve(name, link).recession(np.array(y, float)).tolist() == directions


@pytest.mark.parametrize(("name", "link"), [("bernoulli", "probit"), ("poisson", "log")])
def test_slopes_match_differences(name, link):
    family, eta, step = resolve(name, link), np.array([[-3.0, 0.2, 2.0]]), 1e-5

    def slope(function):
        return (function(eta + step) - function(eta - step))[0] / (2 * step)

    np.testing.assert_allclose(family.mean_slope(eta), slope(family.mean), rtol=1e-8)
    information = slope(lambda at: family.evaluate(family.expected, at, np.ones(3)))
    np.testing.assert_allclose(family.information_slope(eta), information, rtol=1e-8)
