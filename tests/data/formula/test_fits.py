import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from formulaic import model_matrix
from numpy.testing import assert_allclose, assert_array_equal

import glmkit
from glmkit.errors import InputError

TERMS = "a * x + C(k, Sum) + flag + poly(z, 2):b"
FORMULA = f"y ~ {TERMS} + offset(log(z))"


def test_a_coded_fit_is_the_dense_fit(frame):
    X = model_matrix(TERMS, frame)
    poisson = sm.families.Poisson()
    expected = sm.GLM(frame.y, pd.DataFrame(X), poisson, offset=np.log(frame.z)).fit(tol=1e-12)
    fit = glmkit.fit(FORMULA, frame, family="poisson")
    assert list(fit.coef.index) == list(X.columns)
    assert (abs(fit.coef - expected.params) <= 1e-6 * (abs(expected.params) + expected.bse)).all()
    assert_allclose(fit.se, expected.bse, rtol=1e-5)
    assert_allclose(fit.predict(frame.drop(columns="y")), expected.mu, rtol=1e-5)


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame.astype(object).set_axis([0] * len(frame)),
        lambda frame: frame.astype({"a": "category", "b": "category"}),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        pl.from_pandas,
        pa.Table.from_pandas,
    ],
)
def test_the_fit_and_its_predictions_are_the_same_in_every_form(form, frame):
    frame.loc[2, "a"] = frame.loc[5, "x"] = None
    options = {"family": "poisson", "weights": "z", "cov": "cluster", "cluster": "c"}
    expected, fit = (
        glmkit.fit(FORMULA, frame, **options),
        glmkit.fit(FORMULA, form(frame), **options),
    )
    assert fit.n == len(frame) - 2
    pd.testing.assert_frame_equal(fit.table(), expected.table(), check_exact=True)
    predicted = np.asarray(fit.predict(form(frame)))
    assert_array_equal(np.flatnonzero(np.isnan(predicted)), [2, 5])
    assert_array_equal(predicted, expected.predict(frame))


def test_predictions_for_an_unseen_level(frame):
    fit = glmkit.fit("y ~ a + x", frame, family="poisson")
    new = {"a": ["west", "east"], "x": 1}
    with pytest.raises(InputError, match="column 'a' has the level 'west'"):
        fit.predict(new)
    assert_array_equal(np.isnan(fit.predict(new, unseen="nan")), [True, False])
    west, east = fit.predict(new, unseen="reference")
    assert west == east


def test_a_data_frame_as_x_is_the_formula_of_main_effects(frame):
    fit = glmkit.fit(frame[["x", "a", "flag"]], frame.b, family="bernoulli")
    expected = glmkit.fit("b ~ x + a + flag", frame, family="bernoulli")
    pd.testing.assert_series_equal(fit.coef, expected.coef)


def test_the_caller_s_functions_are_found(frame):
    def double(x):
        return 2 * x

    slope = glmkit.fit("y ~ x", frame, family="gaussian").coef["x"]
    fit = glmkit.fit("y ~ double(x)", frame, family="gaussian")
    assert fit.coef["double(x)"] == pytest.approx(slope / 2)
