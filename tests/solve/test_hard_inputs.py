"""Awkward data with an ordinary answer, against mpmath."""

import exact
import numpy as np
import pytest
from scipy.special import expit

import glmkit

ROWS = 40
MODELS = [
    ("bernoulli", "logit"),
    ("bernoulli", "probit"),
    ("poisson", "log"),
    ("gamma", "log"),
    ("gaussian", "identity"),
]


def respond(random, family, eta):
    if family == "bernoulli":
        return 1.0 * (random.random(len(eta)) < expit(eta))
    if family == "poisson":
        return 1.0 * random.poisson(np.exp(eta + 1))
    if family == "gaussian":
        return np.exp(eta) + random.normal(0, 0.2, len(eta))
    return np.exp(eta) * random.gamma(3, 1 / 3, len(eta))


def sample(family, seed=0):
    random = np.random.default_rng(seed)
    Z = random.normal(size=(ROWS, 3))
    return random, Z, respond(random, family, Z @ [0.5, -0.4, 0.2])


def check(X, y, family, link, **options):
    fit = glmkit.fit(X, y, family=family, link=link, **options)
    assert fit.status == "converged"
    exact.assert_promise(fit.coef, fit.se, *exact.solve(X, y, family, link, fit.coef, **options))
    return fit


DESIGNS = {
    "units from 1e-8 to 1e18": lambda Z: Z * [1e-8, 1e18, 1],
    "timestamps in nanoseconds": lambda Z: Z * [6e13, 1, 1] + [1.7e18, 0, 0],
    "a cubic in years": lambda Z: np.vander(np.rint(2000 + 9 * Z[:, 0]), 4)[:, :3],
    "columns that differ by 1e-7": lambda Z: np.c_[Z[:, :2], Z[:, 0] + 1e-7 * Z[:, 2]],
    "a column that is nearly constant": lambda Z: Z * [1, 1e-7, 1] + [0, 1, 0],
}


@pytest.mark.parametrize(("family", "link"), MODELS)
@pytest.mark.parametrize("design", DESIGNS)
def test_any_units_give_the_promised_accuracy(design, family, link):
    _, Z, y = sample(family)
    check(DESIGNS[design](Z), y, family, link)


@pytest.mark.parametrize("size", [1e-15, 1e15])
@pytest.mark.parametrize(
    ("family", "link"),
    [
        ("gaussian", "identity"),
        ("gaussian", "log"),
        ("gamma", "inverse"),
        ("gamma", "identity"),
        ("inverse_gaussian", "inverse_squared"),
        ("poisson", "log"),
    ],
)
def test_huge_and_tiny_responses(family, link, size):
    _, Z, y = sample("gamma", seed=1)
    check(Z, y * size, family, link)


@pytest.mark.parametrize(("family", "link"), MODELS[2:])
@pytest.mark.parametrize("powers", [(-20, -19), (19, 20), (-9, 9)])
def test_huge_tiny_and_uneven_weights(family, link, powers):
    random, Z, y = sample(family, seed=2)
    check(Z, y, family, link, weights=10 ** random.uniform(*powers, ROWS))


@pytest.mark.parametrize(("family", "link"), MODELS[:4])
@pytest.mark.parametrize("offset", [lambda Z: Z[:, 1] - 900, lambda Z: 300 * Z[:, 0]])
def test_large_offsets(family, link, offset):
    _, Z, y = sample(family, seed=3)
    check(Z, y, family, link, offset=offset(Z))


def test_groups_whose_means_differ_by_twenty_orders():
    _, Z, y = sample("gamma", seed=4)
    group = np.arange(ROWS) % 2
    check(np.c_[group, Z[:, 0]], y * np.where(group, 1e12, 1e-8), "gamma", "log")


@pytest.mark.parametrize("seed", range(8))
def test_a_slope_with_no_top_does_not_displace_a_peak(seed):
    # The inverse Gaussian's loss levels off as a mean grows, so far starts can climb for ever.
    random = np.random.default_rng(seed)
    X = np.c_[random.random(30) < 0.2, random.normal(size=30)]
    y = random.gamma(0.3, size=30)
    fit = glmkit.fit(X, y, family="inverse_gaussian")
    scores = (y - fit.fitted) / fit.fitted / fit.fitted
    design = np.c_[np.ones(30), X]
    assert (np.abs(scores @ design) < 1e-5 * (np.abs(scores) @ np.abs(design))).all()


