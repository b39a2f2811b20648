import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmkit

random = np.random.default_rng(0)
Z = random.normal(size=(50, 3))
COUNTS = random.poisson(np.exp(Z[:, 0] / 2 + 1))
START = 1.7e9 + 1e5 * Z[:, 0]

ALIASED = {
    "a copy": (Z, Z[:, 0]),
    "zeros": (Z, np.zeros(50)),
    "a constant": (Z, np.full(50, 0.1)),
    "a constant up to rounding": (Z, (Z[:, 0] + 0.7) - Z[:, 0]),
    "other units": (Z, Z[:, 1] * 1.8e12 + 32),
    "a duration": (np.c_[START, START + 60 * Z[:, 1]], 60 * Z[:, 1]),
}


@pytest.mark.parametrize("repeats", [1, 10_000])
@pytest.mark.parametrize("kind", ALIASED)
def test_the_later_column_is_dropped(kind, repeats):
    X, extra = (values.repeat(repeats, axis=0) for values in ALIASED[kind])
    y = COUNTS.repeat(repeats)
    with pytest.warns(glmkit.AliasingWarning, match=f"NaN: x{X.shape[1]}"):
        fit = glmkit.fit(np.c_[X, extra], y, family="poisson")
    without = glmkit.fit(X, y, family="poisson")
    assert (fit.status, fit.rank, fit.df_resid) == ("converged", without.rank, without.df_resid)
    assert_allclose(fit.coef, [*without.coef, np.nan], rtol=1e-6)
    assert_allclose(fit.se, [*without.se, np.nan], rtol=1e-6)
    assert_allclose(fit.predict(np.c_[X, extra]), without.fitted, rtol=1e-6)


@pytest.mark.parametrize("repeats", [1, 10_000])
def test_an_ill_conditioned_column_is_kept(repeats):
    X = np.c_[Z[:, 0], Z[:, 0] + 1e-11 * Z[:, 1]].repeat(repeats, axis=0)
    fit = glmkit.fit(X, COUNTS.repeat(repeats), family="poisson")
    plain = glmkit.fit(Z[:, :2], COUNTS, family="poisson")
    assert fit.rank == 3
    assert fit.coef[2] == pytest.approx(plain.coef[2] * 1e11, rel=1e-3)


def test_more_columns_than_rows():
    X = random.normal(size=(6, 40))
    with pytest.warns(glmkit.AliasingWarning, match="and 25 more"):
        fit = glmkit.fit(X, Z[:6, 0], family="gaussian")
    assert (fit.rank, fit.df_resid) == (6, 0)
    assert_allclose(fit.predict(X), Z[:6, 0])
    assert np.isnan(fit.predict(X + np.eye(6, 40))).all()


def test_an_empty_cell_is_predicted_as_nan():
    table = pd.DataFrame({"a": list("uuvvuu"), "b": list("sssstt"), "y": [1, 2, 3, 4, 5, 7]})
    with pytest.warns(glmkit.AliasingWarning):
        fit = glmkit.fit("y ~ a * b", table, family="poisson")
    assert_allclose(fit.predict({"a": list("uvuv"), "b": list("sstt")}), [1.5, 3.5, 6, np.nan])


def test_a_column_seen_only_in_rows_without_weight_is_aliased():
    X, weights = np.c_[Z, np.arange(50) < 3], 1.0 * (np.arange(50) >= 3)
    with pytest.warns(glmkit.AliasingWarning, match="x3"):
        fit = glmkit.fit(X, COUNTS, family="poisson", weights=weights)
    assert_allclose(fit.coef[:4], glmkit.fit(Z[3:], COUNTS[3:], family="poisson").coef)


def test_nothing_but_zeros_leaves_nothing_to_estimate():
    with pytest.warns(glmkit.AliasingWarning):
        fit = glmkit.fit(np.zeros(4), [1, 2, 0, 1], family="poisson", intercept=False)
    assert fit.rank == 0
    assert_allclose(fit.fitted, 1)
