import math
import pickle

import numpy as np
import pandas as pd
import pytest
from formulaic.transforms import stateful_transform
from numpy.testing import assert_allclose, assert_array_equal

from glmkit.data.formula import Encoder, learn
from glmkit.errors import GlmkitWarning, InputError


def test_incomplete_rows_leave_everything_together():
    data = pd.DataFrame(
        {
            "y": [0, 1, None, 3, 4, 5, 6],
            "g": ["a", None, "gone", "b", "a", "b", "a"],
            "firm": ["u", "t", "u", "v", None, "v", "w"],
            "ignored": None,
        },
        index=list("zzzyyxx"),
    )
    weights = np.array([10, 11, 12, 13, 14, np.nan, 16])
    encoder, encoded = learn("y ~ g", data, extras={"cluster": "firm", "weights": weights})
    assert encoder.names == ("Intercept", "g[T.b]")
    assert_array_equal(np.flatnonzero(encoded.kept), [0, 3, 6])
    assert_array_equal(encoded.response, [0, 3, 6])
    assert_array_equal(encoded.parts[0].codes, [0, 1, 0])
    assert_array_equal(encoded.extras["weights"], [10, 13, 16])
    assert_array_equal(encoded.extras["cluster"], [0, 1, 2])
    assert encoded.index.equals(data.index)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (lambda frame: "a", "weights must be numbers"),
        (lambda frame: "flagg", "Did you mean 'flag'"),
        (lambda frame: [1, 2], "weights has 2 rows"),
        (lambda frame: frame.z * np.nan, "weights is missing"),
        (lambda frame: frame.z.mask(frame.index == 4, np.inf), "weights must be finite.*row 4"),
        (lambda frame: frame.z.sort_values(), "index of the data in another order"),
    ],
)
def test_bad_extras_are_refused(given, message, frame):
    with pytest.raises(InputError, match=message):
        learn("y ~ x", frame, extras={"weights": given(frame)})


@pytest.mark.parametrize(
    "term", ["I(x > 2)", "C(x > 2)", "scale(x)", "poly(x, 2)", "bs(x, df=3)", "cr(x, df=3)"]
)
def test_a_missing_value_costs_only_its_row(term, dense):
    data = pd.DataFrame({"y": range(6), "x": [1, np.nan, 2, 3, 5, 8]})
    encoder, encoded = learn(f"y ~ {term}", data)
    assert_array_equal(dense(encoder, encoded), dense(*learn(f"y ~ {term}", data.dropna())))
    assert_array_equal(encoder.encode(data).kept, data.x.notna())
    assert encoder.encode({"x": [None]}).rows == 0


@pytest.mark.parametrize(
    "term", ["{}", "scale({})", "poly({}, 2)", "bs({}, df=2, degree=0)", "ns({}, 2)", "cc({}, 3)"]
)
def test_a_nan_that_the_formula_makes_is_missing_with_a_warning(term, dense):
    data = pd.DataFrame({"y": range(7), "x": [np.nan, 1, -1, 2, 3, 5, 8]})
    formula = "y ~ " + term.format("log(x)")
    with pytest.warns(GlmkitWarning, match=r"log\(x\).* 1 of 7 rows, first in row 2") as caught:
        matrix = dense(*learn(formula, data))
    assert [warning.filename for warning in caught] == [__file__]
    assert_allclose(matrix, dense(*learn(formula, data.drop([0, 2]))))


@pytest.mark.parametrize("term", ["log(x)", "offset(log(x))", "scale(log(x))", "I(1 / x)"])
def test_an_infinity_is_refused_with_its_row_in_the_input(term):
    data = {"y": [None, 1, 2, 3, 4], "x": [1, None, 2, 0, 3]}
    with pytest.raises(InputError, match=r"x\).* must be finite, but row 3 is -?inf"):
        learn(f"y ~ {term}", data)


def test_an_infinity_in_an_incomplete_row_does_not_matter():
    assert learn("y ~ log(x)", {"y": [None, 1, 2], "x": [0, 1, 2]})[1].rows == 2


def test_booleans_count_as_numbers_in_arithmetic():
    data = {"y": [1, 2, 3], "p": [True, True, False], "q": [True, False, False]}
    parts = learn("y ~ I(p + q) + I(-p) + I(p & ~q) + exp(q)", data)[1].parts
    assert_allclose(parts, [[2, 1, 0], [-1, -1, 0], [0, 1, 0], [np.e, 1, 1]], rtol=1e-15)


