"""The negative binomial with θ estimated."""

import numpy as np
import pytest
from reference import ROWS, SEVERAL, assert_close, data
from scipy import optimize, stats

import glmkit

R = SEVERAL["negative_binomial"]


def days(formula="Days ~ Eth + Sex + Age", **options):
    return glmkit.fit(formula, data("quine"), family="negative_binomial", **options)


def test_theta_its_error_and_what_follows_match_r():
    fit = days()
    assert_close([fit.constants["theta"], fit.constants_se["theta"]], [R["theta"], R["theta_se"]])
    assert "Theta: 1.2507 (se 0.1571)" in fit.summary()
    assert_close(fit.residuals()[:ROWS], R["deviance_residuals"])
    assert_close(fit.predict(data("quine")[:ROWS], se=True)[["estimate", "se"]], R["predicted"])
    assert_close(days(cov="HC3").se, R["hc3"])
    assert_close(days(cluster="Age").se, R["cluster"])


def test_nested_fits_are_compared_each_at_its_own_theta():
    assert_close(glmkit.compare(days(), days("Days ~ Eth + Sex")).statistic.iloc[1], R["ratio"])
    with pytest.raises(glmkit.InputError, match="share a family"):
        glmkit.compare(days(), glmkit.fit("Days ~ Eth", data("quine"), family="poisson"))


@pytest.mark.parametrize("kind", ["weights", "frequency"])
def test_weights_multiply_the_likelihood_as_in_r(kind):
    fit, wanted = days(**{kind: 1 + np.arange(1, 147) % 3}), R["weighted"]
    assert_close(fit.coef, wanted["coef"])
    assert_close(fit.constants_se["theta"], wanted["theta_se"])
    assert_close([fit.constants["theta"], fit.loglik], [wanted["theta"], wanted["loglik"]])


def test_theta_by_group_matches_vgam():
    fit, wanted = days("Days ~ Sex", dispersion="~ Eth"), SEVERAL["theta_by_group"]
    assert_close(fit.coef.iloc[[0, 2, 1, 3]], wanted["coef"])
    assert_close(fit.loglik, wanted["loglik"])


@pytest.mark.parametrize("rows", [30, 30_000])
@pytest.mark.parametrize("link", ["log", "sqrt"])
def test_underdispersed_counts_give_the_poisson_limit(rows, link):
    random = np.random.default_rng(0)
    x = random.uniform(size=rows)
    y = random.binomial(8, 0.4 + 0.4 * x)
    with pytest.warns(glmkit.BoundaryWarning, match="Poisson") as caught:
        fit = glmkit.fit(x, y, family="negative_binomial", link=link)
    poisson = glmkit.fit(x, y, family="poisson", link=link)
    assert (len(caught), fit.status, fit.family) == (1, "boundary", "negative_binomial")
    assert fit.constants == {"theta": np.inf}
    assert_close([*fit.coef, *fit.se, fit.aic], [*poisson.coef, *poisson.se, poisson.aic + 2])


@pytest.mark.filterwarnings("ignore::glmkit.BoundaryWarning")
@pytest.mark.parametrize("seed", range(12))
def test_poisson_counts_reach_the_limit_exactly_when_their_variance_is_below_their_mean(seed):
    y = np.random.default_rng(seed).poisson(3 * 10 ** (seed % 3), 200)
    fit = glmkit.fit("y ~ 1", {"y": y}, family="negative_binomial")
    assert (fit.status == "boundary") == (y.var() <= y.mean())
    if fit.status == "converged":

        def loss(log_theta):
            theta = np.exp(log_theta)
            return -stats.nbinom.logpmf(y, theta, theta / (theta + y.mean())).sum()

        best = optimize.minimize_scalar(loss, bounds=(0, 14))
        assert fit.loglik == pytest.approx(-best.fun, abs=1e-6)


