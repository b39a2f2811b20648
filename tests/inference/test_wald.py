import numpy as np
import pytest
from reference import MODELS, RARE_LEVEL, R, assert_close, assert_same_p, data, fit, housing

import glmkit


@pytest.mark.parametrize("name", MODELS)
def test_table_and_intervals_match_r(name):
    result, expected = fit(name), np.array(R[name]["table"])
    table = result.table(0.9)
    assert list(table) == ["estimate", "se", "statistic", "p", "lower", "upper"]
    for k in (0, 1, 2, 4, 5):
        assert_close(table.iloc[:, k], expected[:, k])
    assert_same_p(table["p"], expected[:, 3])
    assert_close(result.confint(0.9), expected[:, 4:])


def test_exponentiation_changes_only_the_estimate_and_limits():
    expected = np.array(R["exposure"]["table"])
    expected[:, [0, 4, 5]] = np.exp(expected[:, [0, 4, 5]])
    assert_close(fit("exposure").table(0.9, exponentiate=True), expected)


@pytest.mark.parametrize("name", MODELS)
def test_wald_tests_match_car(name):
    result = fit(name)
    _, first, second, *rest = result.coef.index
    tests = [
        (result.wald_test(MODELS[name][2]), "wald_term"),
        (result.wald_test(f"{first} = 2 * {second} + 0.5"), "wald_equation"),
        (result.wald_test(f"`{first}` - 2 * `{second}` = 0.5"), "wald_equation"),
        (result.wald_test([0, 1, -2] + [0] * len(rest), 0.5), "wald_equation"),
    ]
    for test, key in tests:
        assert_close(test.statistic, R[name][key][0])
        assert_same_p(test.p, R[name][key][1])


def test_a_multinomial_term_is_tested_in_every_class():
    result = housing()
    listed = result.wald_test(["Low:Cont[T.Low] = 0", "Medium:Cont[T.Low]"])
    assert listed.df == 2
    assert result.wald_test("Cont") == listed


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [
        ("Wnd = 0", "cannot read"),
        ("", "cannot read"),
        ("Wind * Temp = 1", "cannot read"),
        (["Wind = 0", "2 * Wind = 0"], "rank 1"),
        ([1, 0], "5 finite numbers"),
    ],
)
def test_bad_hypotheses_are_refused(hypothesis, message):
    with pytest.raises(glmkit.InputError, match=message):
        fit("gaussian").wald_test(hypothesis)


def test_a_diverging_coefficient_has_no_wald_test():
    with pytest.warns(glmkit.SeparationWarning):
        result = glmkit.fit(RARE_LEVEL, data("birthwt"), family="bernoulli")
    assert result.table().iloc[-1, 1:].isna().all()
    with pytest.raises(glmkit.InputError, match="no finite estimate"):
        result.wald_test("C(ptl)")
