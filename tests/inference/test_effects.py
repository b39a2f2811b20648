import numpy as np
import polars as pl
import pytest
from reference import MODELS, RARE_LEVEL, R, assert_close, data, fit, housing

import glmkit

BOTH = ["estimate", "se"]


@pytest.mark.parametrize("name", MODELS)
def test_marginal_effects_match_r(name):
    table = fit(name).marginal_effects()
    for variable, expected in R[name]["effects"].items():
        assert_close(table.loc[variable, BOTH], expected)


@pytest.mark.parametrize("name", MODELS)
def test_adjusted_predictions_match_r(name):
    result = fit(name)
    for variable, expected in R[name]["adjusted"].items():
        assert_close(result.adjusted_predictions(variable)[BOTH], expected)


def test_multinomial_effects_match_r():
    assert_close(housing().marginal_effects("Cont")[BOTH], R["multinomial"]["effects"])


def test_polars_and_arrays_give_the_same_effects():
    frame = data("birthwt")
    formula, X = "low ~ age + smoke + lwt", frame[["age", "smoke", "lwt"]].to_numpy(float)
    expected = glmkit.fit(formula, frame, family="bernoulli", offset=frame.ui).marginal_effects()
    for inputs in [(formula, pl.from_pandas(frame)), (X, frame.low.to_numpy())]:
        result = glmkit.fit(*inputs, family="bernoulli", offset=frame.ui.to_numpy())
        assert_close(result.marginal_effects(), expected)


def test_a_grid_of_settings_can_fix_the_exposure():
    result = fit("exposure")
    cell = {"Group": ">2l", "Age": ["<25", ">35"], "Holders": 1}
    assert_close(result.adjusted_predictions(cell)[BOTH], result.predict(cell, se=True)[BOTH])


def test_rows_without_weight_do_not_count():
    frame = data("quine").assign(w=lambda d: d.index % 3)
    kept = fit("quasi", frame[frame.w > 0], weights="w")
    assert_close(fit("quasi", frame, weights="w").marginal_effects(), kept.marginal_effects())


@pytest.mark.parametrize("term", ["x", "log(x)"])
def test_slopes_hold_over_many_orders_of_magnitude(term):
    random = np.random.default_rng(1)
    x = np.exp(random.normal(0, 4, 500))
    x[0] = 1e-14 if term == "x" else x[0]
    result = glmkit.fit(
        f"y ~ {term}", {"x": x, "y": random.normal(size=500) + x}, family="gaussian"
    )
    expected = result.table()[BOTH].iloc[1] * (1 if term == "x" else np.mean(1 / x))
    assert_close(result.marginal_effects()[BOTH].iloc[0], expected)


def test_a_jump_has_no_slope():
    result = glmkit.fit("low ~ age + I(age >= 30)", data("birthwt"), family="bernoulli")
    with pytest.warns(glmkit.GlmkitWarning, match="no slope at some values of age"):
        assert result.marginal_effects().isna().all(axis=None)


def test_variables_that_cannot_move_apart_have_no_effect():
    frame = data("birthwt").assign(kg=lambda d: d.lwt * 0.4536)
    with pytest.warns(glmkit.AliasingWarning):
        table = glmkit.fit("low ~ age + lwt + kg", frame, family="bernoulli").marginal_effects()
    assert table["estimate"].isna().tolist() == [False, True, True]


def test_a_separated_level_predicts_its_limit():
    with pytest.warns(glmkit.SeparationWarning):
        result = glmkit.fit(RARE_LEVEL, data("birthwt"), family="bernoulli")
    table = result.adjusted_predictions("ptl")
    assert table.loc[3, "estimate"] == 0
    assert table["se"].isna().tolist() == [False, False, False, True]
    assert np.isfinite(result.marginal_effects("lwt")).all(axis=None)


def test_without_a_covariance_there_are_only_estimates():
    table = fit("quasi", cov=None).marginal_effects("Eth")
    assert_close(table["estimate"], [R["quasi"]["effects"]["Eth"][0][0]])
    assert table["se"].isna().all()


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ("Agee", "Did you mean 'Age'"),
        ({"Agee": "F1"}, "Did you mean 'Age'"),
        ({"Age": "F9"}, "F9"),
        ({"Age": []}, "combinations"),
    ],
)
def test_bad_settings_are_refused(at, message):
    with pytest.raises(glmkit.InputError, match=message):
        fit("quasi").adjusted_predictions(at)
