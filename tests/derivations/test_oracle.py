"""The oracle against textbook formulas, and the error measure against known mistakes."""

import math

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

from derivations import catalog
from derivations.catalog import CATALOG, POSITIVE, Distribution
from derivations.errors import DerivationError
from derivations.links import ETA, LINKS
from derivations.oracle import accuracy
from derivations.oracle.scalar import QUANTITIES, Oracle
from derivations.oracle.softmax import categorical

REALS = (-math.inf, math.inf)


def oracle(name, link, **constants):
    numbers = {getattr(catalog, symbol): value for symbol, value in constants.items()}
    return Oracle(CATALOG[name], LINKS[link].inverse, numbers, REALS)


def at(oracle, eta, y):
    return dict(zip(QUANTITIES, oracle.at(eta, [y])[0][:, 0], strict=True))


def agrees(value, wanted):
    return abs(value - wanted) <= 1e-19 * abs(wanted)


@pytest.mark.parametrize("eta", [-700.0, -40.0, 1e-9, 3.0, 700.0])
def test_logistic_quantities_keep_every_digit_in_the_tails(eta):
    found = at(oracle("bernoulli", "logit"), eta, 1.0)
    with mp.workdps(40):
        odds = mp.exp(-eta)
        assert agrees(found["gradient"], -odds / (1 + odds))
        assert agrees(found["observed"], odds / (1 + odds) ** 2)
        assert agrees(found["expected"], odds / (1 + odds) ** 2)
        assert agrees(found["mean"], 1 / (1 + odds))
        assert agrees(found["deviance"], 2 * mp.log1p(odds))
        assert agrees(found["pearson"], odds)


@pytest.mark.parametrize("eta", [-700.0, -40.0, 20.0])
def test_both_probit_tails_are_reached(eta):
    probit = oracle("bernoulli", "probit")
    with mp.workdps(40):
        hazard = mp.npdf(eta) / mp.ncdf(eta)
        assert agrees(at(probit, eta, 1.0)["gradient"], -hazard)
        assert agrees(at(probit, -eta, 0.0)["gradient"], hazard)


def test_expected_curvature_differs_from_observed_under_a_non_canonical_link():
    found = at(oracle("gamma", "log", phi=1), 0.0, 5.0)
    assert agrees(found["observed"], 5)
    assert agrees(found["expected"], 1)


@pytest.mark.parametrize("power", [1.25, 1.999])
@pytest.mark.parametrize("y", [0.0, 1.0 + 1e-8, 40.0])
def test_a_variance_function_gives_the_tweedie_deviance(power, y):
    found = at(oracle("tweedie", "log", phi=1, power=power), 0.0, y)
    with mp.workdps(60):
        p, y = mp.mpf(power), mp.mpf(y)
        wanted = 2 * (y ** (2 - p) / ((1 - p) * (2 - p)) - y / (1 - p) + 1 / (2 - p))
        assert agrees(found["deviance"], wanted)


def test_the_mean_is_not_claimed_when_the_statistic_is_not_y():
    y, a = sp.symbols("y a")
    pareto = Distribution("pareto", a / y ** (a + 1), y, sp.Interval(1, sp.oo), {a: POSITIVE})
    assert not Oracle(pareto, sp.exp(ETA), {}, REALS).knows_mean
    assert oracle("poisson", "log").knows_mean


def test_softmax_derivatives_match_the_textbook():
    eta = [-300.0, 2.0, 1.0]
    values, _ = categorical(CATALOG["multinomial"], eta, 2)
    with mp.workdps(40):
        p = [mp.exp(x) / mp.fsum(map(mp.exp, eta)) for x in eta]
        hessian = [p[a] * ((a == b) - p[b]) for a in range(3) for b in range(a + 1)]
        assert all(map(agrees, values, [-mp.log(p[2]), p[0], p[1], p[2] - 1, *hessian]))


def logistic(loss):
    """Float64 logistic kernels, with the loss written in some way."""

    def evaluate(eta, y):
        sign = 1 - 2 * y
        return {"loss": loss(eta, y), "gradient": sign / (1 + np.exp(-sign * eta))}

    return evaluate


def stable_loss(eta, y):
    return np.logaddexp(0, (1 - 2 * y) * eta)


@pytest.mark.parametrize(
    ("loss", "accurate"),
    [
        (stable_loss, True),
        (lambda eta, y: stable_loss(eta, y) + 3 * y - 1, False),
        (lambda eta, y: np.logaddexp(0, eta) - y * eta, False),
        (lambda eta, y: stable_loss(eta, y) * (1 + 1e-13), False),
        (lambda eta, y: np.minimum(stable_loss(eta, y), 100), False),
        (lambda eta, y: np.where(eta > 100, np.nan, stable_loss(eta, y)), False),
    ],
    ids=["stable", "term in y", "cancelling", "scaled", "clipped", "nan"],
)
def test_nothing_is_forgiven_in_the_loss(loss, accurate):
    etas = [-700.0, -30.0, -0.5, 2.0, 30.0, 700.0]
    errors = accuracy.worst_errors(oracle("bernoulli", "logit"), logistic(loss), etas, [0.0, 1.0])
    assert errors["gradient"].ulps < 2
    assert (errors["loss"].ulps < 2) if accurate else (errors["loss"].ulps > 16)


def test_the_quick_check_says_where_a_kernel_misses():
    logit = oracle("bernoulli", "logit")
    accuracy.quick_check(logit, logistic(stable_loss), "coin")
    with pytest.raises(DerivationError, match=r"loss of coin is not accurate.* at eta = "):
        accuracy.quick_check(logit, logistic(lambda eta, y: stable_loss(eta, y) * 1.001), "coin")


@pytest.mark.parametrize("eta_range", [REALS, (0.0, math.inf), (-math.inf, 0.0), (0.0, 1.0)])
def test_sampled_predictors_are_valid(eta_range):
    etas = accuracy.sample_etas(eta_range, 700, 40, np.random.default_rng(0))
    assert len(etas) == 40
    assert np.all((eta_range[0] < etas) & (etas < eta_range[1]))
