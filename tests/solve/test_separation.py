import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.special import expit

import glmkit


def separated(*arguments, match=None, **options):
    with pytest.warns(glmkit.SeparationWarning, match=match) as caught:
        fit = glmkit.fit(*arguments, **options)
    assert fit.status == "separated"
    assert len(caught) == 1
    return fit


def with_a_pure_level(rows, pure, seed=0):
    random = np.random.default_rng(seed)
    X = np.c_[random.normal(size=(rows, 2)), np.arange(rows) < pure]
    y = 1.0 * (random.random(rows) < expit(X[:, 0]))
    y[:pure] = 0
    return X, y


@pytest.mark.parametrize(
    ("family", "link"),
    [*(("bernoulli", k) for k in ("logit", "probit", "cloglog", "cauchit")), ("poisson", "log")],
)
@pytest.mark.parametrize("rows", [60, 300_000])
def test_the_limit_is_the_fit_to_the_other_rows(family, link, rows):
    X, y = with_a_pure_level(rows, pure=7)
    fit = separated(X, y, family=family, link=link, match="x2.*firth=True")
    rest = glmkit.fit(X[7:, :2], y[7:], family=family, link=link)
    assert_allclose(fit.coef, [*rest.coef, -np.inf], rtol=1e-6, atol=1e-8)
    assert_allclose(fit.se, [*rest.se, np.nan], rtol=1e-6)
    assert_array_equal(np.sign(fit.direction), [0, 0, 0, -1])
    assert_allclose(fit.fitted, np.r_[np.zeros(7), rest.fitted], atol=1e-7)
    assert fit.loglik == pytest.approx(rest.loglik)


@pytest.mark.parametrize("rows", [30, 100_000])
@pytest.mark.parametrize("units", [(1, 0), (1e-8, 0), (1e3, 1.7e9)])
def test_complete_separation_still_classifies(rows, units):
    X = np.random.default_rng(1).normal(size=(rows, 3))
    y, X = X[:, 0] - X[:, 1] > 0.3, X * units[0] + units[1]
    fit = separated(X, y, family="bernoulli")
    assert_array_equal(fit.coef[1:3], [np.inf, -np.inf])
    assert np.isnan(fit.coef[3]) or rows < 1000
    assert_array_equal(fit.classify(X), y)
    assert fit.deviance == 0


def test_epoch_milliseconds_are_separated_by_one_millisecond():
    x = 1.7e12 + np.arange(10)
    assert_array_equal(separated(x, x > x[4], family="bernoulli").fitted, x > x[4])


def test_a_column_that_separation_does_not_need_is_undetermined():
    x = np.repeat([-3, -2, 2, 3], 2)
    fit = separated(np.c_[x, [1, -1] * 4], x > 0, family="bernoulli")
    assert fit.coef[1] == np.inf
    assert np.isnan(fit.coef[2])


def test_rows_tied_on_the_boundary_keep_their_own_share():
    fit = separated([1, 2, 3, 3, 3, 4, 5], [0, 0, 0, 1, 1, 1, 1], family="bernoulli")
    assert_array_equal(fit.coef, [-np.inf, np.inf])
    assert_allclose(fit.predict([2.9, 3, 3.1]), [0, 2 / 3, 1])


def test_a_reference_level_with_no_events_sends_every_level_to_infinity():
    table = pd.DataFrame(
        {"g": list("aabbcc") * 2, "x": np.arange(12.0), "y": [0, 0, 1, 2, 3, 1] * 2}
    )
    fit = separated("y ~ g + x", table, family="poisson")
    rest = glmkit.fit("y ~ g + x", table[table.g != "a"], family="poisson")
    assert_allclose(fit.coef, [-np.inf, np.inf, np.inf, rest.coef["x"]], atol=1e-9)
    assert_allclose(fit.fitted[table.g != "a"], rest.fitted)


@pytest.mark.parametrize("absent", ["a", "c"])
def test_a_class_absent_from_one_level_leaves_the_others_estimated(absent):
    counts = pd.DataFrame({"g": list("uuuvvv"), "y": list("abcabc"), "n": [5, 3, 2, 4, 6, 7]})
    counts = counts[(counts.g == "u") | (counts.y != absent)]
    fit = separated("y ~ g", counts, family="multinomial", frequency="n")
    shares = pd.crosstab(counts.g, counts.y, counts.n, aggfunc="sum", normalize="index")
    assert_allclose(fit.predict({"g": ["u", "v"]}), shares, atol=1e-9)
    assert_allclose(fit.coef.loc["Intercept"], np.log([3 / 5, 2 / 5]))
    assert_allclose(fit.se.loc["Intercept"], np.sqrt([1 / 3 + 1 / 5, 1 / 2 + 1 / 5]))


@pytest.mark.parametrize(
    ("family", "y"), [("bernoulli", 1), ("poisson", 0), ("zero_truncated_poisson", 1)]
)
def test_a_response_that_never_varies(family, y):
    fit = separated(np.arange(5.0), np.full(5, y), family=family)
    assert_allclose(fit.fitted, y)


@pytest.mark.parametrize("options", [{"weights": 1e-25}, {"offset": -300.0}])
def test_separated_rows_are_found_however_little_they_pull(options):
    X, y = with_a_pure_level(60, pure=7)
    rows = {name: np.where(X[:, 2], value, 1.0) for name, value in options.items()}
    assert separated(X, y, family="bernoulli", **rows).coef[3] == -np.inf


def test_separation_and_aliasing_together():
    X, y = with_a_pure_level(60, pure=7)
    with pytest.warns(glmkit.GlmkitWarning) as caught:
        fit = glmkit.fit(np.c_[X, X[:, 0] + X[:, 2]], y, family="bernoulli")
    assert [w.category for w in caught] == [glmkit.AliasingWarning, glmkit.SeparationWarning]
    assert_array_equal(fit.coef[3:], [-np.inf, np.nan])


@pytest.mark.parametrize("overlap", [1e-3, 1e-9])
def test_the_slightest_overlap_is_not_separation(overlap):
    x, y = np.r_[-5:0, overlap, -overlap, 1:6], np.r_[[0] * 6, [1] * 6]
    fit = glmkit.fit(x, y, family="bernoulli")
    assert fit.status == "converged"
    assert (y - fit.fitted) @ x == pytest.approx(0, abs=1e-5 * overlap)


@pytest.mark.filterwarnings("ignore::glmkit.GlmkitWarning")
@given(seed=st.integers(0, 10**6), rows=st.integers(6, 30), classes=st.integers(2, 4))
def test_the_status_agrees_with_a_linear_program(seed, rows, classes):
    random = np.random.default_rng(seed)
    X = random.integers(-2, 3, (rows, 2))
    y = np.r_[
        np.arange(classes),
        np.clip(X[classes:, 0] + random.integers(0, 3, rows - classes), 0, classes - 1),
    ]
    unit = np.eye(classes)
    margins = np.array(
        [np.kron(unit[k] - other, [1, *x]) for x, k in zip(X, y, strict=True) for other in unit]
    )
    best = linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1))
    fit = glmkit.fit(X, y, family="multinomial")
    assert (fit.status == "separated") == (-best.fun > 1e-6)
    # In the limit too, the likelihood equations hold.
    assert_allclose(np.c_[np.ones(rows), X].T @ (unit[y] - fit.fitted), 0, atol=1e-6)
