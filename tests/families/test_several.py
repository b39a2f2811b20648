"""Families with two parameters or with cuts, against scipy and independent maximisations."""

import functools
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, special, stats

import derivations
import glmkit
from glmkit.errors import InputError
from glmkit.families import resolve

y, a, b = sp.symbols("y a b")
POSITIVE = sp.Interval.open(0, sp.oo)

LAWS = {
    "gaussian": lambda mu, phi: stats.norm(mu, np.sqrt(phi)),
    "gamma": lambda mu, phi: stats.gamma(1 / phi, scale=mu * phi),
    "inverse_gaussian": lambda mu, phi: stats.invgauss(mu * phi, scale=1 / phi),
    "negative_binomial": lambda mu, theta: stats.nbinom(theta, theta / (mu + theta)),
    "beta": lambda mu, phi: stats.beta(mu * phi, (1 - mu) * phi),
    "log-normal": lambda a, b: stats.lognorm(b, scale=np.exp(a)),
    "inverse gamma": lambda a, b: stats.invgamma(a, scale=b),
    "Nakagami": lambda b, a: stats.nakagami(a, scale=np.sqrt(b)),
}
DENSITIES = {
    "log-normal": (
        sp.exp(-((sp.log(y) - a) ** 2) / (2 * b**2)) / (y * b * sp.sqrt(2 * sp.pi)),
        {a: sp.S.Reals, b: POSITIVE},
    ),
    "inverse gamma": (
        b**a * y ** (-a - 1) * sp.exp(-b / y) / sp.gamma(a),
        {a: POSITIVE, b: POSITIVE},
    ),
    "Nakagami": (
        2 * a**a * y ** (2 * a - 1) * sp.exp(-a * y**2 / b) / (sp.gamma(a) * b**a),
        {b: POSITIVE, a: POSITIVE},
    ),
}


@functools.cache
def own(name):
    density, params = DENSITIES[name]
    return derivations.derive(density, y, support=POSITIVE, params=params, name=name)


def pair(name):
    return resolve(own(name) if name in DENSITIES else name, second=True)


@pytest.mark.parametrize("name", LAWS)
def test_the_density_and_its_moments_are_scipys(name):
    family, eta = pair(name), np.array([[0.9, 1.2, 2.0], [-0.7, 0.1, 0.6]])
    law = LAWS[name](**family.parameters(eta))
    drawn = law.rvs(random_state=0).astype(float)
    density = law.logpmf(drawn) if name == "negative_binomial" else law.logpdf(drawn)
    twice_loss, pearson = family.evaluate(family.misfit, eta, drawn)
    np.testing.assert_allclose(family.log_base(drawn) - twice_loss / 2, density, rtol=1e-12)
    np.testing.assert_allclose(family.mean(eta)[0], law.mean(), rtol=1e-12)
    np.testing.assert_allclose(family.variance(eta), law.var(), rtol=1e-11)
    np.testing.assert_allclose(pearson, (drawn - law.mean()) ** 2 / law.var(), rtol=1e-10)
    steps = 1e-6 * np.eye(2)[:, :, None]
    slopes = [(family.mean(eta + h) - family.mean(eta - h))[0] / 2e-6 for h in steps]
    np.testing.assert_allclose(family.mean_gradient(eta), slopes, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "inverse", "truth"),
    [
        ("log-normal", lambda u: u, [1.0, 0.5, -0.5, 0.3]),
        ("inverse gamma", np.exp, [1.5, 0.2, 0.5, -0.4]),
    ],
)
def test_a_users_density_matches_an_independent_maximisation(name, inverse, truth):
    X = np.random.default_rng(0).normal(size=(400, 2))

    def law(c):
        return LAWS[name](inverse(c[0] + c[1] * X[:, 0]), np.exp(c[2] + c[3] * X[:, 1]))

    drawn = law(truth).rvs(random_state=1)
    best = optimize.minimize(lambda c: -law(c).logpdf(drawn).sum(), truth, jac="3-point", tol=1e-9)
    fit = glmkit.fit(X[:, :1], drawn, family=own(name), dispersion=X[:, 1:])
    np.testing.assert_allclose(fit.table()["estimate"], best.x, atol=1e-6)
    assert fit.loglik == pytest.approx(-best.fun, rel=1e-11)


def test_a_mean_that_diverges_is_infinite():
    assert pair("inverse gamma").mean(np.array([[-0.1], [0.0]]))[0, 0] == np.inf


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
def test_starts_are_near_the_best_constants_in_any_units(scale):
    drawn = scale * np.random.default_rng(0).lognormal(0, 0.01, 500)
    wanted = [np.log(drawn).mean(), np.log(np.log(drawn).std())]
    np.testing.assert_allclose(pair("log-normal").starts(drawn, None), wanted, atol=0.02)
    wanted = [drawn.mean(), np.log(drawn.var())]
    np.testing.assert_allclose(pair("gaussian").starts(drawn, None), wanted, rtol=0.01)


@pytest.mark.parametrize("log_theta", [np.log(1e14), 60.0, 100.0])
def test_a_huge_theta_leaves_the_score_for_overdispersion(log_theta):
    family, counts, mu = pair("negative_binomial"), np.array([0.0, 1, 2, 7, 40]), 3.5
    eta = np.repeat([[np.log(mu)], [log_theta]], 5, axis=1)
    loss, _, slope = family.evaluate(family.score, eta, counts)
    poisson = stats.poisson.logpmf(counts, mu)
    np.testing.assert_allclose(family.log_base(counts) - loss, poisson, rtol=1e-12)
    np.testing.assert_allclose(slope * np.exp(log_theta), ((counts - mu) ** 2 - counts) / 2, 1e-11)


