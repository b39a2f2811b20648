import numpy as np
import pytest
from reference import MODELS, RARE_LEVEL, R, assert_close, assert_same_p, data, fit, housing

import glmkit


@pytest.mark.parametrize("name", MODELS)
def test_comparison_matches_anova(name):
    row = glmkit.compare(fit(name), fit(name, last_term=False)).iloc[-1]
    assert_close(row[["df", "statistic"]], R[name]["anova"][:2])
    assert_same_p(row["p"], R[name]["anova"][2])


@pytest.mark.parametrize("name", MODELS)
def test_dropping_terms_matches_drop1(name):
    table, expected = fit(name).drop_terms(), np.array(R[name]["drop1"])
    for k, column in enumerate(["df", "deviance", "statistic"]):
        assert_close(table[column], expected[:, k])
    assert_same_p(table["p"], expected[:, 3])


@pytest.mark.parametrize("name", ["logistic", "trials", "exposure", "gaussian"])
def test_a_dropped_term_has_the_aic_of_its_own_fit(name):
    assert_close(fit(name).drop_terms()["aic"], R[name]["drop1_aic"], 1e-9)


def test_multinomial_likelihood_ratio_matches_vgam():
    expected = [4, *R["multinomial"]["lr"]]
    compared = glmkit.compare(housing("Sat ~ Cont"), housing(reference="Low"))
    assert_close(compared.iloc[1][["df", "statistic"]], expected)
    assert_close(housing().drop_terms().loc["Infl", ["df", "statistic"]], expected)


def test_nesting_is_a_matter_of_spans_and_survives_separation():
    line = glmkit.fit("low ~ lwt + I(ptl + 1e6)", data("birthwt"), family="bernoulli")
    with pytest.warns(glmkit.SeparationWarning):
        levels = glmkit.fit(RARE_LEVEL, data("birthwt"), family="bernoulli")
    row = glmkit.compare(line, levels).iloc[1]
    assert_close(row[["df", "statistic"]], [2, line.deviance - levels.deviance])


def test_an_offset_is_nested_in_its_own_column():
    free = glmkit.fit("Claims ~ log(Holders) + Group + Age", data("exposure"), family="poisson")
    assert glmkit.compare(fit("exposure"), free)["df"].iloc[1] == 1


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("Ozone ~ Wind", {}, r"different rows \(116 and 111"),
        ("log(Ozone) ~ Solar.R", {}, "responses or weights differ"),
        ("Ozone ~ Solar.R", {"weights": "Day"}, "responses or weights differ"),
        ("Ozone ~ Solar.R + Day", {}, "not nested"),
        ("Ozone ~ Solar.R + offset(Day)", {}, "not nested"),
        ("Ozone ~ Solar.R", {"link": "log"}, "share a family and link"),
        ("Ozone ~ Solar.R", {"cov": "HC0"}, "trusts the likelihood"),
    ],
)
def test_fits_that_cannot_be_compared_are_refused(formula, options, message):
    small = glmkit.fit(formula, data("gaussian"), family="gaussian", **options)
    with pytest.raises(glmkit.InputError, match=message):
        glmkit.compare(small, fit("gaussian"))


def test_as_many_rows_are_not_the_same_rows():
    rows = {"y": [1, 1, 2, 0, 4], "a": [None, 1, 2, 3, 5], "b": [1, None, 2, 3, 5]}
    fits = [glmkit.fit(f"y ~ {name}", rows, family="poisson") for name in "ab"]
    with pytest.raises(glmkit.InputError, match="different rows"):
        glmkit.compare(*fits)


def test_firth_fits_are_refused():
    with pytest.raises(glmkit.InputError, match="Firth"):
        fit("logistic", firth=True).drop_terms()
