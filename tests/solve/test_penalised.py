"""Penalised fits, against their optimality conditions worked out here."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from scipy.special import expit, softmax

import derivations
import glmkit

# The slope in η of half the unit deviance.
SLOPES = {
    "gaussian": lambda eta, y: eta - y[:, None],
    "bernoulli": lambda eta, y: expit(eta) - y[:, None],
    "poisson": lambda eta, y: np.exp(eta) - y[:, None],
    "gamma": lambda eta, y: 1 - y[:, None] * np.exp(-eta),
    "inverse_gaussian": lambda eta, y: np.exp(-eta) - y[:, None] * np.exp(-2 * eta),
    "multinomial": lambda eta, y: softmax(eta, axis=1) - np.eye(eta.shape[1])[y],
}


def respond(random, X, family):
    eta = X[:, :4] @ np.array([0.6, -0.6, 0.4, 0.2])
    if family in ("bernoulli", "multinomial"):
        cuts = [0] if family == "bernoulli" else [-0.6, 0.6]
        return np.digitize(eta + random.logistic(size=len(eta)), cuts)
    return random.poisson(np.exp(eta)) if family == "poisson" else random.gamma(4, np.exp(eta) / 4)


def assert_optimal(
    X,
    y,
    family,
    alpha,
    l1_ratio,
    weights=None,
    standardize=True,
    groups=None,
    bounds=None,
    tolerance=1e-5,
):
    """A proximal gradient step from the fit, over every column, goes nowhere."""
    options = {"weights": weights, "standardize": standardize, "groups": groups, "bounds": bounds}
    fit = glmkit.fit(X, y, family=family, alpha=alpha, l1_ratio=l1_ratio, **options)
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    sd = np.sqrt(shares @ (X * X) - (shares @ X) ** 2)
    unit = (np.where(sd > 0, sd, 1) if standardize else np.ones(len(sd)))[:, None]
    coef = fit.coef.reshape(len(fit.coef), -1)
    pulls = shares[:, None] * SLOPES[family](X @ coef[1:] + coef[0], y)
    b = coef[1:] * unit
    moved = b - X.T @ pulls / unit - alpha * (1 - l1_ratio) * b
    size, threshold = np.abs(moved), alpha * l1_ratio
    if groups is not None:
        size = np.sqrt(np.bincount(groups, (moved**2).sum(axis=1)))[groups, None]
        threshold = threshold * np.sqrt(np.bincount(groups))[groups, None]
    moved *= np.maximum(1 - threshold / np.maximum(size, 1e-300), 0)
    assert_allclose(
        moved if bounds is None else np.clip(moved, bounds[0] * unit, bounds[1] * unit),
        b,
        atol=tolerance * alpha + 1e-7,
    )
    assert_allclose(pulls.sum(axis=0), 0, atol=1e-6)
    return fit


@given(
    family=st.sampled_from(list(SLOPES)),
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(100, 6), (40, 60), (50, 700)]),
    alpha=st.sampled_from([0.2, 0.02]),
    l1_ratio=st.sampled_from([0, 0.5, 1]),
    extra=st.sampled_from(["none", "groups", "bounds"]),
    standardize=st.booleans(),
)
def test_the_optimality_conditions_hold(family, seed, shape, alpha, l1_ratio, extra, standardize):
    random = np.random.default_rng(seed)
    X = random.normal(size=shape) * random.uniform(0.5, 2, shape[1]) + random.normal(
        size=(shape[0], 1)
    )
    options = {
        "groups": {"groups": np.arange(shape[1]) // 3} if l1_ratio else {},
        "bounds": {"bounds": (-0.1, 0.3)},
    }
    y, weights = respond(random, X / 2, family), random.uniform(0, 2, shape[0])
    assert_optimal(X, y, family, alpha, l1_ratio, weights, standardize, **options.get(extra, {}))


@pytest.mark.usefixtures("two_threads")
@pytest.mark.parametrize(
    ("family", "alpha", "l1_ratio"),
    [
        ("bernoulli", 1e-3, 0),
        ("multinomial", 1e-2, 0),
        ("gaussian", 0.02, 0.03),
        ("poisson", 0.03, 1),
    ],
)
def test_many_sparse_columns_with_a_large_mean_among_them(family, alpha, l1_ratio):
    random = np.random.default_rng(1)
    dense = random.normal(size=(4000, 4))
    X = sparse.hstack(
        [dense + np.eye(4)[3] * 50, sparse.random_array((4000, 9000), density=2e-3, rng=1)], "csr"
    )
    assert_optimal(
        sparse.csr_array(X), respond(random, dense, family), family, alpha, l1_ratio, tolerance=1e-3
    )


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_million_columns_take_memory_in_proportion(l1_ratio):
    X = sparse.random_array((2000, 10**6), density=2e-5, rng=0, format="csr")
    X = sparse.hstack([np.random.default_rng(0).normal(size=(2000, 4)), X], "csr")
    y = respond(np.random.default_rng(1), X[:, :4].toarray(), "bernoulli")
    tracemalloc.start()
    assert_optimal(sparse.csr_array(X), y, "bernoulli", 0.05, l1_ratio, tolerance=1e-3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 * 8 * X.shape[1]


@pytest.mark.parametrize(
    "form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.dok_array]
)
@pytest.mark.parametrize("alpha", [0, 0.05])
def test_every_sparse_format_gives_the_dense_fit(form, alpha):
    random = np.random.default_rng(2)
    X = random.poisson(0.4, (200, 5))
    y = respond(random, X, "poisson")
    thin, full = (
        glmkit.fit(given, y, family="poisson", alpha=alpha, l1_ratio=0.5) for given in (form(X), X)
    )
    assert_allclose(thin.table(), full.table(), rtol=1e-6)
    assert_allclose(thin.predict(form(X)), full.fitted, rtol=1e-6)


def test_effects_of_sparse_columns_are_those_of_dense_ones():
    random = np.random.default_rng(2)
    X = random.poisson(0.4, (200, 4))
    y = respond(random, X, "poisson")
    thin, full = (glmkit.fit(form, y, family="poisson") for form in (sparse.csr_array(X), X))
    assert_allclose(thin.marginal_effects(), full.marginal_effects(), rtol=1e-6)


def test_a_sparse_timestamp_is_not_taken_for_a_constant():
    random = np.random.default_rng(2)
    X = random.normal(size=(200, 4))
    y, X = respond(random, X, "multinomial"), X * 1000 + 1.7e9
    thin, full = (
        glmkit.fit(form, y, family="multinomial", alpha=0.01) for form in (sparse.csr_array(X), X)
    )
    assert_allclose(thin.coef, full.coef, rtol=1e-4)


def test_a_multinomial_model_without_an_intercept():
    X = np.random.default_rng(2).normal(size=(60, 3))
    fit = glmkit.fit(
        X, X.argmax(axis=1), family="multinomial", alpha=0.7, intercept=False, standardize=False
    )
    assert_allclose(
        X.T @ (np.eye(3)[X.argmax(axis=1)] - fit.fitted) / 60, 0.7 * fit.coef, atol=1e-7
    )


def test_a_nan_in_a_sparse_matrix_is_located():
    X = sparse.coo_array(([1, 2, np.nan], ([0, 1, 3], [0, 1, 1])), (4, 2))
    with pytest.raises(glmkit.InputError, match="row 3 of column 1"):
        glmkit.fit(X, [1, 2, 3, 4], family="poisson", alpha=1)


def test_a_tall_fit_that_starts_from_a_sample():
    random = np.random.default_rng(3)
    X = random.normal(size=(200_000, 12))
    assert_optimal(X, respond(random, X, "bernoulli"), "bernoulli", 1e-3, 0.5, tolerance=1e-3)


def test_a_slight_lasso_on_a_raw_polynomial_is_solved_exactly():
    x = np.linspace(10, 20, 50)
    X, y = np.vander(x, 5)[:, :4], np.sin(x / 2)
    fit = glmkit.fit(X, y, family="gaussian", alpha=1e-8, l1_ratio=1)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    exact = np.linalg.solve(Z.T @ Z, Z.T @ y - 50 * 1e-8 * np.sign(fit.coef[1:]))
    assert_allclose(fit.coef[1:] * X.std(axis=0), exact, rtol=1e-5)


def test_standardising_makes_the_units_irrelevant():
    random = np.random.default_rng(4)
    X, units = random.normal(size=(80, 4)), np.array([1e-8, 1e15, 1e3, 1])
    y, options = (
        respond(random, X, "bernoulli"),
        {"family": "bernoulli", "alpha": 0.02, "l1_ratio": 0.5},
    )
    moved = glmkit.fit(np.c_[X * units + [0, 0, 1.7e9, 0], np.full(80, 0.1)], y, **options)
    assert_allclose(moved.coef[1:], [*(glmkit.fit(X, y, **options).coef[1:] / units), 0], rtol=1e-5)


def test_bounds_alone_give_nonnegative_least_squares():
    random = np.random.default_rng(5)
    X, y = random.normal(size=(30, 6)), random.normal(size=30)
    fit = glmkit.fit(X, y, family="gaussian", intercept=False, bounds=(0, None))
    assert_allclose(fit.coef, optimize.nnls(X, y)[0], atol=1e-9)


def test_terms_are_named_in_factors_groups_and_bounds():
    random = np.random.default_rng(6)
    table = pd.DataFrame(
        {
            "g": random.choice(list("abcd"), 300),
            "h": random.choice(list("uvw"), 300),
            "x": random.normal(size=300),
            "z": random.normal(size=300),
        }
    )
    table["y"] = random.poisson(np.exp(1.5 * (table.g == "b") - table.z))
    options = {"groups": True, "penalty_factor": {"x": 0}, "bounds": {"z": (-0.5, None)}}
    coef = glmkit.fit(
        "y ~ g + h + x + z", table, family="poisson", alpha=0.5, l1_ratio=1, **options
    ).coef
    assert_array_equal(coef != 0, [1, 1, 1, 1, 0, 0, 1, 1])
    assert coef["z"] == -0.5


def test_a_derived_family_takes_a_penalty():
    y, scale = sp.symbols("y scale")
    positive = sp.Interval.open(0, sp.oo)
    rayleigh = derivations.derive(
        y / scale**2 * sp.exp(-(y**2) / (2 * scale**2)),
        y,
        support=positive,
        params={scale: positive},
    )
    random = np.random.default_rng(7)
    X = random.normal(size=(100, 5))
    data, options = random.rayleigh(np.exp(X[:, 0] / 2)), {"l1_ratio": 1}
    ours = glmkit.fit(X, data, family=rayleigh, link={"scale": "log"}, alpha=0.2, **options)
    # Half its square is exponential, with a mean of scale².
    twin = glmkit.fit(X, data**2 / 2, family="exponential", alpha=0.1, **options)
    assert_allclose(2 * ours.coef, twin.coef, rtol=1e-5)


def test_an_unpenalised_column_can_still_separate():
    X, y = np.c_[[0, 0, 0, 0, 1, 1], [1, 2, 3, 4, 5, 6]], [1, 2, 2, 5, 0, 0]
    with pytest.warns(glmkit.SeparationWarning, match="x0"):
        fit = glmkit.fit(
            X, y, family="poisson", alpha=0.4, penalty_factor=[0, 1], standardize=False
        )
    rest = glmkit.fit(X[:4, 1], y[:4], family="poisson", alpha=0.6, standardize=False)
    assert_allclose(fit.coef, [rest.coef[0], -np.inf, rest.coef[1]])


def test_a_response_that_never_varies():
    with pytest.warns(glmkit.SeparationWarning):
        assert_array_equal(
            glmkit.fit([1, 2, 3], [1, 1, 1], family="bernoulli", alpha=1).coef, [np.inf, 0]
        )
    assert_allclose(
        glmkit.fit([1, 2, 3], [4, 4, 4], family="gaussian", alpha=1).coef, [4, 0], atol=1e-15
    )


def test_a_penalised_optimum_on_the_boundary():
    x, y = np.arange(6.0), np.array([0, 0, 1, 3, 6, 9])
    with pytest.warns(glmkit.BoundaryWarning):
        fit = glmkit.fit(
            x, y, family="poisson", link="identity", alpha=0.1, l1_ratio=1, standardize=False
        )
    assert_allclose(fit.coef, [0, y.sum() / (x.sum() + 0.6)], atol=1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": [1, 2]}, "glmkit.path"),
        ({"l1_ratio": 2}, "l1_ratio must be"),
        ({"groups": True}, "l1_ratio > 0"),
        ({"groups": [1], "l1_ratio": 1}, "each of the 2 columns"),
        ({"groups": [1, 1], "l1_ratio": 1, "bounds": (0, 1)}, "cannot have bounds"),
        ({"penalty_factor": [1, -1]}, "not negative"),
        ({"penalty_factor": {"x2": 1}}, "unknown term"),
        ({"penalty_factor": [1, 2], "alpha": 0}, "need alpha > 0"),
        ({"bounds": (1, 0)}, "x0 allow nothing"),
        ({"bounds": 3}, "bounds must be"),
        ({"cov": "HC1"}, "robust"),
        ({"firth": True}, "firth"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(glmkit.InputError, match=message):
        glmkit.fit(
            [[1, 2], [3, 1], [0, 0]], [1, 2, 3], **{"family": "poisson", "alpha": 1} | options
        )


@pytest.mark.parametrize(
    "ask",
    [
        lambda f: f.wald_test("x0"),
        lambda f: f.confint(method="profile"),
        lambda f: f.drop_terms(),
        lambda f: f.leverage(),
        lambda f: f.predict([1], se=True),
    ],
)
def test_a_penalised_fit_offers_no_tests(ask):
    fit = glmkit.fit([1, 2, 3], [1, 2, 4], family="poisson", alpha=1)
    assert fit.se is None
    with pytest.raises(glmkit.InputError, match="penalised"):
        ask(fit)


@pytest.mark.parametrize("formed", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_a_loss_that_is_not_convex_reaches_its_optimum(seed, formed, monkeypatch):
    if not formed:
        monkeypatch.setattr("glmkit.solve.penalised.objective.LARGEST_MATRIX", 0)
    random, alpha = np.random.default_rng(seed), 1e-4
    X = random.normal(size=(60, 5))
    sign, Z = np.sign(X[:, 0] - X[:, 1] + random.normal(size=60)), np.c_[np.ones(60), X]

    def gradient(coef):
        margin = sign * (Z @ coef)
        pulls = sign / (1 + margin**2) / np.arctan2(1, -margin)
        return alpha * np.r_[0, coef[1:]] - Z.T @ pulls / 60

    options = {"family": "bernoulli", "link": "cauchit", "standardize": False}
    coef = glmkit.fit(X, sign > 0, alpha=alpha, **options).coef
    exact = optimize.root(gradient, coef, tol=1e-13).x
    assert_allclose(coef, exact, rtol=1e-5, atol=1e-6 * np.abs(exact).max())