def test_a_users_dispersion_can_be_modelled():
    density = sp.exp(-((y - a) ** 2) / (2 * b**2)) / (b * sp.sqrt(2 * sp.pi))
    normal = derivations.derive(
        density, y, support=sp.S.Reals, params={a: sp.S.Reals}, dispersion=b
    )
    mine, eta, drawn = resolve(normal, second=True), np.array([[0.3], [1.1]]), np.array([2.0])
    assert mine.weights_divide
    np.testing.assert_allclose(*(f.evaluate(f.score, eta, drawn) for f in (mine, pair("gaussian"))))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: resolve("poisson", second=True), "no second parameter"),
        (lambda: resolve(glmkit.family("negative_binomial", theta=2), second=True), "once theta"),
        (lambda: resolve("ordinal", "log"), "only the links 'logit', 'probit', 'cloglog'"),
        (lambda: resolve(own("log-normal"), "log"), "Link the parameters"),
        (lambda: resolve(own("log-normal"), {"c": "log"}), r"parameters of log-normal are \['a'"),
    ],
)
def test_a_request_that_does_not_suit_the_family_is_explained(call, message):
    with pytest.raises((InputError, derivations.DerivationError), match=message):
        call()


def test_families_pickle():
    for family in pair("gamma"), resolve("ordinal", "probit").with_classes(5):
        assert pickle.loads(pickle.dumps(family)) is family
    assert pickle.loads(pickle.dumps(pair("Nakagami"))).score is pair("Nakagami").score


@pytest.mark.parametrize(
    ("link", "cdf"),
    [("logit", special.expit), ("probit", special.ndtr), ("cloglog", stats.gumbel_l.cdf)],
)
def test_ordered_probabilities_are_differences_of_the_inverse_link(link, cdf):
    family, cuts = resolve("ordinal", link).with_classes(4), np.array([-1.0, -0.9, 1.5])
    predictors = np.array([-np.inf, -1000, -2.0, 0.3, 1000, np.inf])
    eta = np.vstack([predictors, np.repeat(cuts[:, None], 6, axis=1)])
    with np.errstate(over="ignore"):
        wanted = np.diff(cdf(eta[1:] - eta[0]), axis=0, prepend=0, append=1)
    np.testing.assert_allclose(family.mean(eta), wanted, atol=1e-15)
    steps = 1e-6 * np.eye(4)[:, :, None]
    slopes = [(family.mean(eta + h) - family.mean(eta - h)) / 2e-6 for h in steps]
    np.testing.assert_allclose(family.mean_jacobian(eta), np.stack(slopes, axis=1), atol=1e-8)
    np.testing.assert_allclose(family.cuts(cdf(cuts)), cuts)
    backwards = family.evaluate(family.score, np.c_[[0.0, 1.0, 0.9, 2.0]], np.ones(1))
    assert not np.isfinite(backwards[0, 0])


VON_MISES = """
import numpy as np, sympy as sp, derivations, glmkit
y, t = sp.symbols("y t")
density = sp.exp(t * sp.cos(y)) / (2 * sp.pi * sp.besseli(0, t))
circle, positive = sp.Interval(-sp.pi, sp.pi), sp.Interval.open(0, sp.oo)
glmkit.export(derivations.derive(density, y, support=circle, params={t: positive}), "angles.py")
"""
FIT_ANGLES = """
import numpy as np, glmkit, angles
from scipy import stats
drawn = np.random.default_rng(0).vonmises(0, 2, 200)
fit = glmkit.fit(np.ones((200, 1)), drawn, family=angles, intercept=False)
assert np.isclose(fit.loglik, stats.vonmises.logpdf(drawn, fit.coef[0]).sum())
"""


def test_a_kernel_that_calls_scipy_runs_again_from_the_disk_cache(tmp_path):
    for code in (VON_MISES, FIT_ANGLES, FIT_ANGLES):
        command = [sys.executable, "-c", code]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr


def test_a_gaussian_mean_of_eta_squared_may_pass_through_zero():
    x = [3, 3, 4, 4, 3, 0, 4, 2, 0, 3]
    drawn = [0.19, 0.8, -1.37, -0.18, 0.78, 59.57, 0.32, 2.81, 59.01, 0.48]
    best = optimize.least_squares(lambda c: (c[0] + c[1] * np.array(x)) ** 2 - drawn, [7, -2])
    fit = glmkit.fit(x, drawn, family="gaussian", link="sqrt")
    assert fit.deviance == pytest.approx(2 * best.cost)


def test_zipfs_law_matches_an_independent_maximisation():
    above_one = sp.Interval.open(1, sp.oo)
    zipf = derivations.derive(y**-a / sp.zeta(a), y, support=sp.S.Naturals, params={a: above_one})
    drawn = np.random.default_rng(0).zipf(2.5, 300)
    best = optimize.minimize_scalar(lambda s: -stats.zipf.logpmf(drawn, s).sum(), bounds=(1.1, 9))
    fit = glmkit.fit(np.ones((300, 1)), drawn, family=zipf, intercept=False)
    assert (-fit.coef[0], fit.loglik) == pytest.approx((best.x, -best.fun), rel=1e-5)
