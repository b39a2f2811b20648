import numpy as np
import pytest
from reference import MODELS, ROWS, R, assert_close, data, fit, housing
from scipy import special, stats

import glmkit


@pytest.mark.parametrize("scale", ["link", "response"])
@pytest.mark.parametrize("name", MODELS)
def test_predictions_and_errors_match_r(name, scale):
    table = fit(name).predict(data(name).dropna()[:ROWS], scale=scale, se=True)
    expected = np.array(R[name]["predict"][scale])
    assert_close(table["estimate"], expected[:, 0])
    assert_close(table["se"], expected[:, 1])


def test_the_interval_of_a_mean_is_that_of_its_predictor():
    eta, se = np.array(R["logistic"]["predict"]["link"]).T[:, :, None]
    table = fit("logistic").predict(data("logistic")[:ROWS], se=True, level=0.8)
    assert_close(table[["lower", "upper"]], special.expit(eta + se * stats.norm.ppf([0.1, 0.9])))


def test_class_probabilities_have_delta_method_errors():
    row = housing().predict(data("housing")[:1], se=True).iloc[0]
    assert_close(np.c_[row["estimate"], row["se"]], R["multinomial"]["predict"])
    assert ((row["lower"] < row["estimate"]) & (row["estimate"] < row["upper"])).all()


def test_an_incomplete_row_keeps_its_place():
    frame = data("gaussian").set_index("rownames")
    table = fit("gaussian").predict(frame, se=True)
    assert table.index.equals(frame.index)
    assert table.isna().all(axis=1).equals(frame["Solar.R"].isna())


def test_a_certain_prediction_has_a_certain_interval():
    result = glmkit.fit(np.arange(6.0), [0, 0, 1, 0, 1, 1], family="bernoulli")
    assert result.predict([-1e4], se=True).iloc[0][["estimate", "se", "lower"]].tolist() == [0] * 3


@pytest.mark.parametrize("se", [False, True])
def test_no_rows_give_no_predictions(se):
    assert len(fit("exposure").predict(data("exposure")[:0], se=se)) == 0