def test_a_restricted_link_finds_a_valid_start_without_an_intercept():
    x = np.arange(1.0, 9)
    X, y = np.c_[x, 9 - x], np.array([1, 0, 2, 1, 5, 9, 14, 30])
    offset = np.where(x == 4, -50.0, 0.0)
    fit = glmkit.fit(X, y, family="poisson", link="identity", intercept=False, offset=offset)
    assert fit.fitted.min() > 0
    np.testing.assert_allclose(X.T @ (y / fit.fitted - 1), 0, atol=1e-6)


def test_no_valid_start_is_an_error_that_says_so():
    with pytest.raises(glmkit.ConvergenceError, match="valid mean"):
        glmkit.fit([-1, 1, 2], [1, 2, 3], family="poisson", link="identity", intercept=False)


@pytest.mark.parametrize(
    ("family", "link"), [("poisson", "log"), ("gamma", "log"), ("gaussian", "log")]
)
def test_a_perfect_fit(family, link):
    Z = sample(family)[1]
    fit = glmkit.fit(Z, np.exp(Z @ [1, 0, -2]), family=family, link=link)
    np.testing.assert_allclose(fit.coef, [0, 1, 0, -2], atol=1e-12)
    assert fit.deviance < 1e-20


@pytest.mark.parametrize("seed", range(6))
def test_the_higher_of_two_peaks_is_found(seed):
    random = np.random.default_rng(seed)
    x = np.append(random.normal(size=40), 10 ** random.uniform(1.5, 3.5))
    y = np.append(random.random(40) < expit(3 * x[:-1]), 0)
    a, b = np.meshgrid(np.linspace(-3, 3, 121), np.sinh(np.linspace(-6, 6, 601)) / 10)
    eta = (a[..., None] + b[..., None] * x) * (2 * y - 1)
    best_on_a_grid = np.log(np.arctan2(1, -eta) / np.pi).sum(axis=-1).max()
    assert glmkit.fit(x, y, family="bernoulli", link="cauchit").loglik >= best_on_a_grid


@pytest.mark.usefixtures("two_threads")
@pytest.mark.parametrize("cov", ["model", None])
@pytest.mark.parametrize(("family", "link"), MODELS)
@pytest.mark.parametrize("trouble", ["sorted", "rare column", "timestamps", "collinear"])
def test_a_million_rows_that_mislead_a_sample(trouble, family, link, cov):
    random, Z, y = sample(family, seed=5)
    counts = random.integers(10_000, 40_000, ROWS)
    if trouble == "rare column":
        Z[:, 2], counts[:10], y[:2] = np.arange(ROWS) < 10, 3, y.max()
    X = {
        "timestamps": DESIGNS["a cubic in years"],
        "collinear": DESIGNS["columns that differ by 1e-7"],
    }.get(trouble, np.asarray)(Z)
    rows = np.repeat(np.arange(ROWS), counts)
    rows = (
        rows[np.argsort(y[rows], kind="stable")]
        if trouble == "sorted"
        else random.permutation(rows)
    )
    fit = glmkit.fit(X[rows], y[rows], family=family, link=link, cov=cov)
    assert fit.status == "converged"
    exact.assert_promise(
        fit.coef, fit.se, *exact.solve(X, y, family, link, fit.coef, frequency=counts)
    )


def test_rows_that_a_sample_misses_do_not_spoil_the_start():
    random = np.random.default_rng(0)
    x = np.sort(random.normal(size=5000))
    X, y = np.polynomial.hermite_e.hermevander(x, 8)[:, 1:], random.poisson(np.exp(x / 2))
    fit, order = glmkit.fit(X, y, family="poisson"), random.permutation(len(x))
    shuffled = glmkit.fit(X[order], y[order], family="poisson")
    assert (np.abs(fit.coef - shuffled.coef) <= 1e-6 * (np.abs(fit.coef) + fit.se)).all()
    assert fit.iterations < 15


def test_weights_that_are_zero_at_regular_intervals():
    y, weights = np.arange(10_000.0), np.arange(10_000) % 5
    fit = glmkit.fit(np.empty((len(y), 0)), y, family="gaussian", weights=weights)
    assert fit.coef[0] == pytest.approx(np.average(y, weights=weights))


def test_five_events_in_a_million_rows():
    Z = sample("bernoulli")[1][:, :2]
    y, counts = 1.0 * (np.arange(ROWS) < 5), np.where(np.arange(ROWS) < 5, 1, 30_000)
    fit = glmkit.fit(Z.repeat(counts, axis=0), y.repeat(counts), family="bernoulli")
    exact.assert_promise(
        fit.coef, fit.se, *exact.solve(Z, y, "bernoulli", "logit", fit.coef, frequency=counts)
    )
