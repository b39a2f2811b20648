import json
import pickle

import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glmkit.data.columns import Coded
from glmkit.data.formula import Encoder, learn, learn_frame
from glmkit.errors import InputError

FORMULAS = [
    "1",
    "x + z + k + flag",
    "0 + a + b",
    "a * b * c",
    "a:b",
    "0 + a:b:c",
    "a / x + b:z",
    "x + a:x + a:b:x",
    "(a + b + x)**2 - a:b",
    "(a + x:z + b + k)^3",
    "x:z:a + flag:b",
    ".",
    ". - k - c",
    "C(k) * x + C(flag)",
    "C(a, Treatment('north')) * C(c, contr.SAS)",
    "C(a, Sum) * C(c, Helmert) + C(k, contr.poly)",
    "C(c, contr.diff):x + C(a, contr.helmert(reverse=False, scale=True))",
    "0 + C(a, contr.sum) + C(c, contr.diff(backward=False))",
    "C(a, {'up': [1, -1, 0], 'down': [1, 1, -2]}) + C(b, [[2], [5]])",
    "C(a, levels=['south', 'north', 'east'])",
    "bs(x, df=5) + poly(z, 3) + scale(k)",
    "bs(x, df=4) * a + c:poly(z, 2)",
    "b:poly(x, 2):a:bs(z, df=3)",
    "bs(x, knots=[-0.5, 0.5], degree=2, include_intercept=True) + poly(z, 2, raw=True)",
    "cr(x, df=4, constraints='center') + cc(z, df=3)",
    "poly(x, 2):poly(z, 2) + center(x):standardize(z)",
    "log(z) + np.sqrt(z) + I(x**2) + {x * z} + I(x > 0) + I(a == 'east')",
    "scale(log(z)) + C(x > 0) + np.where(flag, x, 0) + Q('k')",
]


@pytest.mark.parametrize("right", FORMULAS)
def test_columns_are_formulaic_s_in_training_in_new_rows_and_after_storage(right, frame, dense):
    expected = formulaic.model_matrix(f"y ~ {right}", frame).rhs
    encoder, encoded = learn(f"y ~ {right}", frame)
    assert encoder.names == tuple(expected.columns)
    matrix = dense(encoder, encoded)
    assert_allclose(matrix, expected.to_numpy(float), rtol=1e-13, atol=1e-14)
    terms = {str(term): tuple(at) for term, at in expected.model_spec.term_indices.items()}
    assert encoder.terms == {term: at for term, at in terms.items() if term != "1"}

    stored = json.loads(json.dumps(encoder.to_dict(), allow_nan=False, sort_keys=True))
    loaded = Encoder.from_dict(stored)
    assert loaded.to_dict() == encoder.to_dict()
    new = frame.drop(columns="y").iloc[[7, 3]]
    again = dense(encoder, encoder.encode(new))
    assert_allclose(again, matrix[[7, 3]], rtol=1e-13, atol=1e-14)
    for copy in (loaded, pickle.loads(pickle.dumps(encoder))):
        assert_array_equal(dense(copy, copy.encode(new)), again)
    assert dense(encoder, encoder.encode(new.iloc[:0])).shape == (0, len(encoder.names))


def test_an_interaction_of_factors_is_one_coded_part(frame):
    (part,) = learn("y ~ 0 + a:b:c:x", frame)[1].parts
    assert isinstance(part, Coded)
    assert part.contrast.shape == (24, 24)


def test_a_spline_for_each_of_many_levels_takes_one_part_for_each_spline(frame, dense):
    frame["g"] = [f"g{row % 40}" for row in range(len(frame))]
    encoder, encoded = learn("y ~ 0 + bs(x, df=4):g", frame)
    assert len(encoded.parts) == 4
    expected = formulaic.model_matrix("0 + bs(x, df=4):g", frame)[list(encoder.names)]
    assert_allclose(dense(encoder, encoded), expected)


def test_custom_contrasts_do_not_lose_a_level_when_there_is_no_intercept(frame, dense):
    encoder, encoded = learn("y ~ 0 + C(b, [[2], [5]])", frame)
    assert_array_equal(dense(encoder, encoded), pd.get_dummies(frame.b))


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("C(x):C(z):a:c", r"C\(x\):C\(z\):a:c has 120 × 120 × 3 × 4 levels"),
        ("C(x, Helmert) * C(z, Helmert)", "too many levels for these contrasts"),
        (":".join(f"C(x > {i / 9})" for i in range(9)), "more than 8 factors"),
        ("C(x, Poly)", "120 levels, too many"),
        ("C(z > 0)", "only the level True"),
        ("C(a, Treatment('west'))", "'west'.*'east', 'north', 'south'"),
        ("C(a, [[1], [2]])", "each of its 3 levels"),
        ("C(a, 'sum')", "cannot use the contrasts"),
        ("C(a, levels=['east', 'north'])", "column 'a' has the level 'south'"),
        ("I(x * 1e200):I(z * 1e200)", "overflows"),
        ("offset(a)", "one column of numbers"),
    ],
)
def test_impossible_terms_are_refused_by_name(right, message, frame):
    with pytest.raises(InputError, match=message):
        learn(f"y ~ {right}", frame)


def test_a_second_formula_shares_the_rows(frame):
    frame.loc[3, "z"] = np.nan
    encoder, encoded = learn("y ~ x", frame, second="~ b + log(z) + offset(k)")
    assert encoder.second_names == ("Intercept", "b[T.lo]", "log(z)")
    assert encoder.second_terms == {"b": (1,), "log(z)": (2,)}
    assert_array_equal(encoded.parts[0], frame.x.drop(3))
    assert_array_equal(encoded.second_parts[1], np.log(frame.z.drop(3)))
    assert_array_equal(encoded.second_offset, frame.k.drop(3))
    assert encoded.offset is None
    assert Encoder.from_dict(encoder.to_dict()).encode(frame).rows == len(frame) - 1


def test_a_frame_s_columns_are_main_effects_whatever_their_names(frame, dense):
    X = frame[["x", "b", "z", "k"]].set_axis(["a `b` ~ c", "y", 7, "w"], axis=1)
    encoder, encoded = learn_frame(X, frame.y, intercept=False, extras={"weights": "w"})
    assert encoder.names == ("a `b` ~ c", "y[hi]", "y[lo]", "7")
    assert_array_equal(encoded.response, frame.y)
    loaded = Encoder.from_dict(encoder.to_dict())
    expected = np.column_stack([frame.x, frame.b == "hi", frame.b == "lo", frame.z])
    assert_array_equal(dense(loaded, loaded.encode(X.iloc[:, ::-1])), expected)


def test_a_frame_s_response_may_be_one_of_its_columns(frame):
    encoder, encoded = learn_frame(frame[["x", "b"]], "b", intercept=True)
    assert (encoder.formula, encoder.names) == ("b ~ x", ("Intercept", "x"))
    assert encoded.response.levels == ("hi", "lo")


def test_a_column_cannot_take_the_intercept_s_name(frame):
    with pytest.raises(InputError, match="both be named 'Intercept'"):
        learn_frame({"Intercept": frame.x}, frame.y, intercept=True)
