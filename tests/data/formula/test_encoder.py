import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glmkit.data.formula import Encoder, Variable, learn
from glmkit.errors import InputError


def test_an_unseen_level_is_an_error_a_missing_row_or_the_reference(frame):
    encoder, _ = learn("y ~ x + C(a, Treatment('north'))", frame)
    new = {"x": [np.nan, 1, 2, 3], "a": ["up", "east", "west", "south "]}
    with pytest.raises(InputError, match="column 'a' has the level 'west' in row 2"):
        encoder.encode(new)
    assert_array_equal(encoder.encode(new, unseen="nan").kept, [False, True, False, True])
    assert_array_equal(encoder.encode(new, unseen="reference").parts[1].codes, [0, 1, 2])
    with pytest.raises(InputError, match="unseen must be"):
        encoder.encode(new, unseen="ignore")


@pytest.mark.parametrize(
    ("term", "trained", "new"),
    [
        ("C(v)", ["1", "2", "10"], [10, 1]),
        ("C(v)", ["1", "2", "10"], [10.0, 1.0]),
        ("C(v)", [1, 2, 10], ["10", "1"]),
        ("C(v)", [0.1, 0.2, 0.3], np.array([0.3, 0.1], dtype=np.float32)),
        ("v", pd.Categorical([1, 2, 10]), [10, 1]),
        ("v", pd.Categorical(list("abc"), list("cab")), pd.Categorical(list("ca"))),
        ("v", [1, 2, 10], pd.Categorical([10, 1])),
        ("v", [False, True, True], [1, 0]),
        ("v", [False, True, True], ["True", "False"]),
        ("v", [0, 1, 1], [True, False]),
        ("C(v)", [0, 1, 1], [True, False]),
        ("I(v == '10')", ["1", "2", "10"], [10, 1]),
    ],
)
def test_the_same_values_in_another_type_encode_alike(term, trained, new, dense):
    encoder, encoded = learn(f"y ~ {term}", {"y": range(3), "v": trained})
    assert_array_equal(dense(encoder, encoder.encode({"v": new})), dense(encoder, encoded)[[2, 0]])


@pytest.mark.parametrize(
    ("trained", "new", "message"),
    [
        (["a", "b"], [0, 1], "labels .'a', 'b'. in the fit, but now holds numbers .row 0 is 0"),
        ([1, 2], [None, "1,5"], "numbers in the fit, but now holds labels .row 1 is '1,5'"),
        ([1, 2], pd.to_datetime(["2020-01-01"]), "numbers in the fit, but now holds dates"),
        ([False, True], [2], "booleans in the fit"),
    ],
)
@pytest.mark.parametrize("unseen", ["error", "nan", "reference"])
def test_a_column_of_another_kind_is_refused(trained, new, message, unseen):
    encoder, _ = learn("y ~ v", {"y": range(2), "v": trained})
    with pytest.raises(InputError, match=f"column 'v' held {message}"):
        encoder.encode({"v": new}, unseen=unseen)


@pytest.mark.parametrize("name", ["x", "a", "flag"])
@pytest.mark.parametrize("blank", [None, np.nan, "", pd.NaT])
def test_a_blank_column_makes_incomplete_rows(name, blank, frame):
    encoder, _ = learn("y ~ x + a + flag", frame)
    assert_array_equal(encoder.encode(frame[:2].assign(**{name: blank})).kept, [False, False])


def test_the_kept_columns_can_be_encoded_again_with_one_changed(frame, dense):
    frame.loc[5, "y"] = np.nan
    encoder, encoded = learn("y ~ a * ns(x, 3) + C(k) + flag + offset(log(z))", frame)
    assert encoder.variables == {
        "a": Variable("factor", ("east", "north", "south")),
        "x": Variable("number"),
        "k": Variable("number", (1, 2, 3, 4)),
        "flag": Variable("boolean", (False, True)),
        "z": Variable("number"),
    }
    rows = frame.drop(5)
    for change in ({}, {"a": "south"}, {"k": 2}, {"flag": True}, {"x": 0.5}, {"z": 2.0}):
        got, expected = encoder.encode(encoded.columns | change), rows.assign(**change)
        assert_array_equal(dense(encoder, got), dense(encoder, encoder.encode(expected)))
        assert_allclose(got.offset, np.log(expected.z))


def test_one_row_may_be_a_series_or_a_dict_of_values(frame, dense):
    encoder, encoded = learn("y ~ a * x + flag + C(k)", frame)
    row = frame.iloc[3]
    for new in (row, dict(row), {name: np.array(value) for name, value in row.items()}):
        assert_array_equal(dense(encoder, encoder.encode(new)), dense(encoder, encoded)[3:4])


def test_an_encoder_holds_no_rows(frame):
    formula = "y ~ a * bs(x, df=4) + scale(z) + I(k - np.mean(k))"
    encoder, _ = learn(formula, pd.concat([frame] * 100), extras={"weights": np.ones(12_000)})
    assert len(pickle.dumps(encoder)) < 4000


@pytest.mark.parametrize(
    "term",
    [
        "I(np.save('made', x))",
        "scale(np.save('made', x))",
        "I(x.tofile('made'))",
        "I(x.T)",
        "I([v for v in x])",
        "I((lambda: x)())",
        "I(f'{x}')",
        "I(x[0])",
        "scale(x, _state={})",
        "scale(*x)",
        "scale(x, **{})",
        "I(x)(1)",
        "I(np)",
        "len(x)",
    ],
)
def test_a_stored_formula_beyond_the_list_is_refused_without_running(
    term, frame, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    state = learn("y ~ x", frame, second="~ x")[0].to_dict()
    for edit in ({"formula": f"y ~ {term}"}, {"second": f"~ {term}"}):
        with pytest.raises(InputError, match="trusted=True"):
            Encoder.from_dict(state | edit)
    assert Encoder.from_dict(state | {"formula": f"{term} ~ x"}).encode(frame).rows == len(frame)
    assert not list(tmp_path.iterdir())


def test_own_functions_must_be_given_again_but_constants_are_stored(frame):
    context = {"log": np.log2, "knots": np.array([0.0, 0.5])}
    encoder, encoded = learn("y ~ log(z) + bs(x, knots=knots)", frame, context=context)
    with pytest.raises(InputError, match="your own 'log'"):
        Encoder.from_dict(encoder.to_dict(), trusted=True)
    loaded = Encoder.from_dict(encoder.to_dict(), context={"log": np.log2})
    assert_array_equal(loaded.encode(frame).parts[0], np.log2(frame.z))
    assert_array_equal(loaded.encode(frame).parts[1], encoded.parts[1])


def test_damaged_state_is_refused(frame):
    state = learn("y ~ a + scale(x)", frame)[0].to_dict()
    for key in state:
        with pytest.raises(InputError, match="damaged"):
            Encoder.from_dict({name: value for name, value in state.items() if name != key})
    for edit in ({"memory": {}}, {"levels": {}}, {"levels": {"a": ["east", "south", "north"]}}):
        with pytest.raises(InputError, match=r"in the fit|training rows"):
            Encoder.from_dict(state | edit).encode(frame)
