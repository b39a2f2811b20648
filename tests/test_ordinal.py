"""Ordered responses."""

import numpy as np
import pandas as pd
import pytest
from reference import ROWS, SEVERAL, assert_close, data
from scipy import optimize, special, stats

import glmkit

LEVELS = ["Low", "Medium", "High"]


def homes(formula="Sat ~ Infl + Cont", frame=None, **options):
    options = {"family": "ordinal", "levels": LEVELS, "frequency": "Freq"} | options
    return glmkit.fit(formula, data("housing") if frame is None else frame, **options)


def ratings(rows=150, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2))
    return X, np.digitize(X @ [1.0, -0.5] + random.logistic(size=rows), [-1.5, 0, 1])


def deviance(X, y, coef):
    cuts, eta = np.r_[-np.inf, coef[2:], np.inf], X @ coef[:2]
    shares = special.expit(cuts[y + 1] - eta) - special.expit(cuts[y] - eta)
    return -2 * np.log(np.maximum(shares, 1e-300)).sum()


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_a_fit_and_its_inference_match_r(link):
    fit, wanted = homes(link=link), SEVERAL["ordinal"][link]
    assert list(fit.coef.index[-2:]) == ["cut:Low|Medium", "cut:Medium|High"]
    assert_close([*fit.coef, fit.deviance], [*wanted["coef"], wanted["deviance"]])
    assert_close(fit.se, wanted["se"])
    assert_close(fit.predict(data("housing")[:ROWS])[LEVELS], wanted["probabilities"])
    assert_close(homes(link=link, cov="HC0").se, wanted["hc0"])
    assert_close(homes(link=link, cluster="Type").se, wanted["cluster"])
    ratio = wanted["without"] - wanted["deviance"]
    assert_close(fit.drop_terms().loc["Infl", ["df", "statistic"]], [2, ratio])
    assert_close(glmkit.compare(fit, homes("Sat ~ Cont", link=link)).statistic.iloc[1], ratio)
    assert_close(fit.null_deviance, homes("Sat ~ 1", link=link).deviance)
    assert (fit.df_resid, fit.wald_test("Infl").df) == (1681 - 5, 2)


def test_a_cut_is_tested_against_a_negative_value():
    fit, name = homes(), "cut:Low|Medium"
    wanted = ((fit.coef[name] + 1.5) / fit.se[name]) ** 2
    assert_close(fit.wald_test(f"{name} = -1.5").statistic, wanted)


def test_two_levels_are_a_logistic_regression():
    X, y = ratings()
    fit, binary = glmkit.fit(X, y > 1, family="ordinal"), glmkit.fit(X, y > 1, family="bernoulli")
    assert_close(fit.coef, np.roll(binary.coef, -1) * [1, 1, -1])
    assert_close(
        fit.confint(method="profile")[2:], -binary.confint(method="profile").iloc[:1, ::-1]
    )
    for column, values in binary.predict(X, se=True).items():
        if column in ("estimate", "se"):
            assert_close(fit.predict(X, se=True)[column, True], values)
    assert_close(fit.marginal_effects().xs(True, level="class"), binary.marginal_effects())


def test_profile_limits_are_where_the_deviance_has_risen_by_the_cutoff():
    X, y = ratings()
    fit = glmkit.fit(X, y, family="ordinal")
    for j, limits in enumerate(fit.confint(method="profile").to_numpy()):
        for limit in limits:
            found = optimize.minimize(
                lambda rest, j=j, limit=limit: deviance(X, y, np.insert(rest, j, limit)),
                np.delete(fit.coef, j),
            )
            assert found.fun - fit.deviance == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


def test_the_link_scale_is_the_columns_times_their_coefficients_plus_the_offset():
    X, y = ratings()
    plain = glmkit.fit(X, y, family="ordinal")
    fit = glmkit.fit(X, y, family="ordinal", offset=30 + 2 * X[:, 0], intercept=False)
    assert_close(fit.coef, plain.coef + np.array([-2, 0, 30, 30, 30]))
    assert_close(fit.predict(X, offset=X[:, 1], scale="link"), X @ fit.coef[:2] + X[:, 1])
    se = np.sqrt(np.einsum("ia,ab,ib->i", X, plain.cov[:2, :2], X))
    assert_close(plain.predict(X, scale="link", se=True).se, se)


