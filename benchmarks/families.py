"""Families and links

Every built-in family under every link, fitted to an array of 7 columns. A family that uses
another's kernels is not run again on a million rows.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import statsmodels.api as sm

import glmkit
from benchmarks import data, fits, several
from benchmarks.contest import Contest
from benchmarks.fits import Random
from benchmarks.tables import Options, by_size
from derivations.catalog import CATALOG

COLUMNS, TRIALS = 7, 8
# The spread of η: for a link that allows any, and otherwise as a share of its mean.
SPREAD, BOUNDED_SPREAD = 0.5, 0.12
TWINS, TWIN_ROWS = ("quasibinomial", "quasipoisson", "exponential"), 100_000

_sm = sm.families
Draw = Callable[[Random, Any], Any]
COUNTS: Draw = Random.poisson
SHARES: Draw = lambda r, mean: r.binomial(TRIALS, mean) / TRIALS  # noqa: E731

# statsmodels' family, a typical mean, how to draw a response, and glmkit's constants.
FAMILIES: dict[str, tuple[Any, float, Draw, dict[str, float]]] = {
    "bernoulli": (_sm.Binomial, 0.4, lambda r, mean: r.binomial(1, mean), {}),
    "binomial": (_sm.Binomial, 0.4, SHARES, {}),
    "quasibinomial": (_sm.Binomial, 0.4, SHARES, {}),
    "gaussian": (_sm.Gaussian, 4, lambda r, mean: r.normal(mean, 0.3), {}),
    "poisson": (_sm.Poisson, 4, COUNTS, {}),
    "quasipoisson": (_sm.Poisson, 4, COUNTS, {}),
    "gamma": (_sm.Gamma, 4, lambda r, mean: r.gamma(5, mean / 5), {}),
    "exponential": (_sm.Gamma, 4, Random.exponential, {}),
    "inverse_gaussian": (_sm.InverseGaussian, 4, lambda r, mean: r.wald(mean, 40), {}),
    "negative_binomial": (
        partial(_sm.NegativeBinomial, alpha=1 / 3),
        4,
        lambda r, mean: r.negative_binomial(3, 3 / (3 + mean)),
        {"theta": 3},
    ),
    "geometric": (
        partial(_sm.NegativeBinomial, alpha=1),
        4,
        lambda r, mean: r.geometric(1 / (1 + mean)) - 1,
        {},
    ),
    "tweedie": (
        partial(_sm.Tweedie, var_power=1.5),
        4,
        lambda r, mean: r.gamma(2 * r.poisson(mean), 0.5),
        {"power": 1.5},
    ),
}
# statsmodels has classes for these that are faster than its GLM.
SPECIALISTS = {
    ("bernoulli", "logit"): sm.Logit,
    ("bernoulli", "probit"): sm.Probit,
    ("poisson", "log"): sm.Poisson,
    ("gaussian", "identity"): sm.OLS,
}


def one_predictor(random: Random, rows: int, columns: int, name: str, link: str) -> Contest | None:
    """Both compute standard errors."""
    if name in TWINS and rows > TWIN_ROWS:
        return None
    kind, typical, draw, constants = FAMILIES[name]
    theirs, family = (
        kind(link=several.LINKS[link], check_link=False),
        glmkit.family(name, **constants),
    )
    X, centre = data.features(random, rows, columns), theirs.link(typical)
    unbounded = link in several.LINKS_OF_SHARES or (link == "log" and typical > 1)
    eta = centre + data.predictor(random, X, SPREAD if unbounded else BOUNDED_SPREAD * abs(centre))
    y, with_ones = draw(random, theirs.link.inverse(eta)).astype(float), sm.add_constant(X)
    weights = np.full(rows, float(TRIALS)) if draw is SHARES else None

    def peer(model: Any, tol: float, **options: Any) -> Any:
        fit = model(y, with_ones, **options).fit(tol=tol, disp=0)
        return fit.params, fit.bse

    def ours() -> Any:
        fit = glmkit.fit(X, y, family=family, link=link, weights=weights)
        return fit.coef, fit.se

    peers = {"statsmodels GLM": partial(peer, sm.GLM, family=theirs, var_weights=weights)}
    if special := SPECIALISTS.get((name, link)):
        peers = {f"statsmodels {special.__name__}": partial(peer, special), **peers}
    return Contest(ours, peers, lambda fit: theirs.deviance(y, theirs.fitted(with_ones @ fit[0])))


def modelled_dispersion(random: Random, rows: int, columns: int, name: str) -> Contest:
    X = data.features(random, rows, columns)
    y = data.amounts(random, X, 2)
    return Contest(lambda: glmkit.fit(X, y, family=name, dispersion=X[:, :2]))


CONTESTS: dict[str, Callable[..., Any]] = {
    **{
        f"{name}, {link}": partial(one_predictor, name=name, link=link)
        for name in FAMILIES
        for link in CATALOG[name].links
    },
    "negative_binomial, θ estimated": several.negative_binomial,
    "zero_truncated_poisson": several.zero_truncated,
    "multinomial, 4 classes": partial(fits.softmax, count=4),
    **{f"ordinal, {link}": partial(several.ordinal, count=4, link=link) for link in several.LATENT},
    **{f"beta, {link}": partial(several.beta, link=link) for link in several.LINKS_OF_SHARES},
    **{
        f"{name}, modelled dispersion": partial(modelled_dispersion, name=name)
        for name in ("gaussian", "gamma", "inverse_gaussian")
    },
}


def report(options: Options) -> Iterator[str]:
    def row(build: Callable[..., Any]) -> Callable[[int], Contest | None]:
        return lambda rows: build(options.random(), rows, COLUMNS)

    return by_size("Family, link", {name: row(one) for name, one in CONTESTS.items()}, options, int)
