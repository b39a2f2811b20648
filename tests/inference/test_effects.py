import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import MODELS, RARE_LEVEL, R, assert_close, data, fit, housing

import glmkit
from glmkit.inference.main_effects import MainEffects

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


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "gaussian", "multinomial"])
def test_with_one_variable_an_adjusted_interval_is_that_of_the_prediction(family):
    result, cell = glmkit.fit("low ~ lwt", data("birthwt"), family=family), {"lwt": [60, 400]}
    adjusted, plain = result.adjusted_predictions(cell), result.predict(cell, se=True)
    for end in ("lower", "upper"):
        assert_close(adjusted[end], plain[end].to_numpy().ravel())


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


def mixed_table(rows=600, levels=4):
    random = np.random.default_rng(0)
    x, z, g = random.normal(size=rows), random.uniform(1, 2, rows), np.arange(rows) % levels
    mean = 4 + 0.3 * x + z + np.sin(g)
    return {
        "x": x,
        "z": z,
        "g": g,
        "h": random.choice(list("uvw"), rows),
        "flag": random.random(rows) < 0.4,
        "bit": random.integers(2, size=rows),
        "w": random.integers(3, size=rows),
        "amount": random.gamma(20, mean / 20),
        "yes": random.random(rows) < mean / 15,
        "kind": random.binomial(2, mean / 12),
    }


def assert_shortcut_agrees(monkeypatch, result, *questions):
    quick = [ask(result) for ask in questions]
    monkeypatch.setattr(MainEffects, "terms", {})
    for table, ask in zip(quick, questions, strict=True):
        pd.testing.assert_frame_equal(table[BOTH], ask(result)[BOTH], rtol=1e-7, atol=0)


@pytest.mark.parametrize(
    ("response", "options"),
    [
        *(("yes", {"family": "bernoulli", "link": link}) for link in ("logit", "cloglog", "log")),
        *(("amount", {"family": "gamma", "link": link}) for link in ("identity", "inverse")),
        *(
            (f"I(amount * {unit})", {"family": "gaussian", "link": "inverse"})
            for unit in (1e-9, 1e9)
        ),
        ("amount", {"family": "poisson", "weights": "w", "offset": "z"}),
        ("kind", {"family": "multinomial", "reference": 1}),
        ("kind", {"family": "multinomial", "alpha": 0.01}),
    ],
)
@pytest.mark.parametrize("terms", ["x + z + C(g, Sum) + h + flag + bit", "0 + h + x + z * bit"])
def test_main_effects_agree_with_encoding_again(response, options, terms, monkeypatch):
    assert_shortcut_agrees(
        monkeypatch,
        glmkit.fit(f"{response} ~ {terms}", mixed_table(), **options),
        lambda result: result.marginal_effects(),
        lambda result: result.adjusted_predictions({"h": ["w", "u"], "x": [-1, 0.5]}),
        lambda result: result.adjusted_predictions({"h": "v"}),
    )


@pytest.mark.parametrize(("response", "family"), [("yes", "bernoulli"), ("amount", "gamma")])
def test_many_levels_need_few_predictions(response, family, monkeypatch):
    result = glmkit.fit(f"{response} ~ x + C(g)", mixed_table(9000, 150), family=family)
    asked, shifted = [], MainEffects._shifted

    def counting(self, eta, shifts):
        asked.append(shifts.shape[1])
        return shifted(self, eta, shifts)

    monkeypatch.setattr(MainEffects, "_shifted", counting)
    assert_shortcut_agrees(monkeypatch, result, lambda result: result.marginal_effects("g"))
    assert 0 < sum(asked) < 50


def test_a_grid_across_a_pole_is_not_interpolated(monkeypatch):
    result = glmkit.fit("amount ~ x + z", mixed_table(), family="gaussian", link="inverse")
    grid = {"x": np.linspace(-40, 40, 150)}
    assert_shortcut_agrees(monkeypatch, result, lambda result: result.adjusted_predictions(grid))


@pytest.mark.parametrize("formula", ["y ~ C(when) + x", "y ~ C(when) * x"])
@pytest.mark.parametrize(
    "moments",
    [
        pd.to_datetime(["2020-01-05", "2020-02-01", "2021-01-01"]),
        pd.Timestamp("2020-01-05") + pd.to_timedelta([0, 1, 10**14]),
        pd.to_timedelta(["-1h", "0s", "2 days"]),
    ],
)
def test_a_factor_of_dates_has_the_effects_of_any_other_labels(formula, moments):
    random = np.random.default_rng(0)
    codes, rest = np.arange(60) % 3, {"x": random.normal(size=60), "y": random.poisson(2, 60)}
    dated, plain = (
        glmkit.fit(formula, rest | {"when": when}, family="poisson")
        for when in (moments[codes], codes)
    )
    assert_close(dated.marginal_effects(), plain.marginal_effects().to_numpy())
    assert_close(dated.adjusted_predictions("when"), plain.adjusted_predictions("when").to_numpy())
    with pytest.raises(glmkit.InputError, match="held dates"):
        dated.predict({"when": ["soon"], "x": [0.0]})
