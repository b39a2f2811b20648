import numpy as np
import pytest
from reference import MODELS, RARE_LEVEL, R, assert_close, data, fit
from scipy import optimize, stats

import glmkit

CUTOFF = stats.chi2.ppf(0.95, 1)


@pytest.mark.parametrize("name", MODELS)
def test_profile_intervals_match_r(name):
    assert_close(fit(name).table(interval="profile")[["lower", "upper"]], R[name]["profile"])


def test_a_profile_needs_no_covariance_and_no_particular_units():
    frame = data("gaussian").assign(Ozone=lambda d: d.Ozone * 1e-12)
    limits = fit("gaussian", frame, cov=None).confint(method="profile")
    assert_close(limits * 1e12, R["gaussian"]["profile"])


def test_a_diverging_coefficient_is_bounded_on_one_side():
    with pytest.warns(glmkit.SeparationWarning):
        result = glmkit.fit(RARE_LEVEL, data("birthwt"), family="bernoulli")
    limits = result.confint(method="profile", terms="C(ptl)[T.3]")
    assert_close(limits, [[-np.inf, *R["separated"]["upper"]]])


@pytest.mark.parametrize("cov", ["model", None])
def test_firth_profiles_the_penalised_likelihood(cov):
    result = glmkit.fit(RARE_LEVEL, data("birthwt"), family="bernoulli", firth=True, cov=cov)
    assert_close(result.coef, np.array(R["firth"]["table"])[:, 0])
    assert_close(result.confint(method="profile"), R["firth"]["profile"])


def test_a_lone_intercept_has_the_interval_of_a_proportion():
    def excess(eta):
        loglik = stats.binom.logpmf(3, 10, [0.3, stats.logistic.cdf(eta)])
        return 2 * (loglik[0] - loglik[1]) - CUTOFF

    result = glmkit.fit("y ~ 1", {"y": [1] * 3 + [0] * 7}, family="bernoulli")
    expected = [optimize.brentq(excess, *ends) for ends in [(-9, -0.85), (-0.85, 9)]]
    assert_close(result.confint(method="profile"), [expected])


def test_two_classes_profile_as_a_logistic_model_does():
    result = fit("logistic", family="multinomial")
    assert_close(result.confint(method="profile"), R["logistic"]["profile"])


def test_three_classes_profile_as_their_log_odds_do():
    frame = data("housing")
    options = {"frequency": "Freq"}
    three = glmkit.fit("Sat ~ Cont", frame, family="multinomial", **options)
    two = glmkit.fit("Sat ~ Cont", frame[frame.Sat != "Medium"], family="bernoulli", **options)
    assert_close(three.confint(method="profile")[:2], two.confint(method="profile"))


def test_an_interval_stops_at_the_boundary():
    rows = {"y": [0, 0, 0, 0, 3, 5], "g": list("aaaabb")}
    with pytest.warns(glmkit.BoundaryWarning):
        result = glmkit.fit("y ~ 0 + g", rows, family="poisson", link="identity")
    assert_close(result.confint(method="profile", terms="g[a]"), [[0, CUTOFF / 8]])


def test_an_aliased_column_has_no_interval_and_changes_no_other():
    formula = "Ozone ~ Solar.R + Wind + Temp + I(2 * Wind) + Wind:Temp"
    with pytest.warns(glmkit.AliasingWarning):
        result = glmkit.fit(formula, data("gaussian"), family="gaussian")
    expected = np.insert(R["gaussian"]["profile"], 4, np.nan, axis=0)
    assert_close(result.confint(method="profile"), expected)


def test_robust_fits_are_refused():
    with pytest.raises(glmkit.InputError, match="HC1"):
        fit("exposure", cov="HC1").confint(method="profile")