@pytest.mark.parametrize("rows", [150, 40_000])
def test_timestamps_units_and_constant_columns_change_nothing(rows):
    X, y = ratings(rows)
    X = np.round(X, 2)
    plain = glmkit.fit(X, y, family="ordinal")
    awkward = np.column_stack([1.7e9 + np.rint(100 * X[:, 0]), 1e-12 * X[:, 1], np.full(rows, 7)])
    with pytest.warns(glmkit.AliasingWarning, match="x2"):
        fit = glmkit.fit(awkward, y, family="ordinal")
    assert_close(fit.coef[:2] * [100, 1e-12], plain.coef[:2])
    assert_close(fit.se[:2] * [100, 1e-12], plain.se[:2])
    assert_close(fit.fitted, plain.fitted)
    assert np.isnan(fit.predict(awkward[:1] + np.array([0, 0, 1]))).all()


def test_completely_separated_levels_are_predicted_with_certainty():
    x, y = np.arange(12.0), np.repeat([1, 2, 3, 4], 3)
    with pytest.warns(glmkit.SeparationWarning, match="x0"):
        fit = glmkit.fit(x, y, family="ordinal")
    assert (fit.status, fit.coef[0], fit.deviance) == ("separated", np.inf, 0)
    assert np.array_equal(fit.fitted, np.eye(4)[y - 1])
    assert np.array_equal(fit.classify(x), y)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize(("level", "sign"), [(3, 1), (0, -1)])
def test_a_group_at_one_end_leaves_the_fit_of_the_other_rows(level, sign, link):
    X, y = ratings()
    group = np.arange(len(y)) < 10
    y[group] = level
    with pytest.warns(glmkit.SeparationWarning, match="diverge: x2[.]"):
        fit = glmkit.fit(np.c_[X, group], y, family="ordinal", link=link)
    rest = glmkit.fit(X[~group], y[~group], family="ordinal", link=link)
    assert fit.coef[2] == sign * np.inf
    assert_close(np.delete([fit.coef, fit.se], 2, axis=1), [rest.coef, rest.se])
    assert fit.predict([[0, 0, 1]], scale="link")[0] == sign * np.inf


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_groups_that_share_one_level_send_the_cuts_above_it_to_infinity(link):
    X, y = ratings(300)
    upper = np.arange(len(y)) % 2 == 1
    y = y + 3 * upper
    with pytest.warns(glmkit.SeparationWarning):
        fit = glmkit.fit(np.c_[X, upper], y, family="ordinal", link=link)
    assert np.array_equal(np.isinf(fit.coef), [0, 0, 1, 0, 0, 0, 1, 1, 1])
    assert np.isfinite(fit.se[[0, 1, 3, 4, 5]]).all()
    assert not fit.fitted[upper, :3].any()
    assert_close(-2 * np.log(fit.fitted[np.arange(len(y)), y]).sum(), fit.deviance)


def test_simulated_levels_have_the_fitted_shares_and_residuals_are_normal():
    X, y = ratings(2000)
    fit = glmkit.fit(X, y, family="ordinal", levels=[3, 2, 1, 0])
    draws = fit.simulate(50, seed=0)
    assert_close([(draws == k).mean() for k in fit.classes], fit.fitted.mean(axis=0), 0.02)
    assert stats.kstest(fit.residuals("quantile"), "norm").pvalue > 0.01
    assert_close(fit.residuals("response") + fit.fitted, np.eye(4)[3 - y])


def test_the_order_comes_from_an_ordered_column_and_unused_levels_are_dropped():
    frame = data("housing")
    frame["Sat"] = pd.Categorical(frame.Sat, ["None", *LEVELS], ordered=True)
    assert homes(frame=frame, levels=None).table().equals(homes().table())
    assert homes(levels=["None", *LEVELS]).classes == tuple(LEVELS)
    assert_close(homes(levels=LEVELS[::-1]).coef[:3], -homes().coef[:3])
    assert "Levels: Low < Medium < High" in homes().summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": None}, "text with no order"),
        ({"levels": ["Low", "High"]}, "lacks 'Medium'"),
        ({"levels": [*LEVELS, "Low"]}, "repeats 'Low'"),
        ({"levels": set(LEVELS)}, "must be a list"),
        ({"family": "multinomial"}, "levels= is for the ordinal"),
        ({"reference": "Low"}, "reference= is for the multinomial"),
        ({"dispersion": "~ Cont"}, "no second parameter"),
        ({"cov": "HC3"}, "one linear predictor"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(glmkit.InputError, match=message):
        homes(**options)


def test_a_continuous_response_is_refused():
    with pytest.raises(glmkit.InputError, match="from 2 to 128 levels"):
        glmkit.fit(np.arange(500.0), np.arange(500.0) / 7, family="ordinal")
