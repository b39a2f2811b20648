import numpy as np
import pandas as pd
import pytest
from reference import assert_close, data, fit, housing

import glmkit

READERS = {
    "fitted": lambda result: result.fitted,
    "residuals": lambda result: result.residuals(),
    "leverage": lambda result: result.leverage(),
    "simulate": lambda result: result.simulate(seed=0),
    "profile": lambda result: result.confint(method="profile"),
    "drop_terms": lambda result: result.drop_terms(),
    "effects": lambda result: result.marginal_effects(),
    "summary": lambda result: result.summary().text(),
}


def columns():
    random = np.random.default_rng(0)
    numbers = {name: random.uniform(1, 2, 60) for name in ("x", "logged", "shift", "w")}
    whole = {name: random.integers(1, 4, 60) for name in ("y", "count", "level")}
    return numbers | whole


@pytest.mark.parametrize("column", columns())
@pytest.mark.parametrize("table", [dict, lambda arrays: pd.DataFrame(arrays, copy=False)])
def test_an_edited_column_raises_or_changes_nothing(table, column):
    arrays = columns()
    formula = "y ~ x + log(logged) + count + C(level) + offset(shift)"
    before, after = (
        glmkit.fit(formula, table(one), family="poisson", weights="w")
        for one in (columns(), arrays)
    )
    arrays[column][:] = arrays[column][::-1].copy()
    refused = set()
    for name, read in READERS.items():
        try:
            assert np.array_equal(read(after), read(before)), name
        except glmkit.DataChangedError:
            refused.add(name)
    assert "summary" not in refused
    assert ("effects" in refused) == (column not in ("y", "w"))


@pytest.mark.parametrize("column", ["x", "count", "level"])
def test_effects_notice_an_edit_where_every_variable_is_a_main_effect(column):
    arrays = columns()
    result = glmkit.fit("y ~ x + count + C(level)", arrays, family="poisson")
    result.marginal_effects()
    arrays[column][7] = arrays[column][7] % 3 + 1
    with pytest.raises(glmkit.DataChangedError):
        result.marginal_effects()


@pytest.mark.parametrize("reader", ["fitted", "residuals", "cooks_distance"])
def test_one_edit_is_noticed_among_rows_that_threads_share(reader):
    random = np.random.default_rng(0)
    X, (weights, offset) = random.normal(size=(100_001, 3)), random.random((2, 100_001))
    y = random.poisson(2, len(X))
    result = glmkit.fit(X, y, family="poisson", weights=weights, offset=offset)
    assert_close(np.square(result.residuals()).sum(), result.deviance)
    X[-1, 1] = np.nextafter(X[-1, 1], 9)
    with pytest.raises(glmkit.DataChangedError):
        getattr(result, reader)()


@pytest.mark.parametrize("value", [-1.0, np.nan, np.inf])
@pytest.mark.filterwarnings("ignore::glmkit.GlmkitWarning")
def test_an_edit_that_the_formula_cannot_take_is_still_an_edit(value):
    arrays = columns()
    result = glmkit.fit("y ~ log(x)", arrays, family="poisson")
    arrays["x"][3] = value
    with pytest.raises(glmkit.DataChangedError):
        result.marginal_effects()


@pytest.mark.parametrize("reader", [name for name in READERS if name != "summary"])
def test_an_edited_array_is_noticed_even_in_a_row_without_weight(reader):
    arrays = columns()
    result = glmkit.fit(arrays["x"], arrays["y"], family="poisson", weights=np.arange(60))
    arrays["x"][0] += 1
    with pytest.raises(glmkit.DataChangedError):
        READERS[reader](result)


def test_values_for_each_row_keep_the_index_of_the_complete_rows():
    frame = data("gaussian").set_index("rownames")
    result = fit("gaussian", frame)
    assert result.fitted.index.equals(frame.dropna().index)
    assert_close(result.fitted + result.residuals("response"), frame.dropna()["Ozone"])


def test_arrays_give_arrays_that_are_the_callers_to_change():
    arrays = columns()
    result = glmkit.fit(arrays["x"], arrays["y"], family="poisson")
    for name in ("coef", "se", "cov", "fitted"):
        values = getattr(result, name)
        assert type(values) is np.ndarray
        values[:] = 0
        assert getattr(result, name).all()


def test_classes_label_the_coefficients_and_predictions():
    result, frame = housing(), data("housing")
    assert list(result.coef) == ["Low", "Medium"]
    assert result.classify(frame).tolist() == result.predict(frame).idxmax(axis=1).tolist()


def test_what_needs_a_covariance_says_so():
    result = fit("exposure", cov=None)
    assert result.se is None
    assert result.cov is None
    for ask in (result.confint, result.leverage, lambda: result.wald_test("Age")):
        with pytest.raises(glmkit.InputError, match="cov=None"):
            ask()
