"""What `fit` accepts as arrays, and how it refuses the rest."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glmkit

X = np.array([[1, 4], [2, 1], [3, 5], [4, 2], [5, 7], [6, 3], [7, 2], [8, 6]], float)
Y = np.array([0, 1, 0, 0, 1, 1, 0, 1])


def spoilt(array, place, value):
    copy = np.array(array, object if value is None else float)
    copy[place] = value
    return copy


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (Y.astype(bool), (False, True)),
        (Y + 1, (1, 2)),
        (2.0 * Y - 1, (-1, 1)),
        (np.where(Y, "yes", "no"), ("no", "yes")),
        (np.where(Y, "yes", "no").tolist(), ("no", "yes")),
        (pd.Categorical(np.where(Y, "ill", "well"), ["well", "unknown", "ill"]), ("well", "ill")),
        (pd.Categorical(Y, [1, 0]), (0, 1)),
        (pd.Series(Y, dtype="Int8"), (0, 1)),
        (pl.Series(np.where(Y, "b", "a")), ("a", "b")),
        (Y[:, None], (0, 1)),
    ],
)
def test_any_two_labels_give_the_same_fit(labels, classes):
    fit, plain = (glmkit.fit(X, y, family="bernoulli") for y in (labels, Y))
    assert fit.classes == classes
    assert_array_equal(fit.coef, plain.coef)
    assert_array_equal(fit.classify(X), np.array(classes)[plain.classify(X)])


@pytest.mark.parametrize(
    "form", [X.tolist(), X.astype(int), X.astype(">f8"), X.astype(np.float16), X.astype(object)]
)
def test_any_numbers_will_do_for_x(form):
    assert_array_equal(
        glmkit.fit(form, Y, family="bernoulli").coef, glmkit.fit(X, Y, family="bernoulli").coef
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": spoilt(X, (3, 1), np.nan)}, "X must be finite.*row 3 of column 1 is NaN"),
        ({"X": spoilt(X, (5, 0), -np.inf)}, "row 5 of column 0 is -inf"),
        ({"X": spoilt(X, (2, 0), None)}, "row 2 of column 0 is NaN"),
        ({"X": np.ma.masked_equal(X, 7)}, "row 4 of column 1"),
        ({"X": spoilt(X, (0, 0), np.nan), "weights": np.arange(8)}, "row 0 of column 0"),
        ({"X": X.astype(str)}, "X must be an array of real numbers: it holds text"),
        ({"X": X + 1j}, "complex"),
        ({"X": X[..., None]}, r"shape is \(8, 2, 1\)"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"X": X[:, :0], "intercept": False}, "nothing to fit"),
        ({"y": Y[:5]}, "y has 5 rows, but X has 8"),
        ({"y": X}, "y must have one value a row"),
        ({"y": spoilt(Y, 2, np.nan)}, "y must be finite.*row 2 is NaN"),
        ({"y": ["a", None, *"ababab"]}, "y must not be missing, but row 1"),
        ({"y": np.arange(8) % 3}, "has 3: 0, 1, 2.*multinomial"),
        ({"y": ["yes"] * 8}, "has 1: 'yes'"),
        ({"y": Y / 2}, "row 1 is 0.5.*binomial"),
        ({"y": X[:, 0] * 1.1, "family": "multinomial"}, "y must be labels"),
        ({"y": list("abababab"), "family": "poisson"}, "must be numbers"),
        ({"y": Y * 3, "family": "binomial"}, "row 1 is 3"),
        ({"y": Y * 3, "family": "binomial", "trials": np.full(8, 2)}, "between 0 and the trials"),
        ({"y": -Y, "family": "poisson", "weights": np.arange(8) > 1}, "row 4 is -1"),
        ({"trials": np.ones(8)}, "trials= is for the binomial"),
        ({"weights": spoilt(np.ones(8), 6, -2)}, "weights must not be negative, but row 6 is -2"),
        ({"frequency": np.zeros(8)}, "no row has any weight: check frequency"),
        ({"weights": 1e-70}, "largest value of weights is 1e-70"),
        ({"y": Y * 1e99, "family": "gaussian"}, "largest value of y is 1e.99"),
        ({"X": pd.Series(X[:, 0]), "y": pd.Series(Y)[::-1]}, "y has the index .* in another order"),
        ({"weights": "w"}, "names a column"),
        ({"offset": spoilt(Y, 1, -np.inf)}, "offset must be finite.*row 1"),
        ({"offset": X}, "offset must have one value a row"),
        ({"family": "multinomial", "reference": 5}, "not one of the classes"),
        ({"reference": 0}, "reference= is for the multinomial"),
        ({"family": "bernouli"}, "'bernoulli'"),
        ({"cov": "robust"}, "cov must be one of"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, message):
    options = {"X": X, "y": Y, "family": "bernoulli"} | changes
    with pytest.raises(glmkit.InputError, match=message):
        glmkit.fit(options.pop("X"), options.pop("y"), **options)


def test_one_number_stands_for_every_row():
    each = glmkit.fit(X, 2 * Y, family="binomial", trials=np.full(8, 3))
    table = {"y": 2 * Y, "a": X[:, 0], "b": X[:, 1]}
    assert_array_equal(glmkit.fit(X, 2 * Y, family="binomial", trials=3).coef, each.coef)
    assert_allclose(glmkit.fit("y ~ a + b", table, family="binomial", trials=3).coef, each.coef)


def test_one_nan_is_found_among_many_rows():
    many = np.tile(X, (50_000, 1))
    many[333_333, 1] = np.nan
    with pytest.raises(glmkit.InputError, match="row 333333 of column 1"):
        glmkit.fit(many, np.tile(Y, 50_000), family="bernoulli")


@pytest.mark.parametrize("family", ["gamma", "multinomial"])
def test_a_row_without_weight_may_hold_any_finite_values(family):
    wild = glmkit.fit(
        np.r_[X, [[1e200, -1e200]]], np.r_[Y + 1, -7], family=family, weights=np.arange(9) < 8
    )
    plain = glmkit.fit(X, Y + 1, family=family)
    assert_allclose(wild.table(), plain.table(), rtol=1e-7)
    assert (wild.n, wild.loglik) == (8, pytest.approx(plain.loglik))
