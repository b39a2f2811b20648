import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glmkit.data.formula import learn
from glmkit.errors import InputError


@pytest.mark.parametrize(
    "name", ["a b", "yield", "Solar.R", "2x", "a~b", "it's", "f(x)", "µ", "C", "log", "np", "a:b"]
)
def test_backticks_quote_any_name(name):
    data = {"y": [1, 2, 3], name: [1.0, 2, 4], f"{name} 2": [1.0, 1, 4]}
    formula = (
        f"`{name}` ~ `{name} 2` + log(`{name}` + `{name} 2`) + np.sqrt(`{name}`) + C(`{name}`)"
    )
    encoder, encoded = learn(formula, data)
    assert (encoder.response_name, encoder.names[1]) == (name, f"{name} 2")
    assert_allclose(encoded.parts[1], np.log([2, 3, 8]))
    assert_allclose(encoded.parts[2], np.sqrt([1, 2, 4]))


def test_r_s_dotted_names_need_no_backticks():
    encoder, _ = learn("y ~ Solar.R + log(Solar.R)", {"y": [1, 2], "Solar.R": [1, 2]})
    assert encoder.names == ("Intercept", "Solar.R", "log(Solar.R)")


def test_the_dot_leaves_out_the_response_and_named_extras(frame):
    data = frame[["y", "x", "z", "k"]]
    encoder, _ = learn("log(y + 1) ~ .", data, extras={"weights": "z"}, second="~ . - x")
    assert encoder.names == ("Intercept", "x", "k")
    assert encoder.second_names == ("Intercept", "k")
    assert encoder.from_dict(encoder.to_dict()).encode(data[["k", "x"]]).rows == len(data)


@pytest.mark.parametrize("formula", ["y~-1+x", "y ~\n  x - 1", "y~0+x", " y ~ x+0 "])
def test_the_intercept_can_be_removed(formula, frame):
    assert learn(formula, frame)[0].names == ("x",)


def test_offsets_add_up_and_those_with_a_name_are_applied_again(frame):
    formula = "y ~ a + offset(log(z)) + offset(x)"
    terms = np.log(frame.z) + frame.x
    encoder, encoded = learn(formula, frame, extras={"offset": "k"})
    assert (list(encoder.terms), encoder.predictors) == (["a"], ("a",))
    assert_array_equal(encoded.offset, terms + frame.k)
    assert_array_equal(encoder.encode(frame).offset, terms + frame.k)
    assert not encoder.needs_offset

    encoder, encoded = learn(formula, frame, extras={"offset": frame.k.to_numpy()})
    assert_array_equal(encoded.offset, terms + frame.k)
    assert_array_equal(encoder.encode(frame).offset, terms)
    assert encoder.needs_offset


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x + z", "no response"),
        ("~ x", "no response"),
        ("y ~", "nothing follows"),
        ("y ~ x ~ z", "more than one ~"),
        ("y + k ~ x", "one response"),
        ("cbind(y, k) ~ x", "trials="),
        ("poly(y, 2) ~ x", "must be one column"),
        ("y ~ x +", "cannot read"),
        ("y ~ log(x", "cannot read"),
        ("y ~ log(x y)", "cannot read"),
        ("y ~ `x", "cannot read"),
        ("y ~ x + (1 | a)", r"\|"),
        ("y ~ x | a", r"\| is not supported"),
        ("y ~ x + x**2", r"write I\(x\*\*2\)"),
        ("y ~ (x + z)^k", "whole number"),
        ("y ~ (" + "+".join(f"v{i}" for i in range(200)) + ")**9", "more than 20,000 terms"),
        ("y ~ I(0 < x < 1)", "combine tests"),
        ("y ~ 2:x", "inside I"),
        ("y ~ I(k^2)", r"write \*\*"),
        ("y ~ x - offset(z)", "can only be added"),
        ("y ~ a * offset(z)", "can only be added"),
        ("y ~ flagg", "Did you mean 'flag'"),
        ("y ~ . - flagg", "Did you mean 'flag'"),
        ("y ~ scale(Flag)", "Did you mean 'flag'"),
        ("y ~ factor(k)", r"write C\(x\)"),
        ("y ~ as.factor(k)", r"write C\(x\)"),
        ("y ~ mine(k)", "context="),
        ("y ~ I(3)", "uses no column"),
        ("y ~ y + x", "both sides"),
        (None, "must be text"),
    ],
)
def test_bad_formulas_are_refused_by_cause(formula, message, frame):
    with pytest.raises(InputError, match=message):
        learn(formula, frame)


def test_a_second_formula_has_one_side(frame):
    with pytest.raises(InputError, match="nothing before"):
        learn("y ~ x", frame, second="y ~ z")