def test_small_integers_do_not_overflow():
    data = {"y": [1, 2], "k": np.array([100, 3], dtype=np.int8)}
    assert_array_equal(learn("y ~ I(k * k) + I(k**-1)", data)[1].parts, [[1e4, 9], [0.01, 1 / 3]])


def test_ranked_labels_compare_by_rank_in_new_text_too():
    grade = pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"], ordered=True)
    encoder, encoded = learn("y ~ I(grade >= 'mid')", {"y": range(3), "grade": grade})
    assert_array_equal(encoded.parts[0], [0, 1, 1])
    assert_array_equal(encoder.encode({"grade": ["high", "low"]}).parts[0], [1, 0])


@pytest.mark.parametrize(
    "term",
    [
        "I(x - np.mean(x))",
        "I((x - x.mean()) / x.std())",
        "I(x / max(x))",
        "np.digitize(x, np.quantile(x, [0.3, 0.6]))",
        "np.digitize(x, x.quantile([0.3, 0.6]))",
    ],
)
def test_summaries_of_the_training_rows_hold_for_new_rows(term, frame):
    encoder, encoded = learn(f"y ~ {term}", frame)
    loaded = Encoder.from_dict(encoder.to_dict(), trusted=True)
    assert_array_equal(loaded.encode(frame.iloc[:4]).parts[0], encoded.parts[0][:4])


@pytest.mark.parametrize(
    "term", ["I(x.rank())", "np.cumsum(x)", "C(pd.qcut(x, 3, labels=False))", "own(x)"]
)
def test_a_term_that_depends_on_other_rows_fits_but_cannot_predict(term, frame):
    context = {"pd": pd, "own": lambda x: x - x.mean()}
    encoder, encoded = learn(f"y ~ {term}", frame, context=context)
    assert encoded.rows == len(frame)
    for one in (encoder, Encoder.from_dict(encoder.to_dict(), trusted=True, context=context)):
        with pytest.raises(InputError, match="depends on the other rows"):
            one.encode(frame.iloc[:9])


def first_letter(text):
    return text.str[0]


@stateful_transform
def above_least(x, _state=None):
    return x - _state.setdefault("least", x.min())


def test_the_caller_s_functions_and_constants_come_through_context(frame):
    context = {"first": first_letter, "above": above_least, "cuts": [0, 3, 9], "pd": pd, "C": 1.0}
    formula = "y ~ C(first(a)) + above(x) + pd.cut(z, cuts)"
    encoder, encoded = learn(formula, frame, context=context | {"unused": frame})
    assert encoder.names[1:] == (
        *("C(first(a))[T.n]", "C(first(a))[T.s]", "above(x)", "pd.cut(z, cuts)[T.(3, 9]]"),
    )
    loaded = Encoder.from_dict(encoder.to_dict(), trusted=True, context=context)
    for one in (loaded, pickle.loads(pickle.dumps(encoder))):
        assert set(one.context) == {"first", "above", "cuts", "pd"}
        assert_array_equal(one.encode(frame.iloc[:2]).parts[1], encoded.parts[1][:2])


def test_rows_in_the_context_are_refused(frame):
    for term, w in [("I(x * w)", frame.z), ("I(x * w.z)", frame)]:
        with pytest.raises(InputError, match="'w' has a value for each row"):
            learn(f"y ~ {term}", frame, context={"w": w})


def test_a_module_s_own_functions_replace_listed_ones_but_its_imports_do_not(frame):
    namespace = {"__name__": __name__, "log": math.log, "center": above_least}
    parts = learn("y ~ log(z) + center(x)", frame, context=namespace)[1].parts
    assert_array_equal(parts, [np.log(frame.z), frame.x - frame.x.min()])


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("log(a)", "'a' is a factor"),
        ("poly(k, 4)", "number of different values"),
        ("bs(x, df=100000)", "between 0 and 200"),
        ("ns(x, knots=[99])", "strictly between"),
        ("np.exp(x, x)", "read-only"),
        ("np.diff(x)", "119 values for 120 rows"),
        ("I(x * 9**9**9)", "cannot evaluate"),
        ("C(a, levels=['east', 'east'])", "listed twice"),
    ],
)
def test_failures_name_the_term(term, message, frame):
    with pytest.raises(InputError, match=message):
        learn(f"y ~ {term}", frame)


def test_a_call_inside_a_lambda_runs_for_each_row(frame):
    encoder, encoded = learn("y ~ x.map(lambda v: max(v, 0))", frame)
    assert_array_equal(encoded.parts[0], frame.x.clip(lower=0))
    assert_array_equal(encoder.encode({"x": [-1, 2]}).parts[0], [0, 2])
