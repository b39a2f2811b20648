"""Changes to the data that must leave the fit as it is."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

import glmkit

ROWS = 150
seeds = st.integers(0, 10**6)
families = st.sampled_from(["bernoulli", "multinomial", "poisson", "gamma", "gaussian"])


def sample(family, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(ROWS, 3))
    eta = X @ random.uniform(-0.5, 0.5, 3)
    y = {
        "bernoulli": random.random(ROWS) < expit(eta),
        "multinomial": np.digitize(eta + random.logistic(size=ROWS), [-0.7, 0.7]),
        "poisson": random.poisson(np.exp(eta)),
    }.get(family, np.exp(eta) * random.gamma(2, size=ROWS))
    return random, X, y


def assert_same(a, b):
    assert_allclose(a.coef, b.coef, rtol=1e-6, atol=1e-6 * a.se.min())
    assert_allclose(a.se, b.se, rtol=1e-6)
    assert_allclose(
        [a.deviance, a.null_deviance, a.loglik, a.bic],
        [b.deviance, b.null_deviance, b.loglik, b.bic],
    )


@given(families, seeds, st.lists(st.floats(-8, 18), min_size=3, max_size=3), st.floats(-1e6, 1e6))
def test_rescaling_and_shifting_columns(family, seed, powers, shift):
    _, X, y = sample(family, seed)
    scale = 10.0 ** np.array(powers)
    plain, moved = (
        glmkit.fit(X, y, family=family),
        glmkit.fit((X + shift) * scale, y, family=family),
    )
    assert_allclose(moved.coef[1:].T * scale, plain.coef[1:].T, rtol=1e-6, atol=1e-7)
    assert_allclose(moved.se[1:].T * scale, plain.se[1:].T, rtol=1e-6)
    assert_allclose(moved.fitted, plain.fitted, atol=1e-6)


@given(families, seeds)
def test_permuting_rows(family, seed):
    random, X, y = sample(family, seed)
    order = random.permutation(ROWS)
    assert_same(glmkit.fit(X, y, family=family), glmkit.fit(X[order], y[order], family=family))


@given(families, seeds, st.sampled_from(["model", "HC1"]))
def test_repeated_rows_against_frequency(family, seed, cov):
    random, X, y = sample(family, seed)
    counts, weights = random.integers(0, 4, ROWS), random.uniform(0.5, 2, ROWS)
    rows = np.repeat(np.arange(ROWS), counts)
    assert_same(
        glmkit.fit(X, y, family=family, frequency=counts, weights=weights, cov=cov),
        glmkit.fit(X[rows], y[rows], family=family, weights=weights[rows], cov=cov),
    )


@given(families, seeds)
def test_an_offset_against_a_fixed_coefficient(family, seed):
    _, X, y = sample(family, seed)
    whole = glmkit.fit(X, y, family=family)
    offset = np.multiply.outer(X[:, 2], whole.coef[3])
    held = glmkit.fit(X[:, :2], y, family=family, offset=offset)
    assert_allclose(held.coef, whole.coef[:3], atol=1e-7)
    assert_allclose(held.predict(X[:, :2], offset=offset), whole.fitted, atol=1e-7)


@given(seeds)
def test_two_classes_against_bernoulli(seed):
    random, X, y = sample("bernoulli", seed)
    options = {"weights": random.uniform(0, 2, ROWS), "offset": random.normal(size=ROWS)}
    two, one = (
        glmkit.fit(X, y, family=family, **options) for family in ("multinomial", "bernoulli")
    )
    assert_allclose(two.table().to_numpy(), one.table().to_numpy(), rtol=1e-6, atol=1e-9)
    assert_allclose(two.fitted[:, 1], one.fitted, atol=1e-9)
    assert_allclose([two.loglik, two.null_deviance], [one.loglik, one.null_deviance])


@given(seeds)
def test_the_reference_class_only_shifts_the_coefficients(seed):
    _, X, y = sample("multinomial", seed)
    first, last = (glmkit.fit(X, y, family="multinomial", reference=k) for k in (None, 2))
    assert_allclose(last.coef[:, 0], -first.coef[:, 1], atol=1e-7)
    assert_allclose(last.fitted, first.fitted, atol=1e-7)


@pytest.mark.parametrize("shift", [0.0, 2.0**30])
def test_broad_rows_give_the_same_fit_in_either_order(shift):
    random = np.random.default_rng(0)
    X = np.round(random.normal(size=(20_003, 73)) * 1024) / 1024 + shift
    y, weights = X[:, 0] - X[:, -1] > random.logistic(size=len(X)), random.integers(3, size=len(X))
    by_rows, by_columns = (
        glmkit.fit(one, y, family="bernoulli", weights=weights)
        for one in (np.c_[X, X][:, :73], np.asfortranarray(X))
    )
    assert_allclose(by_rows.coef[1:], by_columns.coef[1:], atol=1e-8)
    assert by_rows.iterations == by_columns.iterations
