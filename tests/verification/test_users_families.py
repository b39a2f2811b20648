"""Families outside the catalogue, from density to fit, against a maximisation with SciPy alone."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, special, stats

import derivations
import glmkit

y, a, k = sp.symbols("y a k")
POSITIVE, UNIT = sp.Interval.open(0, sp.oo), sp.Interval.open(0, 1)
LEVELS, REPEATS = np.array([-1.0, 0.0, 0.7]), 30


class Borel(stats.rv_discrete):
    def _logpmf(self, n, a):
        return -a * n + (n - 1) * np.log(a * n) - special.gammaln(n + 1)

    def _pmf(self, n, a):
        return np.exp(self._logpmf(n, a))


class ContinuousBernoulli(stats.rv_continuous):
    """In its natural parameter."""

    def _argcheck(self, t):
        return np.isfinite(t)

    def _logpdf(self, x, t):
        return t * (x - (t > 0)) - np.log(special.exprel(-abs(t)))

    def _pdf(self, x, t):
        return np.exp(self._logpdf(x, t))

    def _ppf(self, q, t):
        return np.log1p(q * np.expm1(t)) / t


@dataclass(frozen=True)
class Case:
    """A density for glmkit, and the same model as a SciPy distribution at each η."""

    density: sp.Expr
    support: sp.Set
    values: sp.Set
    link: object
    distribution: Callable
    intercept: float = 0.3
    constants: dict = field(default_factory=dict)


LOG, LOGIT, exp, expit = {"a": "log"}, {"a": "logit"}, np.exp, special.expit
CASES = {
    "Rayleigh": Case(
        y / a**2 * sp.exp(-(y**2) / (2 * a**2)),
        POSITIVE,
        POSITIVE,
        "log",
        lambda eta: stats.rayleigh(scale=exp(eta) / np.sqrt(np.pi / 2)),
    ),
    "Pareto": Case(
        a / y ** (a + 1),
        sp.Interval(1, sp.oo),
        POSITIVE,
        LOG,
        lambda eta: stats.pareto(exp(eta)),
        intercept=1.5,
    ),
    "Weibull": Case(
        k / a * (y / a) ** (k - 1) * sp.exp(-((y / a) ** k)),
        POSITIVE,
        POSITIVE,
        LOG,
        lambda eta: stats.weibull_min(1.7, scale=exp(eta)),
        constants={"k": 1.7},
    ),
    "logarithmic series": Case(
        -(a**y) / (y * sp.log(1 - a)),
        sp.S.Naturals,
        UNIT,
        LOGIT,
        lambda eta: stats.logser(expit(eta)),
    ),
    "Borel": Case(
        sp.exp(-a * y) * (a * y) ** (y - 1) / sp.factorial(y),
        sp.S.Naturals,
        UNIT,
        LOGIT,
        lambda eta: Borel(a=1)(expit(eta)),
        intercept=-0.7,
    ),
    "continuous Bernoulli": Case(
        a**y * (1 - a) ** (1 - y) * sp.log(a / (1 - a)) / (2 * a - 1),
        sp.Interval(0, 1),
        UNIT,
        None,
        ContinuousBernoulli(a=0, b=1),
    ),
    "gamma with unknown shape": Case(
        y ** (a - 1) * sp.exp(-y) / sp.gamma(a),
        POSITIVE,
        POSITIVE,
        LOG,
        lambda eta: stats.gamma(exp(eta)),
        intercept=1.0,
    ),
    "chi": Case(
        y ** (a - 1) * sp.exp(-(y**2) / 2) / (2 ** (a / 2 - 1) * sp.gamma(a / 2)),
        POSITIVE,
        POSITIVE,
        LOG,
        lambda eta: stats.chi(exp(eta)),
        intercept=1.0,
    ),
    "beta with one known shape": Case(
        y ** (a - 1) * (1 - y) ** (k - 1) * sp.gamma(a + k) / (sp.gamma(a) * sp.gamma(k)),
        UNIT,
        POSITIVE,
        "logit",
        lambda eta: stats.beta(2.5 * exp(eta), 2.5),
        constants={"k": 2.5},
    ),
    "Laplace": Case(
        sp.exp(-abs(y - 1) / a) / (2 * a),
        sp.S.Reals,
        POSITIVE,
        LOG,
        lambda eta: stats.laplace(1, exp(eta)),
    ),
    "log-normal": Case(
        sp.exp(-((sp.log(y) - a) ** 2) / 2) / (y * sp.sqrt(2 * sp.pi)),
        POSITIVE,
        sp.S.Reals,
        None,
        lambda eta: stats.lognorm(1, scale=exp(eta)),
    ),
    "Maxwell": Case(
        sp.sqrt(2 / sp.pi) * y**2 * sp.exp(-(y**2) / (2 * a**2)) / a**3,
        POSITIVE,
        POSITIVE,
        {"a": sp.log(1 + sp.exp(k))},
        lambda eta: stats.maxwell(scale=np.logaddexp(0, eta)),
    ),
}


def log_density(case, eta, responses):
    distribution = case.distribution(eta)
    return (distribution.logpmf if case.support == sp.S.Naturals else distribution.logpdf)(
        responses
    )


def score(case, eta, responses, step=1e-5):
    above, below = (log_density(case, eta + h, responses) for h in (step, -step))
    return (above - below) / (2 * step)


def moments(case, eta):
    """E[y] and the information in η, by summation or by the trapezoid rule on a logit scale."""
    distribution = case.distribution(eta)
    if case.support == sp.S.Naturals:
        nodes = np.arange(1.0, 600)
        weights = distribution.pmf(nodes)
    else:
        levels = expit(np.linspace(-34, 34, 6801))
        nodes, weights = distribution.ppf(levels), levels * (1 - levels) / 100
    return weights @ nodes, weights @ score(case, eta, nodes) ** 2


def saturated(case, responses):
    """The largest log density of each response, over η = sinh(u) out to ±30,000."""
    best = np.zeros(len(responses))
    for width in 11 / 20.0 ** np.arange(6):  # Each grid spans a few steps of the last.
        grid = best + np.linspace(-width, width, 100)[:, None]
        with np.errstate(all="ignore"):
            table = log_density(case, np.sinh(grid), responses)
        best = grid[np.nanargmax(table, axis=0), np.arange(len(responses))]
    return np.nanmax(table, axis=0)


@pytest.mark.parametrize("name", CASES)
def test_a_density_alone_gives_the_maximum_likelihood_fit(name):
    case, x = CASES[name], np.repeat(LEVELS, REPEATS)
    X, truth = np.c_[np.ones(len(x)), x], np.array([case.intercept, 0.4])
    responses = case.distribution(X @ truth).rvs(random_state=1).astype(float)
    derivation = derivations.derive(
        case.density,
        y,
        support=case.support,
        params={a: case.values},
        constants={k: POSITIVE} if case.constants else {},
        name=name,
    )
    family = glmkit.family(derivation, **case.constants)
    fit = glmkit.fit(x[:, None], responses, family=family, link=case.link)

    coef = optimize.root(lambda b: X.T @ score(case, X @ b, responses), truth, tol=1e-9).x
    loglik = log_density(case, X @ coef, responses).sum()
    means, information = np.transpose([moments(case, coef[0] + coef[1] * at) for at in LEVELS])
    covariance = np.linalg.inv(X.T * np.repeat(information, REPEATS) @ X)

    assert fit.status == "converged"
    np.testing.assert_allclose(fit.coef, coef, atol=1e-6)
    np.testing.assert_allclose(fit.se, np.sqrt(np.diag(covariance)), rtol=1e-5)
    np.testing.assert_allclose(fit.predict(LEVELS[:, None]), means, rtol=1e-5)
    assert fit.loglik == pytest.approx(loglik, rel=1e-9)
    assert fit.deviance == pytest.approx(2 * (saturated(case, responses).sum() - loglik), rel=1e-7)