@pytest.mark.parametrize("steady", ["a", "b"])
def test_one_underdispersed_group_is_poisson_and_the_other_keeps_its_theta(steady):
    random, g = np.random.default_rng(1), np.repeat(["a", "b"], 100)
    y = np.where(g == steady, random.binomial(6, 0.6, 200), random.negative_binomial(2, 0.3, 200))
    with pytest.warns(glmkit.BoundaryWarning, match=r"dispersion:g\[T.b\]"):
        fit = glmkit.fit("y ~ g", {"y": y, "g": g}, family="negative_binomial", dispersion="~ g")
    rest = glmkit.fit("y ~ 1", {"y": y[g != steady]}, family="negative_binomial")
    poisson = glmkit.fit("y ~ 1", {"y": y[g == steady]}, family="poisson")
    assert fit.status == "boundary"
    assert_close(fit.loglik, rest.loglik + poisson.loglik)
    new = {"g": [steady, "ab".replace(steady, "")]}
    assert_close(np.exp(fit.predict(new, scale="dispersion")), [np.inf, rest.constants["theta"]])
    assert_close(fit.predict(new, scale="variance")[0], y[g == steady].mean())
    assert np.isfinite([fit.residuals(), fit.residuals("quantile"), fit.simulate()[0]]).all()


@pytest.mark.parametrize("dispersion", [None, "~ Age"])
def test_a_level_of_zeros_leaves_the_fit_of_the_other_rows(dispersion):
    frame = data("quine")
    frame.loc[frame.Age == "F3", "Days"] = 0
    options = {"family": "negative_binomial", "dispersion": dispersion}
    with pytest.warns(glmkit.SeparationWarning, match=r"Age\[T.F3\]"):
        fit = glmkit.fit("Days ~ Eth + Age", frame, **options)
    rest = glmkit.fit("Days ~ Eth + Age", frame[frame.Age != "F3"], **options)
    assert fit.coef["Age[T.F3]"] == -np.inf
    assert_close(fit.table().loc[rest.coef.index], rest.table())
    assert_close(fit.loglik, rest.loglik)


def test_zeros_that_the_mean_cannot_reach_send_their_theta_to_zero():
    frame = data("quine").assign(odd=np.arange(146) % 10 == 0)
    frame.loc[frame.odd, "Days"] = 0
    with pytest.warns(glmkit.BoundaryWarning, match="dispersion:odd"):
        fit = glmkit.fit("Days ~ Eth", frame, family="negative_binomial", dispersion="~ odd")
    rest = glmkit.fit("Days ~ Eth", frame[~frame.odd], family="negative_binomial")
    assert_close(fit.coef, [*rest.coef, np.log(rest.constants["theta"]), -np.inf])


def test_counts_that_are_overdispersed_only_given_their_offset_do_not_stay_at_the_limit():
    random = np.random.default_rng(0)
    y, offset = random.binomial(5, 0.5, 300), random.uniform(0, 3, 300)
    fit = glmkit.fit("y ~ 1", {"y": y}, family="negative_binomial", offset=offset)
    for factor in (0.99, 1.01):
        near = glmkit.family("negative_binomial", theta=factor * fit.constants["theta"])
        assert glmkit.fit("y ~ 1", {"y": y}, family=near, offset=offset).loglik < fit.loglik


def test_counts_that_are_all_zero_are_separated():
    with pytest.warns(glmkit.GlmkitWarning):
        fit = glmkit.fit(np.arange(9.0), np.zeros(9), family="negative_binomial")
    assert (fit.status, fit.coef[0]) == ("separated", -np.inf)


def test_timestamps_and_aliased_columns_leave_theta_alone():
    frame = data("birthwt").assign(t=lambda d: 1.7e9 + d.age, twice=lambda d: 2 * d.age)
    plain = glmkit.fit("ftv ~ age", frame, family="negative_binomial")
    with pytest.warns(glmkit.AliasingWarning, match="twice") as caught:
        fit = glmkit.fit("ftv ~ t + twice", frame, family="negative_binomial")
    assert len(caught) == 1
    assert_close([fit.coef["t"], fit.se["t"]], [plain.coef["age"], plain.se["age"]])
    assert_close(fit.constants_se["theta"], plain.constants_se["theta"])


def test_simulation_with_weights_follows_the_model_that_was_fitted():
    y = np.random.default_rng(0).negative_binomial(2, 0.3, 4000)
    fit = glmkit.fit(np.zeros((4000, 0)), y, family="negative_binomial", weights=5)
    mean, theta = np.exp(fit.coef[0]), fit.constants["theta"]
    assert fit.simulate(20, seed=0).var() == pytest.approx(mean + mean**2 / theta, rel=0.05)
