"""Contests of models with several parameters."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import statsmodels.api as sm
from scipy import special, stats
from statsmodels.discrete.truncated_model import TruncatedLFPoisson
from statsmodels.genmod.families import links
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel

import glmkit
from benchmarks import data
from benchmarks.contest import Contest

Random = np.random.Generator

# Each of statsmodels' methods, and its name for the tolerance.
METHODS = {"bfgs": "gtol", "lbfgs": "pgtol", "newton": "tol"}
LINKS = {
    "logit": links.Logit(),
    "probit": links.Probit(),
    "cloglog": links.CLogLog(),
    "cauchit": links.Cauchy(),
    "log": links.Log(),
    "identity": links.Identity(),
    "sqrt": links.Sqrt(),
    "inverse": links.InversePower(),
    "inverse_squared": links.InverseSquared(),
}
LINKS_OF_SHARES = ("logit", "probit", "cloglog", "cauchit")
LATENT = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}


def _peers(name: str, model: Callable[[], Any], answer: Callable[[Any], Any]) -> dict[str, Any]:
    """statsmodels by each method. It is spared the Hessian, as glmkit is with cov=None."""

    def by(method: str) -> Callable[[float], Any]:
        def fit(tol: float) -> Any:
            options = {METHODS[method]: tol, "maxiter": 1000, "disp": 0, "skip_hessian": True}
            return answer(model().fit(method=method, **options))

        return fit

    return {f"statsmodels {name}, {method}": by(method) for method in METHODS}


def negative_binomial(random: Random, rows: int, columns: int) -> Contest:
    """The answer is the coefficients and then θ."""
    X = data.features(random, rows, columns)
    y = random.poisson(data.amounts(random, X, 2)).astype(float)
    with_ones = sm.add_constant(X)

    def ours() -> Any:
        fit = glmkit.fit(X, y, family="negative_binomial", cov=None)
        return np.append(fit.coef, fit.constants["theta"])

    def objective(answer: Any) -> float:
        mean, theta = np.exp(with_ones @ answer[:-1]), answer[-1]
        return _average(-stats.nbinom.logpmf(y, theta, theta / (theta + mean)))

    peers = _peers(
        "NegativeBinomial",
        lambda: sm.NegativeBinomial(y, with_ones),
        lambda fit: np.append(fit.params[:-1], 1 / fit.params[-1]),
    )
    return Contest(ours, peers, objective)


def beta(random: Random, rows: int, columns: int, link: str = "logit") -> Contest:
    """The answer is the coefficients and then the log precision."""
    X = data.features(random, rows, columns)
    inverse, with_ones = LINKS[link].inverse, sm.add_constant(X)
    mean = special.expit(data.predictor(random, X, 0.6))
    y = random.beta(20 * mean, 20 * (1 - mean))

    def objective(answer: Any) -> float:
        mean = inverse(with_ones @ answer[:-1])
        shapes = np.array([mean, 1 - mean]) * np.exp(answer[-1])
        return _average(-stats.beta.logpdf(y, *shapes))

    peers = _peers(
        "BetaModel", lambda: BetaModel(y, with_ones, link=LINKS[link]), lambda fit: fit.params
    )
    return Contest(
        lambda: glmkit.fit(X, y, family="beta", link=link, cov=None).coef, peers, objective
    )


def ordinal(random: Random, rows: int, columns: int, count: int, link: str = "logit") -> Contest:
    """The answer is the coefficients and then the cuts."""
    X = data.features(random, rows, columns)
    law = LATENT[link]
    latent = data.predictor(random, X, 1.5) + law.rvs(size=rows, random_state=random)
    y = np.digitize(latent, np.linspace(-2, 2, count - 1))

    def objective(answer: Any) -> float:
        cuts, eta = np.r_[-np.inf, answer[columns:], np.inf], X @ answer[:columns]
        return _average(-np.log(law.cdf(cuts[y + 1] - eta) - law.cdf(cuts[y] - eta)))

    def with_cuts(fit: Any) -> Any:
        cuts = fit.model.transform_threshold_params(fit.params)[1:-1]
        return np.append(fit.params[:columns], cuts)

    peers = _peers("OrderedModel", lambda: OrderedModel(y, X, distr=law), with_cuts)
    return Contest(
        lambda: glmkit.fit(X, y, family="ordinal", link=link, cov=None).coef, peers, objective
    )


def zero_truncated(random: Random, rows: int, columns: int) -> Contest:
    X = data.features(random, rows, columns)
    y, with_ones = np.maximum(data.amounts(random, X, 1), 1), sm.add_constant(X)

    def objective(coef: Any) -> float:
        eta = with_ones @ coef
        return _average(np.log(np.expm1(np.exp(eta))) - y * eta + special.gammaln(y + 1))

    model = partial(TruncatedLFPoisson, y, with_ones)
    peers = _peers("TruncatedLFPoisson", model, lambda fit: fit.params)
    return Contest(
        lambda: glmkit.fit(X, y, family="zero_truncated_poisson", cov=None).coef, peers, objective
    )


def _average(losses: Any) -> float:
    """An answer outside the parameters' range is as bad as can be."""
    return float(np.nan_to_num(losses.mean(), nan=np.inf))
